//! One run of one case.

use crate::{
    Case, CheckInfo, FailedRun, History, Judgement, Moment, Schedule, Step, Subject, Trouble,
    Violation,
};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// The result of running one case once.
#[derive(Debug)]
pub struct Attempt {
    /// Each check's judgement of the run.
    pub judgements: Vec<(CheckInfo, Judgement)>,
    /// What the subject said that it tried.
    pub tags: BTreeSet<String>,
    /// The reasons why the run is inconclusive.
    pub doubts: Vec<String>,
    /// How long it took.
    pub took: Duration,
    /// The part of that time in which the program was starting.
    pub(crate) start_up: Duration,
    /// The schedule that was really taken.
    pub(crate) schedule: Schedule,
    pub(crate) timeline: Vec<Moment>,
    pub(crate) fields: Vec<String>,
    pub(crate) log: Option<String>,
}

impl Attempt {
    pub(crate) fn run<S: Subject>(
        subject: &mut S,
        case: &Case<S::Step>,
        mut history: History<S::Fact>,
    ) -> Result<Self, Trouble> {
        let began = Instant::now();
        subject.run(case, &mut history)?;
        let purpose = history.purpose().clone();
        let attempt = Self {
            judgements: history.judgements(),
            timeline: history.timeline(),
            schedule: match history.turns {
                Some(turns) => Schedule { turns, seed: None },
                None => case.schedule.clone(),
            },
            tags: history.tags,
            fields: history.fields,
            doubts: history.doubts,
            log: history.log,
            took: began.elapsed(),
            start_up: history.start_up,
        };
        tracing::info!(
            "{purpose}: {}: {} in {:.1?}",
            in_words(case),
            attempt.result(),
            attempt.took
        );
        Ok(attempt)
    }

    /// Each violation, with its check.
    pub fn violations(&self) -> impl Iterator<Item = (&'static str, &Violation)> {
        self.judgements.iter().flat_map(|(check, judgement)| {
            let violations = match judgement {
                Judgement::Violated(violations) => violations.as_slice(),
                _ => &[],
            };
            violations.iter().map(|violation| (check.name, violation))
        })
    }

    /// Whether a check failed, if only tentatively.
    pub fn has_failed(&self) -> bool {
        self.violations().next().is_some()
    }

    /// Each violation, with the `case` that was run.
    pub(crate) fn failures<S: Clone>(&self, case: &Case<S>) -> Vec<FailedRun<S>> {
        let failure = |(check, violation): (&'static str, &Violation)| FailedRun {
            case: Case { steps: case.steps.clone(), schedule: self.schedule.clone() },
            check,
            violation: violation.clone(),
            timeline: self.timeline.clone(),
            log: self.log.clone(),
        };
        self.violations().map(failure).collect()
    }

    pub(crate) fn violation(&self, check: &str, signature: &str) -> Option<&Violation> {
        self.violations()
            .find(|(name, violation)| *name == check && violation.signature == signature)
            .map(|(_, violation)| violation)
    }

    /// Why this run is inconclusive for `check`, if it is.
    pub(crate) fn unjudged(&self, check: &str) -> Option<String> {
        if let Some(doubt) = self.doubts.first() {
            return Some(doubt.clone());
        }
        match self.judgements.iter().find(|(info, _)| info.name == check) {
            Some((_, Judgement::Held | Judgement::Violated(_))) => None,
            Some((_, Judgement::Untested(reason) | Judgement::Unexercised(reason))) => {
                Some(format!("{check} was not tested: {reason}"))
            }
            _ => Some(format!("{check} does not apply to this subject")),
        }
    }

    /// Takes a tentative violation out, and judges its check as `instead` if it has no other.
    pub(crate) fn withdraw(&mut self, check: &str, signature: &str, instead: &Judgement) {
        for (_, judgement) in self.judgements.iter_mut().filter(|(info, _)| info.name == check) {
            if let Judgement::Violated(violations) = judgement {
                violations.retain(|violation| violation.signature != signature);
                if violations.is_empty() {
                    *judgement = instead.clone();
                }
            }
        }
    }

    fn result(&self) -> String {
        match (self.violations().next(), self.doubts.first()) {
            (Some((check, violation)), _) if violation.tentative => format!("{check} is suspect"),
            (Some((check, _)), _) => format!("{check} failed"),
            (None, Some(doubt)) => format!("not judged ({doubt})"),
            (None, None) => "held".to_owned(),
        }
    }
}

/// The last steps identify a case best, since cases tend to share their first ones.
fn in_words<S: Step>(case: &Case<S>) -> String {
    const SHOWN_MAX: usize = 4;
    let left_out = case.steps.len().saturating_sub(SHOWN_MAX);
    let shown: Vec<String> = case.steps[left_out..].iter().map(S::to_string).collect();
    match left_out {
        0 => format!("[{}]", shown.join("; ")),
        _ => format!("[{left_out} more; {}]", shown.join("; ")),
    }
}
