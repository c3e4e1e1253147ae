//! One copy of the subject, with its API server and its mocks.

mod admit;
mod burst;
mod convert;
mod exchange;
mod follow_up;
mod log;
mod rehearse;
mod startup;
mod stored;

pub(crate) use log::Log;
pub(crate) use startup::COLD_START;

use crate::api::Backdrop;
use crate::call::{Answer, Call};
use crate::compare::Varying;
use crate::coverage::Coverage;
use crate::fact::Fact;
use crate::manifests::Manifests;
use crate::step::Step;
use crate::wire::Wire;
use crate::{Setup, checks, exhibit};
use crashloop_core::{Case, Check, Exhibit, History, Subject, Trouble};
use crashloop_program::net::Certificates;
use crashloop_program::{Cutoff, Endpoints, MockFault, Program, Upstreams};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

const WAIT: Duration = Duration::from_millis(300);
const RECENT_STEPS_MAX: usize = 512;
const SUSPECTS_MAX: usize = 8;

pub(crate) struct Rig<'a> {
    manifests: &'a Manifests,
    setup: &'a Setup,
    coverage: &'a Coverage,
    program: Program,
    wire: Wire,
    api: Backdrop,
    upstreams: Upstreams,
    life: startup::Life,
    /// Paths that never came up. Requests pass them by.
    absent: BTreeSet<String>,
    /// Kinds whose conversion was a wrong guess.
    pub unconverted: BTreeSet<String>,
    varying: BTreeMap<String, Varying>,
    /// How many failed calls no trace has followed, for each path.
    traceless: BTreeMap<String, u32>,
    /// The steps since the last start, and those that came before each crash when first seen.
    recent: VecDeque<Step>,
    pub suspects: BTreeMap<String, Vec<Step>>,
    /// The last case that went wrong, as JSON, and the calls at which it did.
    culprits: (Value, Vec<Arc<Call>>),

    log: Log,
    mock_fault: Option<MockFault>,
    answered: Vec<Answered>,
}

/// A call of the present case, with the reply that it got alone.
struct Answered {
    call: Arc<Call>,
    body: String,
    answer: Answer,
}

impl<'a> Rig<'a> {
    /// Starts the subject, and learns how it behaves. `patience` bounds the wait for its port.
    pub fn new(
        manifests: &'a Manifests,
        setup: &'a Setup,
        coverage: &'a Coverage,
        cutoff: &Cutoff,
        patience: Duration,
    ) -> Result<Self, Trouble> {
        let upstreams = Upstreams::serve(&setup.upstreams).map_err(trouble)?;
        let api = Backdrop::start(manifests, &upstreams, setup.real_cluster)?;
        let services: BTreeSet<&str> =
            manifests.hooks.iter().map(|it| &*it.endpoint.service).collect();
        let names =
            Vec::from_iter(services.into_iter().filter(|it| it.ends_with(".svc") && it.is_ascii()));
        let certificates = Certificates::generate(&names).map_err(trouble)?;
        let endpoints = Endpoints {
            certificates: Some(certificates.clone()),
            api: Some(api.access()),
            upstreams: upstreams.urls(),
            ..Endpoints::default()
        };
        let mut program = Program::prepare(&setup.launch, &endpoints).map_err(trouble)?;
        program.cut_off_at(cutoff.clone());
        let mut rig = Self {
            manifests,
            setup,
            coverage,
            wire: Wire::new(program.port(), &certificates),
            program,
            api,
            upstreams,
            life: startup::Life::new(patience),
            absent: BTreeSet::new(),
            unconverted: BTreeSet::new(),
            varying: BTreeMap::new(),
            traceless: BTreeMap::new(),
            recent: VecDeque::new(),
            suspects: BTreeMap::new(),
            culprits: (Value::Null, Vec::new()),
            log: Log::new(),
            mock_fault: None,
            answered: Vec::new(),
        };
        rig.rehearse()?;
        Ok(rig)
    }

    /// Each single change to each reply of its mocks.
    pub fn faults(&self) -> Vec<MockFault> {
        self.upstreams.faults()
    }

    /// Stops the subject, and says what it asked of the API server in vain.
    pub fn finish(self) {
        let mut covered = self.coverage.lock();
        for thing in self.api.unmodelled() {
            let advice = "try --cluster real";
            covered
                .doubts
                .insert(format!("the embedded API server does not model {thing}: {advice}"));
        }
    }

    fn take(&mut self, step: &Step) {
        match step {
            Step::Start => {}
            Step::Admit(admission) => self.admit(admission),
            Step::Convert(conversion) => self.convert(conversion),
            Step::AtOnce => self.burst(),
            Step::Upstream(mock_fault) => {
                self.upstreams.inject(Some(mock_fault));
                self.mock_fault = Some(mock_fault.clone());
            }
            Step::Wait => {
                let sightings = self.program.aftermath(WAIT);
                self.record(sightings);
            }
        }
    }

    fn run_requests(&mut self, steps: &[Step]) -> Result<(), Trouble> {
        self.ensure_up()?;
        for step in steps {
            if !self.program.is_running() && self.log.has_crash() || self.program.is_cut_off() {
                break;
            }
            if matches!(step, Step::Admit(_) | Step::Convert(_)) {
                self.recent.drain(..self.recent.len().saturating_sub(RECENT_STEPS_MAX));
                self.recent.push_back(step.clone());
            }
            self.take(step);
        }
        self.answered.clear();
        if self.mock_fault.take().is_some() {
            self.upstreams.inject(None);
            if self.upstreams.take_calls().iter().any(|call| call.is_faulted) {
                self.log.tag("upstream reply changed");
            }
        }
        for signature in self.log.crash_signatures() {
            if self.suspects.len() < SUSPECTS_MAX && !self.suspects.contains_key(&signature) {
                self.suspects.insert(signature, self.recent.iter().cloned().collect());
            }
        }
        if self.log.has_crash() {
            self.check_health();
        }
        Ok(())
    }
}

fn trouble(cause: impl std::error::Error + Send + Sync + 'static) -> Trouble {
    Trouble::new("set up the subject", cause)
}

impl Subject for Rig<'_> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks::fresh()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        if let Some(reason) = &self.life.unserved {
            history.doubt(reason);
            return Ok(());
        }
        self.log = Log::new();
        match case.steps.as_slice() {
            [Step::Start] => self.cold_start()?,
            _ if self.program.is_cut_off() => {}
            steps => self.run_requests(steps)?,
        }
        let culprits = self.log.culprits();
        if !culprits.is_empty() {
            self.culprits = (serde_json::to_value(case).unwrap_or_default(), culprits);
        }
        std::mem::replace(&mut self.log, Log::new()).hand_to(history);
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let (failed, calls) = &self.culprits;
        let is_it = serde_json::to_value(case).is_ok_and(|it| it == *failed);
        let requests = calls.iter().filter(|_| is_it).map(|call| exhibit::of_call(call));
        exhibit::of_steps(&case.steps).into_iter().chain(requests).collect()
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        Some(self.manifests.to_context())
    }
}
