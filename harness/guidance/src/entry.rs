//! One input that reached something new. It is minimised first, and then varied.

use crate::inputs::Inputs;
use crate::reached::Feature;
use crate::vary::{self, Sweep};
use crashloop_core::Coverage;
use crashloop_manifest::{Dictionary, Term};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

/// The most runs that minimising one entry may take, and the same where each is a slow case.
const REDUCTIONS_MAX: u32 = 40;
const SLOW_REDUCTIONS_MAX: u32 = 2;
/// Once a reduction succeeds, the others that share its case were run for nothing.
const REDUCTIONS_AT_ONCE_MAX: u32 = 4;

pub(crate) struct Entry<S> {
    pub input: Vec<S>,
    /// What it was the first to reach. A smaller input must reach all of that too.
    pub features: BTreeSet<Feature>,
    /// Whether it takes a whole case, where other inputs share one.
    pub is_slow: bool,
    /// Whether it comes from the target's own lists.
    pub is_listed: bool,
    /// How many edits it has, once it is minimised.
    pub edits: usize,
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

pub(crate) enum Reduced<S> {
    Useless,
    /// It reaches all of the entry's features, and has taken the place of its input.
    Replaced,
    /// It reaches some of them, which are now those of this new entry.
    SplitOff(Box<Entry<S>>),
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
    pub fn new(input: Vec<S>, features: BTreeSet<Feature>, is_slow: bool) -> Self {
        let runs_left = if is_slow { SLOW_REDUCTIONS_MAX } else { REDUCTIONS_MAX };
        Self {
            input,
            features,
            is_slow,
            is_listed: false,
            edits: 0,
            weight: 1,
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

    /// Sets its weight, by how likely its variations are to reach more.
    pub fn weigh(&mut self, coverage: &Coverage) {
        let blocks = || self.features.iter().filter_map(Feature::block);
        let code = if coverage.has_unreached_code_after(blocks()) {
            16
        } else if blocks().next().is_some() {
            2
        } else {
            1
        };
        // The lists have the neighbors of their own cases, but not of what guidance has found.
        let origin = if self.is_listed { 1 } else { 4 };
        // Each edit that minimising has left stands for a condition that has been passed.
        self.weight = code * origin * self.edits.clamp(1, 3) as u64;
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

    /// Takes in what a reduction reached.
    ///
    /// Only the first to reach a feature gets it. In a shared case, the work on that input may go on
    /// during later ones.
    pub fn reduced(
        &mut self,
        smaller: &[S],
        version: u32,
        reached: &[Feature],
        may_split: bool,
    ) -> Reduced<S> {
        let Some(state) = self.minimising.as_mut().filter(|it| it.version == version) else {
            return Reduced::Useless;
        };
        state.running -= 1;
        let kept: BTreeSet<_> =
            reached.iter().filter(|it| self.features.contains(it)).copied().collect();
        if kept.len() == self.features.len() {
            self.input = smaller.to_vec();
            *state = Minimising { untried: None, running: 0, version: version + 1, ..*state };
            return Reduced::Replaced;
        }
        if kept.is_empty() || self.is_slow || !may_split {
            return Reduced::Useless;
        }
        self.features.retain(|it| !kept.contains(it));
        let mut part = Self::new(smaller.to_vec(), kept, false);
        (part.is_listed, part.terms) = (self.is_listed, self.terms.clone());
        Reduced::SplitOff(part.into())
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
