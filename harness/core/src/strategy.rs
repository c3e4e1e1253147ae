//! What decides which cases are tried.

use crate::{Attempt, Case, Choices, Outcome, Search, StageTally, Subject, Trouble};
use std::time::Duration;

/// Calibrates, chooses each case, and learns from its result. Each job has its own.
///
/// With a case budget, case `index` must not depend on results or on time, so that the shards of a
/// run together try exactly its cases.
pub trait Strategy<S: Subject> {
    /// Learns what it needs from runs that do not count as cases. The time budget starts
    /// afterwards.
    fn calibrate(&mut self, _subject: &mut S, _search: &Search) -> Result<(), Trouble> {
        Ok(())
    }

    /// The case numbered `index`, or `None` to end the search. Indices rise, and skip those of
    /// other shards and jobs.
    fn next(&mut self, subject: &S, index: u64, choices: &mut Choices) -> Option<Planned<S::Step>>;

    /// Takes in the first run of the case that `next` gave last.
    fn learn(&mut self, _subject: &S, _attempt: &Attempt) {}

    /// How many cases it takes, from the first, to try each kind of fault and mutation once.
    fn first_round(&self) -> u64 {
        0
    }

    /// How many cases the user asked for on top of the case budget, over all shards.
    fn extra_cases(&self) -> u64 {
        0
    }

    /// How many cases, from the first, run before the time budget begins.
    fn untimed_cases(&self) -> u64 {
        0
    }

    /// How much each stage has to try. Counting may take up to `time_max`.
    fn stages(&mut self, _time_max: Duration) -> Vec<StageTally> {
        Vec::new()
    }

    /// Adds to `outcome` what the search as a whole left untested.
    fn finish(&mut self, _subject: &mut S, _outcome: &mut Outcome) {}
}

/// A case, and what it is there to try.
#[derive(Clone, Debug)]
pub struct Planned<S> {
    /// What to run.
    pub case: Case<S>,
    /// The stage that counts it, in the plural: "single faults".
    pub stage: Option<&'static str>,
    /// How many of the stage's items it tries. A batch tries several.
    pub items: u64,
    /// Whether the stage runs this very case many times. A failure is then not run again.
    pub is_repeated: bool,
}

impl<S> Planned<S> {
    /// Counts it as one item of `stage`.
    #[must_use]
    pub fn in_stage(mut self, stage: &'static str) -> Self {
        self.stage = Some(stage);
        self
    }
}

impl<S> From<Case<S>> for Planned<S> {
    fn from(case: Case<S>) -> Self {
        Self { case, stage: None, items: 1, is_repeated: false }
    }
}

impl<S> From<Vec<S>> for Planned<S> {
    fn from(steps: Vec<S>) -> Self {
        Case::new(steps).into()
    }
}

/// A function from an index to a case is a strategy that learns nothing.
pub(crate) struct Generator<F>(pub F);

impl<S, F> Strategy<S> for Generator<F>
where
    S: Subject,
    F: FnMut(u64, &mut Choices) -> Option<Case<S::Step>>,
{
    fn next(&mut self, _: &S, index: u64, choices: &mut Choices) -> Option<Planned<S::Step>> {
        (self.0)(index, choices).map(Planned::from)
    }
}
