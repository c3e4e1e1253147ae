//! The first runs, on healthy samples, and what they teach.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_core::Case;
use crashloop_program::{MockFault, UpstreamCall};
use crashloop_reconcile::{Plan, Run, When};

use crate::rig::{Lessons, Rig, Staging, Tempo, has_crashed};
use crate::subject::{Cause, Controller};
use crate::{Coverage, Error, Setup, lock};

/// For its first write, after the samples are applied.
const REACTION_MAX: Duration = Duration::from_secs(10);

/// What is known of a controller once it has been given the samples as they are.
pub struct Survey {
    /// What it showed of itself, and what will not be tested.
    pub notes: Vec<String>,
    pub(crate) setup: Setup,
    /// Why nothing can be tested, if so.
    pub(crate) doubts: Vec<String>,
    /// A write that it never gets past. The search goes on, but cannot pass.
    pub(crate) refusal: Option<String>,
    pub(crate) has_own_ports: bool,
    pub(crate) mock_faults: Vec<(MockFault, usize)>,
    pub(crate) coverage: Mutex<Coverage>,
    announced: Arc<Mutex<BTreeSet<Cause>>>,
    lifecycle: Run,
    lessons: Lessons,
    stop: Arc<AtomicBool>,
    /// A real cluster is too slow to start to be thrown away.
    spare: Mutex<Option<Rig>>,
}

impl Survey {
    /// Learns its pace and its calls. Setting `stop` interrupts this, and any later run.
    pub fn take(setup: &Setup, stop: &Arc<AtomicBool>) -> Result<Self, Error> {
        let lessons = Lessons { tempo: Tempo::UNKNOWN, has_started: false, always_computes: false };
        let mut rig = Rig::new(setup, lessons, stop)?;
        let mut survey = Self {
            notes: Vec::new(),
            setup: setup.clone(),
            doubts: Vec::new(),
            refusal: None,
            has_own_ports: false,
            mock_faults: Vec::new(),
            coverage: Mutex::default(),
            announced: Arc::default(),
            lifecycle: Run::default(),
            lessons,
            stop: Arc::clone(stop),
            spare: Mutex::default(),
        };
        survey.note("not installed", rig.left_out.iter().map(ToString::to_string));
        survey.learn(&mut rig, &setup.manifests.plan()?)?;
        survey.lessons = rig.lessons;
        survey.spare = Mutex::new(Some(rig));
        Ok(survey)
    }

    fn learn(&mut self, rig: &mut Rig, plan: &Plan) -> Result<(), Error> {
        let mut staging = Staging::new(Tempo::UNKNOWN, None);
        staging.reaction_max = Some(self.setup.settle.unwrap_or(REACTION_MAX));
        let (clean, first) = rig.stage(&plan.clean(), staging.clone())?;
        rig.lessons.has_started = true;
        rig.lessons.always_computes = first.never_rested;
        self.has_own_ports = !first.own_ports.is_empty();
        self.note("ports of its own, so one job", first.own_ports.iter().map(u16::to_string));
        self.doubts = clean.idleness().into_iter().chain(clean.doubts.clone()).collect();
        if has_crashed(&clean) || !self.doubts.is_empty() {
            return Ok(());
        }
        self.refusal = clean.refusal();
        self.notes.extend(self.refusal.clone());
        self.note("looked for, and not among the samples", clean.never_found());

        // Objects that are there from the start show how long it takes to begin work.
        let cold = plan.clean().steps.into_iter().map(|step| step.at(When::AtOnce));
        staging.tempo.quiet = Duration::from_millis(1);
        let mut seen = first.seen.or_longer(rig.stage(&Case::new(cold.collect()), staging)?.1.seen);
        // The pause before its first write is its start, which the warm-up covers.
        seen.quiet = first.seen.quiet;
        let (lifecycle, whole) =
            rig.stage(&plan.lifecycle(), Staging::new(Tempo::beyond(seen).careful(), None))?;
        let tempo = Tempo::beyond(seen.or_longer(whole.seen));
        (rig.lessons.tempo, self.lifecycle) = (tempo, lifecycle);
        self.notes.push(format!(
            "at rest after {} ms idle, settled after {} ms more",
            tempo.rest.as_millis(),
            tempo.quiet.as_millis()
        ));
        self.learn_upstreams(rig.upstreams.faults(), &whole.upstream_calls);
        Ok(())
    }

    fn learn_upstreams(&mut self, mock_faults: Vec<MockFault>, calls: &[(usize, UpstreamCall)]) {
        let reached = mock_faults.into_iter().filter_map(|mock_fault| {
            let (changes, _) = calls.iter().find(|(_, call)| mock_fault.meets(call))?;
            Some((mock_fault, *changes))
        });
        self.mock_faults = reached.collect();
        // A stall takes as long as many other cases.
        self.mock_faults.sort_by_key(|(mock_fault, _)| mock_fault.is_stall());
        let unanswered = calls.iter().filter(|(_, call)| call.route.is_none());
        self.note("no sample reply, so 404", unanswered.map(|(_, call)| call.to_string()));
        let mut names: Vec<_> = self.setup.upstreams.iter().map(|(name, _)| name.clone()).collect();
        names.retain(|name| calls.iter().all(|(_, call)| call.name != *name));
        self.note("upstreams that it never calls, and so are not tested", names);
    }

    fn note(&mut self, heading: &str, things: impl IntoIterator<Item = String>) {
        let things: Vec<_> = things.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        self.notes
            .extend((!things.is_empty()).then(|| format!("{heading}: {}", things.join(", "))));
    }

    /// About how many cases fit into `time`.
    pub(crate) fn cases_in(&self, time: Duration) -> usize {
        let one = self.lifecycle.events.last().map_or(Duration::ZERO, |event| event.at);
        time.div_duration_f64(one) as usize
    }

    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let mut plan = self.setup.manifests.plan()?;
        plan.learn(&self.lifecycle);
        Ok(plan)
    }

    pub(crate) fn controller(&self, skipped: &[String]) -> Result<Controller, Error> {
        let spare = lock(&self.spare).take();
        let rig = spare.map_or_else(|| Rig::new(&self.setup, self.lessons, &self.stop), Ok)?;
        Ok(Controller::new(&self.setup, rig, skipped, Arc::clone(&self.announced)))
    }

    pub(crate) fn retire(&self, controller: Controller) {
        let mut coverage = controller.tally.take().coverage;
        coverage.varying.extend(controller.examiner.varying());
        lock(&self.coverage).merge(coverage);
        *lock(&self.spare) = Some(controller.examiner.rig);
    }
}
