//! Guidance under a budget in cases, where no result may decide a later case.
//!
//! The samples with the program's strings get fixed places among the target's own cases, since they
//! follow from its files alone. The stored corpus is run after all of those, on top of the budget.

use crate::inputs::{Inputs, hash_of_input};
use crate::knowledge::Knowledge;
use crate::reached::Reached;
use crate::round::{Candidate, Role, Round, SharedRound, is_shareable};
use crate::stored;
use crate::vary::{self, Sweeps};
use crashloop_core::{Choices, Shard, Step};
use crashloop_manifest::Dictionary;
use std::sync::Arc;

/// After the first round, one case in so many has the program's strings. A prime, so that each
/// shard gets some.
const WORDS_PERIOD: u64 = 7;
const SHARED_INPUTS_MAX: usize = 32;

pub(crate) enum Place<S> {
    /// The target's own case of this number.
    Listed(u64),
    Guided(Round<S>),
}

pub(crate) struct Fixed<'a, S> {
    knowledge: &'a Knowledge,
    dictionary: Arc<Dictionary>,
    with_words: Sweeps<S>,
    /// How many cases have been made of those, by any shard.
    rounds: u64,
    /// This job's part of the stored corpus, and the distance between its indices.
    stored: Vec<Vec<S>>,
    stride: u64,
}

impl<'a, S: Step> Fixed<'a, S> {
    pub fn new(knowledge: &'a Knowledge, inputs: &impl Inputs<Step = S>, shard: Shard) -> Self {
        let dictionary = knowledge.dictionary(inputs);
        if !dictionary.groups.is_empty() {
            knowledge.notes.planned_with(dictionary.groups.iter().map(|it| format!("{it:?}")));
        }
        let with_words = Sweeps::with_words(inputs, &dictionary);
        // By content, since a shard that starts late may see what another has added to the folder.
        let mut stored = stored::load(knowledge, inputs);
        stored.retain(|input| shard.holds(hash_of_input(input)));
        Self { knowledge, dictionary, with_words, rounds: 0, stored, stride: shard.count }
    }

    /// What case `index` is. Indices must rise.
    pub fn place(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        index: u64,
        first_round: u64,
    ) -> Place<S> {
        let count = (index + 1).saturating_sub(first_round);
        while self.rounds < count / WORDS_PERIOD
            && let Some(round) = self.next_round(inputs)
        {
            self.rounds += 1;
            if self.rounds * WORDS_PERIOD == count {
                return Place::Guided(round);
            }
        }
        Place::Listed(index - self.rounds)
    }

    fn next_round(&mut self, inputs: &impl Inputs<Step = S>) -> Option<Round<S>> {
        let mut round = SharedRound::new(SHARED_INPUTS_MAX);
        while !round.is_full()
            && let Some(input) = self.with_words.next(inputs)
        {
            let candidate = Candidate { input, role: Role::Guided };
            if !is_shareable(inputs, &candidate.input) {
                return Some(Round::Alone(candidate));
            }
            round.add(candidate);
        }
        (!round.groups.is_empty()).then_some(Round::Shared(round))
    }

    /// Each stored entry is run as it is, and once more with a variation.
    pub fn extra_cases(&self) -> u64 {
        2 * self.stored.len() as u64 * self.stride
    }

    /// The extra case of this number.
    pub fn extra(
        &self,
        inputs: &impl Inputs<Step = S>,
        number: u64,
        choices: &mut Choices,
    ) -> Option<Round<S>> {
        let number = number / self.stride;
        let is_first_pass = number < self.stored.len() as u64;
        let entry = self.stored.get(number as usize % self.stored.len().max(1))?;
        let variation = if is_first_pass {
            None
        } else {
            vary::at_random(inputs, entry, &self.dictionary, choices)
                .or_else(|| inputs.disturbed(entry, choices))
        };
        let role = if variation.is_some() { Role::Guided } else { Role::Stored };
        let candidate = Candidate { input: variation.unwrap_or_else(|| entry.clone()), role };
        if !is_shareable(inputs, &candidate.input) {
            return Some(Round::Alone(candidate));
        }
        let mut round = SharedRound::new(SHARED_INPUTS_MAX);
        round.add(candidate);
        Some(Round::Shared(round))
    }

    /// Saves a case that reached something new. Minimising it would take cases of its own.
    pub fn learn(
        &self,
        inputs: &impl Inputs<Step = S>,
        steps: &[S],
        is_stored: bool,
        reached: &Reached,
    ) {
        let knowledge = self.knowledge;
        let is_new = || !knowledge.unclaimed(&reached.features).is_empty();
        if knowledge.folder.is_some() && !reached.has_failed && is_new() && inputs.can_vary(steps) {
            knowledge.claim(&reached.features);
            if !is_stored {
                stored::save(knowledge, steps);
            }
        }
    }
}
