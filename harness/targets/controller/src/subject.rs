//! An outside controller as a subject. How long a run waits depends on why the case is run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_core::{
    Case, Check, Copier, Cutoff, Event, Exhibit, FailedRun, Happening, History, NoCrash, Purpose,
    Subject, Trouble, lock,
};
use crashloop_guidance::{Reached, Reaching};
use crashloop_program::Environment;
use crashloop_reconcile::{
    self as reconcile, ControllerSubject, Examined, Fact, NondeterministicFields, Outage, Run, Wait,
};
use serde_json::Value;

use crate::Error;
use crate::cases::part_named_in;
use crate::rbac::{self, RbacAllows};
use crate::run::{IdleThresholds, LateWrite, Observed, ProcessRunner, Profile, RunOptions, Shared};
use crate::step::{Split, Step};

pub(crate) const MUTATED: &str = "mutated objects";

/// The real time that aging may cost while the clock cannot skip it.
const AGING_TIME_MAX: Duration = Duration::from_secs(10);
/// The longest that objects are left to age on the real clock.
pub(crate) const REAL_AGE_MAX: Duration = Duration::from_secs(120);

/// A check and a signature.
type Cause = (&'static str, String);

pub(crate) struct Controller {
    subject: ControllerSubject<ProcessRunner>,
    copies: Copies,
    /// The lasting causes that this copy has reported.
    reported: BTreeSet<Cause>,
    /// What the first run of the last case reached.
    reached: Vec<Reached>,
}

/// All that it takes to set up one more copy of a calibrated controller.
#[derive(Clone)]
pub(crate) struct Copies {
    pub shared: Arc<Shared>,
    pub profile: Profile,
    /// That of the first copy. Each other copy gets one of the same kind.
    pub environment: Environment,
    pub nondeterministic: NondeterministicFields,
    pub can_run_side_by_side: bool,
    pub long_waits: Arc<Mutex<LongWaits>>,
}

/// What the long waits of all copies have shown.
#[derive(Default)]
pub(crate) struct LongWaits {
    /// The causes that persisted through a long wait.
    lasting: BTreeSet<Cause>,
    /// The controller has fixed something after a long pause, so no cause may skip the long wait.
    is_slow: bool,
}

impl Copies {
    pub fn with_runner(&self, runner: ProcessRunner) -> Controller {
        let (skipped, nondeterministic) =
            (self.shared.skipped.clone(), self.nondeterministic.clone());
        let subject = ControllerSubject::new(
            runner,
            skipped,
            !self.shared.invariants.is_empty(),
            nondeterministic,
        );
        Controller { subject, copies: self.clone(), reported: BTreeSet::new(), reached: Vec::new() }
    }

    pub fn start(&self, cutoff: Cutoff) -> Result<Controller, Error> {
        Ok(self.with_runner(ProcessRunner::new(
            &self.shared,
            self.profile.clone(),
            self.environment.another()?,
            cutoff,
        )?))
    }
}

impl Controller {
    /// Its process and its cluster, which another thread can take over.
    pub fn into_runner(self) -> ProcessRunner {
        self.subject.runner
    }

    pub fn has_workloads(&self) -> bool {
        self.subject.runner.has_workloads()
    }

    /// Spares the run that a case with the same changes would be compared with.
    pub fn remember_fault_free(
        &mut self,
        case: &Case<reconcile::Step>,
        run: &Run,
    ) -> Result<(), Trouble> {
        self.subject.remember_fault_free(case, run)
    }

    fn run_with(&mut self, split: &Split, options: RunOptions) -> Result<(Run, Observed), Trouble> {
        let mut options = RunOptions { mock_fault: split.mock_fault.clone(), ..options };
        options.has_long_jobs = split.has_long_jobs;
        if split.has_upgrade() {
            // The pace of the previous release has not been measured.
            options.thresholds = options.thresholds.settled();
        }
        if split.age > options.age {
            options.age = split.age;
            options.unskipped_max = self.is_virtual().then_some(AGING_TIME_MAX);
        }
        self.subject.runner.run_case(&split.case, options)
    }

    fn is_virtual(&self) -> bool {
        self.subject.runner.is_virtual()
    }

    fn suspicions(&self, examined: &Examined) -> BTreeSet<Cause> {
        let violations = self.subject.suspicions(examined).into_iter();
        violations.map(|(check, violation)| (check, violation.signature)).collect()
    }

    fn steady(&self) -> IdleThresholds {
        self.copies.profile.thresholds.steady(self.copies.shared.setup.settle)
    }

    /// A run with short waits, and if that looks wrong, one with the `second` thresholds. On a busy
    /// machine the first often ends too soon.
    fn run_briefly(
        &mut self,
        split: &Split,
        second: IdleThresholds,
        history: &mut History<Fact>,
    ) -> Result<(), Trouble> {
        let is_search = *history.purpose() == Purpose::Search;
        let options = RunOptions::new(self.copies.profile.thresholds);
        let (run, mut observed) =
            self.run_with(split, RunOptions { is_observed: is_search, ..options })?;
        self.reached = std::mem::take(&mut observed.reached);
        let first = self.subject.examine(&split.case, &run, Wait::Short)?;
        let suspicions = self.suspicions(&first);
        if suspicions.is_empty() || is_search && suspicions.is_subset(&self.reported) {
            self.record(split, &first, observed, false, history);
            return Ok(());
        }
        // Short waits are exact on a virtual clock, and a shrunk case is confirmed in the end.
        if self.is_virtual() && !is_search && !lock(&self.copies.long_waits).is_slow {
            self.record(split, &first, observed, true, history);
            return Ok(());
        }
        tracing::info!("that looks wrong, so it is run again with longer waits");
        if self.is_virtual() {
            if !self.run_long(split, history)? && is_search {
                self.record(split, &first, observed, true, history);
            }
            return Ok(());
        }
        let (run, again) = self.run_with(split, RunOptions::new(second))?;
        let examined = self.subject.examine(&split.case, &run, Wait::Short)?;
        if again.is_cut_off || self.subject.runner.cutoff.has_come() {
            if is_search {
                self.record(split, &first, observed, true, history);
            }
            return Ok(());
        }
        let suspicions = self.suspicions(&examined);
        let is_confirmed = {
            let long_waits = lock(&self.copies.long_waits);
            is_search && !long_waits.is_slow && suspicions.is_subset(&long_waits.lasting)
        };
        if is_confirmed {
            self.reported.extend(suspicions);
        }
        self.record(split, &examined, again, !is_confirmed, history);
        Ok(())
    }

    /// On a virtual clock, this run and those that it is compared with all go on for the same long
    /// time, so their verdict is final. False if the cutoff came first.
    fn run_long(&mut self, split: &Split, history: &mut History<Fact>) -> Result<bool, Trouble> {
        let options = RunOptions::patient(self.steady(), self.copies.shared.setup.settle);
        let (run, observed) = self.run_with(split, options)?;
        let examined = self.subject.examine(&split.case, &run, Wait::Long)?;
        if self.subject.runner.cutoff.has_come() {
            return Ok(false);
        }
        let lasting = self.suspicions(&examined);
        lock(&self.copies.long_waits).is_slow |= lasting.is_empty();
        if *history.purpose() == Purpose::Search {
            self.reported.extend(lasting);
        }
        self.record(split, &examined, observed, false, history);
        Ok(true)
    }

    /// Gives the controller all the time that a correct one needs.
    fn run_patiently(&mut self, split: &Split, history: &mut History<Fact>) -> Result<(), Trouble> {
        if self.is_virtual() {
            return self.run_long(split, history).map(drop);
        }
        let late_write = LateWrite::new(self.copies.shared.setup.settle);
        let options = RunOptions { late_write: Some(late_write), ..RunOptions::new(self.steady()) };
        let (mut run, mut observed) = self.run_with(split, options)?;
        let has_written_late = !observed.awaits_a_write;
        let brief = self.subject.examine(&split.case, &run, Wait::Short)?;
        if self.suspicions(&brief).is_empty() {
            lock(&self.copies.long_waits).is_slow |= has_written_late && !observed.is_cut_off;
            self.record(split, &brief, observed, false, history);
            return Ok(());
        }
        // One late write may be followed by more, each after a pause of its own.
        if has_written_late {
            let quiet = late_write.pause(observed.awaited_a_retry);
            let thresholds = self.steady().or_longer(IdleThresholds { quiet, ..self.steady() });
            (run, observed) = self.run_with(split, RunOptions::new(thresholds))?;
        }
        // The runs that it is compared with need the long wait too.
        let examined = self.subject.examine(&split.case, &run, Wait::Long)?;
        if self.subject.runner.cutoff.has_come() {
            return Ok(());
        }
        let lasting = self.suspicions(&examined);
        {
            let mut long_waits = lock(&self.copies.long_waits);
            long_waits.is_slow |= lasting.is_empty() && has_written_late;
            long_waits.lasting.extend(lasting);
        }
        self.record(split, &examined, observed, false, history);
        Ok(())
    }

    /// A replay that holds should not cost a long wait, so only what looks wrong gets one.
    fn replay(&mut self, split: &Split, history: &mut History<Fact>) -> Result<(), Trouble> {
        let thresholds = self.copies.profile.thresholds.settled();
        let (run, observed) = self.run_with(split, RunOptions::new(thresholds))?;
        let examined = self.subject.examine(&split.case, &run, Wait::Short)?;
        if !self.suspicions(&examined).is_empty() {
            self.copies.shared.notes.progress("it looks wrong; waiting to see whether that lasts");
            return self.run_patiently(split, history);
        }
        self.record(split, &examined, observed, false, history);
        Ok(())
    }

    fn record(
        &self,
        split: &Split,
        examined: &Examined,
        observed: Observed,
        has_short_waits: bool,
        history: &mut History<Fact>,
    ) {
        if observed.is_cut_off {
            return;
        }
        match &split.mock_fault {
            Some(fault)
                if !observed.has_met_mock_fault && *history.purpose() == Purpose::Replay =>
            {
                history.doubt(format!("the case needs that {fault}, but no such request was made"));
            }
            Some(fault) if observed.has_met_mock_fault && !fault.is_transient() => {
                history.tag("an upstream's response is altered");
            }
            _ => {}
        }
        if has_short_waits {
            let what = Happening::Fact(Fact::ShortWaits);
            history.record_quietly(&Event { at: Duration::ZERO, lane: String::new(), what });
        }
        examined.record(&split.case, history);
        history.attach_log(|| observed.log);
        if let Some(aged) = observed.aged_only.filter(|aged| *aged < split.age)
            && *history.purpose() == Purpose::Replay
            && !history.is_violated()
        {
            history.doubt(format!(
                "the clock could skip only {} s of the case's wait",
                aged.as_secs()
            ));
        }
        if *history.purpose() == Purpose::Search {
            self.count_mutated(split, examined.run);
        }
    }

    /// Counts the objects of a batch. Those of random cases come with faults, and at another rate.
    fn count_mutated(&self, split: &Split, run: &Run) {
        let is_fault = |step: &reconcile::Step| match step {
            reconcile::Step::Outage { of, changes, .. } => (of, *changes) != (&Outage::Down, 0),
            reconcile::Step::Apply { intent, .. } => *intent != reconcile::Intent::Apply,
            step => matches!(step, reconcile::Step::Fault { .. } | reconcile::Step::Disturb { .. }),
        };
        if split.case.steps.iter().any(is_fault) {
            return;
        }
        for fact in run.facts() {
            if let Fact::Changed(change) = fact
                && change.mutation.is_some()
            {
                let name =
                    if change.refusal.is_none() { MUTATED } else { "mutated objects refused" };
                self.copies.shared.notes.count(name, 1);
            }
        }
    }
}

impl Reaching for Controller {
    fn reached(&self) -> &[Reached] {
        &self.reached
    }
}

impl Subject for Controller {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        let (mut checks, shared) = (self.subject.checks(), &self.copies.shared);
        if shared.skipped.iter().all(|name| name != rbac::INFO.name) {
            checks.push(Box::new(RbacAllows::new(shared.roles.is_some())));
        }
        checks
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        self.reached.clear();
        let split = Step::split(case);
        if split.age > REAL_AGE_MAX && !self.is_virtual() {
            let age = humantime::format_duration(split.age);
            history.doubt(format!("the case waits for {age}, which needs the virtual clock"));
            return Ok(());
        }
        if split.has_upgrade() && self.copies.shared.setup.launch.upgrade_from.is_none() {
            history.doubt("the case begins on the previous release: give that with --upgrade-from");
            return Ok(());
        }
        let thresholds = self.copies.profile.thresholds;
        match history.purpose() {
            Purpose::Search => {
                self.subject.runner.start_up = Duration::ZERO;
                self.run_briefly(&split, self.steady(), history)?;
                history.add_start_up(self.subject.runner.start_up);
                Ok(())
            }
            Purpose::Confirm => self.run_patiently(&split, history),
            Purpose::Replay => self.replay(&split, history),
            Purpose::Shrink { check, .. } if check != NoCrash::INFO.name => {
                self.run_briefly(&split, thresholds.settled(), history)
            }
            // A crash needs no comparison, and a shrink candidate can end as soon as the crash
            // appears.
            Purpose::Shrink { .. } => {
                let last_crash = history.sought_crash().map(String::from);
                let options = RunOptions { last_crash, ..RunOptions::new(thresholds) };
                let (run, observed) = self.run_with(&split, options)?;
                self.record(&split, &Examined::alone(&run), observed, true, history);
                Ok(())
            }
        }
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        self.subject.exhibits(&Step::split(case).case)
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        self.copies.shared.setup.manifests.to_context()
    }

    fn likely_part(&self, run: &FailedRun<Step>) -> Option<Case<Step>> {
        part_named_in(&run.case, &run.violation.summary)
    }

    fn is_slow_to_confirm(&self) -> bool {
        !self.is_virtual()
    }

    fn confirms_shrunk_cases(&self) -> bool {
        self.is_virtual()
    }

    fn copier<'a>(&self) -> Option<Copier<'a, Self>> {
        if !self.copies.can_run_side_by_side {
            return None;
        }
        let copies = self.copies.clone();
        Some(Box::new(move |cutoff| {
            copies
                .start(cutoff)
                .map_err(|cause| Trouble::new("set up another copy", cause.to_string()))
        }))
    }
}
