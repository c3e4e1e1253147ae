//! A controller as a subject of the pipeline.

use crashloop_core::{
    Case, Check, Event, Exhibit, Happening, History, Judgement, NoCrash, Subject, Trouble,
};
use crashloop_manifest::{mask_secrets, to_yaml};
use serde_json::Value;

use crate::references::References;
use crate::state::JUDGE;
use crate::{Fact, ObjectName, Pace, Rig, Run, Step, checks};

/// How the tag of a case in which a fault fired begins.
pub const FAULT_TAG: &str = "fault: ";
const EXHIBITS_MAX: usize = 6;

/// Runs each case on a [`Rig`], along with the runs that it must be compared with.
///
/// A case is run briskly. What then looks wrong counts only if it also does in a patient run.
pub struct Examiner<R> {
    /// What runs the cases.
    pub rig: R,
    /// Checks whose failure is not worth a patient run, by name.
    pub skipped: Vec<String>,
    references: References,
    is_replay: bool,
}

impl<R: Rig> Examiner<R> {
    /// An examiner for a search.
    pub fn new(rig: R) -> Self {
        Self { rig, skipped: Vec::new(), references: References::default(), is_replay: false }
    }

    /// For a replay, which proves nothing unless each of its faults fires.
    #[must_use]
    pub fn replaying(mut self) -> Self {
        self.is_replay = true;
        self
    }

    /// The fields that were found to vary by themselves, and so were not compared.
    pub fn varying(&self) -> Vec<String> {
        self.references.varying.in_words()
    }

    /// Runs `case` once, and then whatever it must be compared with.
    pub fn examine(
        &mut self,
        case: &Case<Step>,
        pace: Pace,
        narrated: bool,
    ) -> Result<Run, Trouble> {
        let mut run = self.rig.run(case, pace, narrated)?;
        if run.doubts.is_empty() && !run.has_watched() && !run.has_crashed() && !run.is_cut_off() {
            run.doubts.push(run.blindness());
        }
        // Whatever went wrong in such a run may be our doing.
        if !run.doubts.is_empty() {
            run.events.clear();
        }
        // One cause should give one finding, so each comparison is made only if all is well so far.
        for compare in [References::neglected, References::compare] {
            if self.violated(&run).is_empty()
                && let Some(fact) = compare(&mut self.references, &mut self.rig, case, &run, pace)?
            {
                let at = run.events.last().map(|event| event.at).unwrap_or_default();
                run.events.push(Event { at, lane: JUDGE.to_owned(), what: Happening::Fact(fact) });
            }
        }
        Ok(run)
    }

    /// Puts the run that is to count for `case` into `history`.
    pub fn conclude(&self, case: &Case<Step>, run: Run, history: &mut History<Fact>) {
        for (index, step) in case.steps.iter().enumerate().filter(|_| self.is_replay) {
            if let Some(call) = step.awaited().filter(|_| !run.has_fired(index)) {
                history
                    .doubt(format!("the case needs {call}, which the controller no longer makes"));
            }
        }
        for change in run.changes() {
            if let Some(Step::Apply { object, .. }) = case.steps.get(change.step) {
                history.changed(object.fields());
            }
        }
        let is_loop = run.facts().any(|fact| *fact == Fact::CrashLoop);
        run.doubts.into_iter().for_each(|doubt| history.doubt(doubt));
        for mut event in run.events {
            match &mut event.what {
                Happening::Fact(Fact::Fired { sort, .. }) => {
                    history.tag(format!("{FAULT_TAG}{sort}"))
                }
                Happening::Fact(Fact::CutOff(reason)) => history.tag(format!("cut off: {reason}")),
                Happening::Crash(crash) if is_loop => crash.message += ", again after each restart",
                _ => {}
            }
            history.record(event);
        }
    }

    fn violated(&self, run: &Run) -> Vec<&'static str> {
        let violated = self.checks().into_iter().filter_map(|mut check| {
            run.events.iter().for_each(|event| check.observe(event));
            matches!(check.judge(), Judgement::Violated(_)).then(|| check.info().name)
        });
        violated.collect()
    }
}

impl<R: Rig> Subject for Examiner<R> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        let mut checks = checks::all();
        checks.retain(|check| !self.skipped.iter().any(|name| name == check.info().name));
        checks
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let narrated = history.is_narrated();
        // Only a long wait shows that it stays settled, and the cases with no seed are few.
        let is_thorough = self.rig.is_exact() && (narrated || case.schedule.seed.is_none());
        let pace = if is_thorough { Pace::Patient } else { Pace::Brisk };
        let mut run = self.examine(case, pace, narrated)?;
        let is_certain = |check: &&str| [NoCrash::INFO.name, checks::HOT_LOOP.name].contains(check);
        let is_suspect = !self.violated(&run).iter().all(is_certain);
        if pace == Pace::Brisk && is_suspect {
            run = self.examine(case, Pace::Patient, narrated)?;
        }
        self.conclude(case, run, history);
        Ok(())
    }

    fn is_exact(&self) -> bool {
        self.rig.is_exact()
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
                sample: (!object.edits.is_empty()).then(|| yaml(object.sample.as_ref().clone())),
            })
        });
        exhibits.take(EXHIBITS_MAX).collect()
    }
}
