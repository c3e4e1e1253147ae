//! A controller as a subject: a run of the case, and the runs that it is compared with.

use crashloop_core::{
    Case, Check, Event, Exhibit, Happening, History, Judgement, NoCrash, Subject, Trouble,
    Violation,
};
use crashloop_manifest::{mask_secrets, to_yaml};
use serde_json::Value;

use crate::checks::{
    self, ADDED_WITH_WORKLOADS, NEED_NO_WRITE, NO_STUCK_FINALIZER, ONE_LEADER, WRITES_ACCEPTED,
    hot_loop,
};
use crate::contrasts::Scene;
use crate::fault_free::FaultFreeRuns;
use crate::neglected::neglected;
use crate::state::JUDGE;
use crate::{
    Aspect, CHECKS, CaseRunner, Examined, Fact, NondeterministicFields, ObjectName, Run, Step, Wait,
};

const EXHIBITS_MAX: usize = 6;
/// Waiting longer cannot undo a violation of these checks.
const CERTAIN: [&str; 3] = [NoCrash::INFO.name, hot_loop::INFO.name, ONE_LEADER.name];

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
        let mut comparisons = vec![Comparison::Neglect];
        comparisons.extend(Aspect::of(case, run).into_iter().map(Comparison::Contrast));
        comparisons.push(Comparison::EndState);
        for comparison in comparisons {
            // One cause should give one finding, so a comparison is made only if all is well so far.
            let violations = self.violations(&examined);
            let is_well = violations.iter().all(|(_, violation)| violation.advice);
            let is_skipped = self.skipped.iter().any(|it| it == comparison.check());
            if !is_well || !examined.doubts.is_empty() || is_skipped {
                continue;
            }
            let (fault_free, runner) = (&mut self.fault_free, &mut self.runner);
            let fact = match comparison {
                Comparison::Neglect => neglected(fault_free, runner, case, run, wait)?,
                // A logged error explains no difference, but other advice does.
                Comparison::Contrast(_)
                    if violations.iter().any(|it| it.0 != NoCrash::INFO.name) =>
                {
                    None
                }
                Comparison::Contrast(aspect) => {
                    Scene { fault_free, runner, case, run, wait, lacks_reference: false }
                        .contrast(aspect)?
                }
                Comparison::EndState => fault_free.compare(runner, case, run, wait)?,
            };
            if let Some(fact) = fact {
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

#[derive(Clone, Copy)]
enum Comparison {
    Neglect,
    Contrast(Aspect),
    EndState,
}

impl Comparison {
    fn check(self) -> &'static str {
        match self {
            Self::Neglect => "others-go-on",
            Self::Contrast(aspect) => aspect.info().name,
            Self::EndState => "same-end-state",
        }
    }
}

/// The checks that are not `skipped`, and that tell nothing of a controller which only reads.
pub fn checks_needing_a_write(skipped: &[String]) -> Vec<&'static str> {
    let mut names = CHECKS.map(|check| check.name).to_vec();
    names.retain(|name| !NEED_NO_WRITE.contains(name) && !skipped.iter().any(|it| it == name));
    // These are true of a controller that writes nothing, which need not skip them to pass.
    names.retain(|name| *name != WRITES_ACCEPTED.name && !ADDED_WITH_WORKLOADS.contains(name));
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

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        self.runner.context()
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
