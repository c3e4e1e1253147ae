//! One input that reached something new. It is minimised first, and then varied.

use crate::inputs::Inputs;
use crate::reached::Feature;
use crate::vary::{self, Sweep};
use crashloop_manifest::{Dictionary, Term};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

/// The most runs that minimising one entry may take, and the same where each is a slow case.
const REDUCTIONS_MAX: u32 = 40;
const SLOW_REDUCTIONS_MAX: u32 = 2;
/// Once a reduction succeeds, the others that share its case were run for nothing.
const REDUCTIONS_AT_ONCE_MAX: u32 = 3;

pub(crate) struct Entry<S> {
    pub input: Vec<S>,
    /// What it was the first to reach. A smaller input must reach all of that too.
    pub features: BTreeSet<Feature>,
    /// How many variations it gets for each one that the least promising entry gets.
    pub weight: u64,
    /// What its reductions and variations have cost.
    pub spent: u64,
    pub variations: u64,
    /// Whether the corpus's folder has it, or need not.
    pub is_saved: bool,
    /// The strings of the messages that it was the first to cause.
    pub terms: Vec<Vec<Term>>,
    minimising: Option<Minimising<S>>,
    /// `None` until its first turn, and `Some(None)` once it has ended.
    nearby: Option<Option<Sweep<S>>>,
}

struct Minimising<S> {
    /// `None` until the next turn after the input has changed.
    untried: Option<VecDeque<Vec<S>>>,
    running: u32,
    runs_left: u32,
    /// How often the input has changed. Reductions of an earlier one no longer count.
    version: u32,
}

impl<S: Clone> Entry<S> {
    pub fn new(input: Vec<S>, features: BTreeSet<Feature>, weight: u64, is_slow: bool) -> Self {
        let runs_left = if is_slow { SLOW_REDUCTIONS_MAX } else { REDUCTIONS_MAX };
        Self {
            input,
            features,
            weight,
            spent: 0,
            variations: 0,
            is_saved: false,
            terms: Vec::new(),
            minimising: Some(Minimising { untried: None, running: 0, runs_left, version: 0 }),
            nearby: None,
        }
    }

    /// An earlier run has minimised and saved it.
    pub fn stored(self) -> Self {
        Self { is_saved: true, minimising: None, ..self }
    }

    pub fn is_minimised(&self) -> bool {
        self.minimising.is_none()
    }

    /// Whether it has nothing to try until its reductions have run.
    pub fn is_waiting(&self) -> bool {
        self.minimising.as_ref().is_some_and(|it| {
            let has_more = it.runs_left > 0 && it.untried.as_ref().is_none_or(|it| !it.is_empty());
            it.running >= REDUCTIONS_AT_ONCE_MAX || it.running > 0 && !has_more
        })
    }

    /// The next smaller input to try, with the version that it is made of. With none, minimising ends.
    pub fn next_reduction(&mut self, inputs: &impl Inputs<Step = S>) -> Option<(Vec<S>, u32)> {
        let state = self.minimising.as_mut()?;
        let untried =
            state.untried.get_or_insert_with(|| vary::reductions(inputs, &self.input).into());
        let Some(smaller) = untried.pop_front().filter(|_| state.runs_left > 0) else {
            self.minimising = None;
            return None;
        };
        state.running += 1;
        state.runs_left -= 1;
        Some((smaller, state.version))
    }

    /// Takes in what a reduction reached, and says whether it has taken the input's place.
    ///
    /// Only the first to succeed counts. In a shared case, the work on it may go on during later ones.
    pub fn reduced(&mut self, smaller: &[S], version: u32, reached: &[Feature]) -> bool {
        let Some(state) = self.minimising.as_mut().filter(|it| it.version == version) else {
            return false;
        };
        state.running -= 1;
        if !self.features.is_subset(&reached.iter().copied().collect()) {
            return false;
        }
        self.input = smaller.to_vec();
        *state = Minimising { untried: None, running: 0, version: version + 1, ..*state };
        true
    }

    /// The input with one more edit, likeliest first.
    pub fn next_nearby(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        dictionary: &Arc<Dictionary>,
    ) -> Option<Vec<S>> {
        let nearby = self.nearby.get_or_insert_with(|| {
            let mut dictionary = Arc::clone(dictionary);
            if !self.terms.is_empty() {
                Arc::make_mut(&mut dictionary).groups.splice(..0, self.terms.drain(..));
            }
            Sweep::new(inputs, self.input.clone(), |it| it.mutator.near(&it.mutant, &dictionary))
        });
        let next = nearby.as_mut()?.next(inputs);
        if next.is_none() {
            *nearby = None;
        }
        next
    }
}
