//! The code under test, and one run of one case on it.

use crate::{
    Case, Check, CheckInfo, Exhibit, History, Judgement, Moment, Schedule, Step, Violation,
};
use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Display;

/// The code under test, with whatever it needs around it.
pub trait Subject {
    /// What its cases are made of.
    type Step: Step;
    /// What its histories are made of.
    type Fact: Display;

    /// Fresh checks for one case.
    fn checks(&self) -> Vec<Box<dyn Check<Self::Fact>>>;

    /// Runs one case, as if no other had run before it.
    ///
    /// The subject's own failure is an event in `history`, never an error.
    fn run(
        &mut self,
        case: &Case<Self::Step>,
        history: &mut History<Self::Fact>,
    ) -> Result<(), Trouble>;

    /// Whether a case decides its whole history. An outside program has a schedule of its own.
    fn is_exact(&self) -> bool {
        true
    }

    /// What to show beside a finding's case, such as the YAML that triggers it.
    fn exhibits(&self, _case: &Case<Self::Step>) -> Vec<Exhibit> {
        Vec::new()
    }

    /// What `replay` needs in order to set up this subject again for `case`. Never a command.
    fn context(&self, _case: &Case<Self::Step>) -> Option<serde_json::Value> {
        None
    }

    /// Hands over a failure that it saw in any run so far. A race that showed only while another
    /// failure was shrunk or confirmed may never show again, and so would be lost.
    fn take_witness(&mut self) -> Option<Witness<Self::Step>> {
        None
    }
}

/// One run in which a check failed.
#[derive(Clone, Debug)]
pub struct Witness<S> {
    /// What was run.
    pub case: Case<S>,
    /// The check.
    pub check: &'static str,
    /// How it failed.
    pub violation: Violation,
    /// What happened.
    pub timeline: Vec<Moment>,
}

/// The harness itself could not go on. It is never blamed on the subject.
#[derive(Debug, thiserror::Error)]
#[error("could not {doing}: {cause}")]
pub struct Trouble {
    doing: String,
    cause: Box<dyn Error + Send + Sync>,
}

impl Trouble {
    /// `doing` completes "could not …".
    pub fn new(doing: impl Into<String>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { doing: doing.into(), cause: cause.into() }
    }
}

/// What came of running one case once.
pub(crate) struct Attempt {
    pub judgements: Vec<(CheckInfo, Judgement)>,
    /// The schedule that was really taken.
    pub schedule: Schedule,
    pub timeline: Vec<Moment>,
    pub tags: BTreeSet<String>,
    pub fields: Vec<String>,
    pub doubts: Vec<String>,
}

impl Attempt {
    pub fn run<S: Subject>(
        subject: &mut S,
        case: &Case<S::Step>,
        mut history: History<S::Fact>,
    ) -> Result<Self, Trouble> {
        subject.run(case, &mut history)?;
        Ok(Self {
            judgements: history.judgements(),
            timeline: history.timeline(),
            schedule: match history.turns {
                Some(turns) => Schedule { turns, seed: None },
                None => case.schedule.clone(),
            },
            tags: history.tags,
            fields: history.fields,
            doubts: history.doubts,
        })
    }

    /// As `run`, but a tentative violation stands only if it is `known` or happens again.
    pub fn run_confirmed<S: Subject>(
        subject: &mut S,
        case: &Case<S::Step>,
        history: impl Fn(&S) -> History<S::Fact>,
        known: impl Fn(&str, &str) -> bool,
    ) -> Result<Self, Trouble> {
        let mut attempt = Self::run(subject, case, history(subject))?;
        let tentative: Vec<_> = attempt
            .violations()
            .filter(|(check, violation)| violation.tentative && !known(check, &violation.signature))
            .map(|(check, violation)| (check, violation.signature.clone()))
            .collect();
        if !tentative.is_empty() {
            let again = Self::run(subject, case, history(subject))?;
            for (check, signature) in tentative {
                if again.violation(check, &signature).is_none() {
                    attempt.withdraw(check, &signature);
                    attempt.tags.insert(format!("{check}: a time-out that did not repeat"));
                }
            }
        }
        Ok(attempt)
    }

    pub fn violations(&self) -> impl Iterator<Item = (&'static str, &Violation)> {
        self.judgements.iter().flat_map(|(check, judgement)| {
            let violations = match judgement {
                Judgement::Violated(violations) => violations.as_slice(),
                _ => &[],
            };
            violations.iter().map(|violation| (check.name, violation))
        })
    }

    pub fn left_untested(&self, check: &str) -> bool {
        let mut judgements = self.judgements.iter();
        judgements.any(|(info, it)| info.name == check && matches!(it, Judgement::Untested(_)))
    }

    /// Counts a violation as never having happened.
    fn withdraw(&mut self, check: &str, signature: &str) {
        for (_, judgement) in self.judgements.iter_mut().filter(|(info, _)| info.name == check) {
            if let Judgement::Violated(violations) = judgement {
                violations.retain(|violation| violation.signature != signature);
                if violations.is_empty() {
                    *judgement = Judgement::Held;
                }
            }
        }
    }

    pub fn violation(&self, check: &str, signature: &str) -> Option<&Violation> {
        self.violations()
            .find(|(name, violation)| *name == check && violation.signature == signature)
            .map(|(_, violation)| violation)
    }
}
