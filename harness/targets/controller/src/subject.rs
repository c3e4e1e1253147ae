//! An outside controller as a subject: each case is run briskly, and confirmed if it looks wrong.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use crashloop_core::{Case, Check, Exhibit, History, Judgement, Subject, Trouble};
use crashloop_program::MockFault;
use crashloop_reconcile::{self as trial, Examiner, Fact, Pace, Run};
use serde_json::Value;

use crate::coverage::Tally;
use crate::rig::{Rig, Staging, Tempo};
use crate::setup::NOT_FOR_PROGRAMS;
use crate::step::Step;
use crate::{Setup, lock};

/// No amount of waiting undoes what these have seen.
const CERTAIN: [&str; 2] = ["no-crash", "no-hot-loop"];

pub(crate) struct Controller {
    pub examiner: Examiner<Rig>,
    pub tally: Rc<RefCell<Tally>>,
    setup: Setup,
    /// The causes that have outlasted the longest wait.
    confirmed: BTreeSet<Cause>,
    /// By any job.
    announced: Arc<Mutex<BTreeSet<Cause>>>,
    /// It has put something right after a long pause, so no cause may be taken on trust.
    is_slow: bool,
    is_replay: bool,
}

/// A check and a signature.
pub(crate) type Cause = (&'static str, String);

impl Controller {
    pub fn new(
        setup: &Setup,
        rig: Rig,
        skipped: &[String],
        announced: Arc<Mutex<BTreeSet<Cause>>>,
    ) -> Self {
        let mut examiner = Examiner::new(rig);
        examiner.skipped = [skipped, &[NOT_FOR_PROGRAMS.to_owned()]].concat();
        let (tally, confirmed) = Default::default();
        let setup = setup.clone();
        Self { examiner, tally, setup, confirmed, announced, is_slow: false, is_replay: false }
    }

    pub fn replaying(self) -> Self {
        Self { examiner: self.examiner.replaying(), is_replay: true, ..self }
    }

    fn examine(
        &mut self,
        case: &Case<trial::Step>,
        staging: Staging,
        pace: Pace,
    ) -> Result<Run, Trouble> {
        self.examiner.rig.next = Some(staging);
        self.examiner.examine(case, pace, false)
    }

    /// What looks wrong in `run` but may yet be put right, each with its summary.
    fn suspicions(&self, run: &Run) -> Vec<(Cause, String)> {
        let mut suspicions = Vec::new();
        for mut check in self.checks().into_iter().filter(|it| !CERTAIN.contains(&it.info().name)) {
            run.events.iter().for_each(|event| check.observe(event));
            if let Judgement::Violated(violations) = check.judge() {
                let name = check.info().name;
                suspicions
                    .extend(violations.into_iter().map(|it| ((name, it.signature), it.summary)));
            }
        }
        suspicions.retain(|(cause, _)| self.is_slow || !self.confirmed.contains(cause));
        suspicions
    }

    /// Shrinking takes a while, so each cause is told when first seen. Says whether any failed.
    fn announce_failures(&self, history: &History<Fact>) -> bool {
        let mut has_failed = false;
        for (check, judgement) in history.judgements() {
            let Judgement::Violated(violations) = judgement else { continue };
            has_failed = true;
            for violation in violations {
                if !self.is_replay
                    && lock(&self.announced).insert((check.name, violation.signature))
                {
                    (self.setup.on_news)(&format!("{} fails: {}", check.name, violation.summary));
                }
            }
        }
        has_failed
    }

    /// Runs the case with more and more patience, for as long as it looks wrong.
    fn try_patiently(
        &mut self,
        case: &Case<trial::Step>,
        mock_fault: Option<MockFault>,
    ) -> Result<Run, Trouble> {
        let tempo = self.examiner.rig.lessons.tempo;
        let run = self.examine(case, Staging::new(tempo, mock_fault.clone()), Pace::Brisk)?;
        if self.suspicions(&run).is_empty() {
            return Ok(run);
        }
        let steady = Staging::new(tempo.steady(self.setup.settle), mock_fault);
        let run = self.examine(case, steady.clone(), Pace::Brisk)?;
        let Some((_, summary)) = self.suspicions(&run).into_iter().next() else { return Ok(run) };

        let pause = self.examiner.rig.pause_max();
        (self.setup.on_news)(&format!("{summary}: waiting {pause:.0?} to see whether that lasts"));
        let mut until_a_write = steady.clone();
        until_a_write.late_write_max = Some(pause);
        let mut run = self.examine(case, until_a_write, Pace::Brisk)?;
        let was_silent = self.examiner.rig.last.awaits_a_write;
        if !self.suspicions(&run).is_empty() {
            run = if was_silent {
                // Only the runs that it is compared with are left to be waited out.
                run.events.retain(|it| {
                    !matches!(it.fact(), Some(Fact::Compared(_) | Fact::Neglected(_)))
                });
                self.examiner.rig.recorded = Some(run);
                self.examiner.examine(case, Pace::Patient, false)?
            } else {
                let mut throughout = steady;
                throughout.tempo = throughout.tempo.or_longer(Tempo { quiet: pause, ..tempo });
                self.examine(case, throughout, Pace::Patient)?
            };
        }
        let lasting = self.suspicions(&run);
        self.is_slow |= lasting.is_empty() && !was_silent;
        self.confirmed.extend(lasting.into_iter().map(|(cause, _)| cause));
        Ok(run)
    }
}

impl Subject for Controller {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        self.examiner.checks()
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let (trial, mock_fault) = Step::split(case);
        if let Some(signature) = history.sought_crash() {
            let mut staging = Staging::new(self.examiner.rig.lessons.tempo, mock_fault);
            staging.last_crash = Some(signature.to_owned());
            let (run, _) = self.examiner.rig.stage(&trial, staging)?;
            if run.doubts.is_empty() {
                self.examiner.conclude(&trial, run, history);
            }
            return Ok(());
        }
        let run = self.try_patiently(&trial, mock_fault.clone())?;
        let has_met_twist = self.examiner.rig.last.has_met_twist;
        match mock_fault {
            Some(mock_fault) if !has_met_twist && self.is_replay => {
                history
                    .doubt(format!("the case needs that {mock_fault}, but no such call was made"));
            }
            Some(mock_fault) if has_met_twist && !mock_fault.is_transient() => {
                history.tag("an upstream's reply is altered")
            }
            _ => {}
        }
        let changes: Vec<_> = run
            .facts()
            .filter_map(|fact| match fact {
                Fact::Changed(change) => Some(change.clone()),
                _ => None,
            })
            .collect();
        self.examiner.conclude(&trial, run, history);
        let has_failed = self.announce_failures(history);
        self.tally.borrow_mut().ran(&changes, has_failed);
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        self.examiner.exhibits(&Step::split(case).0)
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        self.setup.manifests.to_context()
    }
}
