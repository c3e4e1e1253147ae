//! A controller as a subject: a run of the case, and the runs that it is compared with.

use crashloop_core::{
    Case, Check, Event, Exhibit, Happening, History, Judgement, NoCrash, Subject, Trouble,
    Violation,
};
use crashloop_manifest::{mask_secrets, to_yaml};
use serde_json::Value;

use crate::checks::{self, NEED_NO_WRITE, NO_STUCK_FINALIZER, WRITES_ACCEPTED, hot_loop};
use crate::fault_free::FaultFreeRuns;
use crate::neglected::neglected;
use crate::state::JUDGE;
use crate::{
    CHECKS, CaseRunner, Examined, Fact, NondeterministicFields, ObjectName, Run, Step, Wait,
};

const EXHIBITS_MAX: usize = 6;
/// Waiting longer cannot undo a violation of these checks.
const CERTAIN: [&str; 2] = [NoCrash::INFO.name, hot_loop::INFO.name];

/// Runs each case on a [`CaseRunner`], along with the runs that it must be compared with.
///
/// A case first runs with short waits. A violation counts only if it recurs with long waits.
pub struct ControllerSubject<R> {
    /// What runs the cases.
    pub runner: R,
    skipped: Vec<String>,
    has_invariants: bool,
    fault_free: FaultFreeRuns,
}

impl<R: CaseRunner> ControllerSubject<R> {
    /// A subject that is held to all checks but the `skipped` ones.
    pub fn new(
        runner: R,
        skipped: Vec<String>,
        has_invariants: bool,
        nondeterministic: NondeterministicFields,
    ) -> Self {
        let allows_stuck = skipped.iter().any(|name| name == NO_STUCK_FINALIZER.name);
        let fault_free = FaultFreeRuns::new(nondeterministic, allows_stuck);
        Self { runner, skipped, has_invariants, fault_free }
    }

    /// The fields that were found to be nondeterministic, and so were not compared.
    pub fn nondeterministic_fields(&self) -> Vec<String> {
        self.fault_free.nondeterministic.in_words()
    }

    /// Takes `run`, which met no fault, as the first that others with its changes are compared with.
    pub fn remember_fault_free(&mut self, case: &Case<Step>, run: &Run) -> Result<(), Trouble> {
        self.fault_free.remember(case, run)
    }

    /// Makes the runs that `run` of `case` must be compared with.
    pub fn examine<'a>(
        &mut self,
        case: &Case<Step>,
        run: &'a Run,
        wait: Wait,
    ) -> Result<Examined<'a>, Trouble> {
        let mut examined = Examined::alone(run);
        let comparisons = [
            ("others-go-on", neglected as Comparison<R>),
            ("same-end-state", FaultFreeRuns::compare),
        ];
        for (check, compare) in comparisons {
            // One cause should give one finding, so a comparison is made only if all is well so far.
            let is_well = self.violations(&examined).iter().all(|(_, violation)| violation.advice);
            if !is_well || !examined.doubts.is_empty() || self.skipped.iter().any(|it| it == check)
            {
                continue;
            }
            if let Some(fact) = compare(&mut self.fault_free, &mut self.runner, case, run, wait)? {
                let at = run.events.last().map(|event| event.at).unwrap_or_default();
                let (lane, what) = (JUDGE.to_owned(), Happening::Fact(fact));
                examined.comparisons.push(Event { at, lane, what });
            }
        }
        Ok(examined)
    }

    /// The violations that may go away with more time, each with its check.
    pub fn suspicions(&self, examined: &Examined) -> Vec<(&'static str, Violation)> {
        let mut violations = self.violations(examined);
        violations.retain(|(check, _)| !CERTAIN.contains(check));
        violations
    }

    fn violations(&self, examined: &Examined) -> Vec<(&'static str, Violation)> {
        let mut all = Vec::new();
        for mut check in self.checks() {
            examined.events().for_each(|event| check.observe(event));
            if let Judgement::Violated(violations) = check.judge() {
                all.extend(violations.into_iter().map(|violation| (check.info().name, violation)));
            }
        }
        all
    }
}

type Comparison<R> =
    fn(&mut FaultFreeRuns, &mut R, &Case<Step>, &Run, Wait) -> Result<Option<Fact>, Trouble>;

/// The checks that are not `skipped`, and that tell nothing of a controller which only reads.
pub fn checks_needing_a_write(skipped: &[String]) -> Vec<&'static str> {
    let mut names = CHECKS.map(|check| check.name).to_vec();
    names.retain(|name| !NEED_NO_WRITE.contains(name) && !skipped.iter().any(|it| it == name));
    // It is true of a controller that writes nothing, which need not skip it to pass.
    names.retain(|name| *name != WRITES_ACCEPTED.name);
    names
}

impl<R: CaseRunner> Subject for ControllerSubject<R> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        let mut checks = checks::fresh(self.has_invariants);
        checks.retain(|check| !self.skipped.iter().any(|name| name == check.info().name));
        checks
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let narrated = history.is_narrated();
        // Only a long wait shows that the controller stays settled. Few cases have no seed, so they
        // can afford it.
        let is_thorough = self.runner.is_exact() && (narrated || case.schedule.seed.is_none());
        if !is_thorough {
            let run = self.runner.run(case, Wait::Short, narrated)?;
            let examined = self.examine(case, &run, Wait::Short)?;
            if self.suspicions(&examined).is_empty() {
                examined.record(case, history);
                return Ok(());
            }
        }
        let run = self.runner.run(case, Wait::Long, narrated)?;
        self.examine(case, &run, Wait::Long)?.record(case, history);
        Ok(())
    }

    fn is_exact(&self) -> bool {
        self.runner.is_exact()
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let yaml = |mut object: Value| {
            mask_secrets(&mut object);
            to_yaml(&object)
        };
        let exhibits = case.steps.iter().filter_map(|step| {
            let Step::Apply { object, .. } = step else { return None };
            Some(Exhibit {
                title: ObjectName::of(&object.value()).to_string(),
                text: yaml(object.value()),
                sample: if object.edits.is_empty() {
                    None
                } else {
                    Some(yaml(object.sample.as_ref().clone()))
                },
            })
        });
        exhibits.take(EXHIBITS_MAX).collect()
    }
}
