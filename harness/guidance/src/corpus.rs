//! The entries of a run, and whose turn it is.

use crate::entry::{Entry, Reduced};
use crate::inputs::Inputs;
use crate::knowledge::domains;
use crate::reached::Feature;
use crate::round::{Candidate, Role, is_shareable};
use crate::vary::{self, Sweeps, main_document};
use crashloop_core::{Choices, Coverage, secrets};
use crashloop_manifest::{Dictionary, Term};
use std::collections::BTreeSet;
use std::sync::Arc;

const ENTRIES_MAX: usize = 2000;
const HEARD_GROUPS_MAX: usize = 200;
/// One in so many inputs is a sample with the program's strings, as long as there are any.
const WORDS_PERIOD: u64 = 3;
/// Of an entry's variations, one in so many is random or a splice.
const RANDOM_PERIOD: u64 = 5;
/// One in so many has another fault. That takes a whole case, so where others share one it is rarer.
const FAULT_PERIOD: u64 = 8;
const SHARED_FAULT_PERIOD: u64 = 48;
/// Other inputs reach the code near an entry, so it is weighed again after so many variations.
const WEIGHING_PERIOD: u64 = 8;
/// A whole case costs about as much as so many inputs that share one.
const CASE_COST: u64 = 32;

pub(crate) struct Corpus<S> {
    pub entries: Vec<Entry<S>>,
    /// The strings in the program's files, and then those in its messages.
    dictionary: Arc<Dictionary>,
    heard: BTreeSet<Vec<Term>>,
    domains: Vec<String>,
    /// Made on first use, so that it has the strings that the first cases brought out.
    with_words: Option<Sweeps<S>>,
    coverage: Coverage,
    turns: u64,
}

impl<S: Clone> Corpus<S> {
    pub fn new(
        inputs: &impl Inputs<Step = S>,
        dictionary: Arc<Dictionary>,
        coverage: &Coverage,
    ) -> Self {
        Self {
            entries: Vec::new(),
            dictionary,
            heard: BTreeSet::new(),
            domains: domains(inputs),
            with_words: None,
            coverage: coverage.clone(),
            turns: 0,
        }
    }

    /// Adds the strings of the program's `messages` to the dictionary, and returns them.
    pub fn hear(&mut self, messages: &[String]) -> Vec<Vec<Term>> {
        let terms = |it: &String| crashloop_dictionary::of_text(&secrets::mask(it), &self.domains);
        let groups: Vec<_> = messages.iter().map(terms).filter(|it| !it.is_empty()).collect();
        for group in &groups {
            if self.heard.len() < HEARD_GROUPS_MAX && self.heard.insert(group.clone()) {
                Arc::make_mut(&mut self.dictionary).groups.push(group.clone());
            }
        }
        groups
    }

    pub fn add(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        Candidate { input, role }: Candidate<S>,
        features: BTreeSet<Feature>,
        terms: Vec<Vec<Term>>,
    ) {
        let is_slow = is_slow(inputs, &input);
        let mut entry = Entry::new(input, features, is_slow);
        (entry.is_listed, entry.terms) = (role == Role::Listed, terms);
        self.push(if role == Role::Stored { entry.stored() } else { entry });
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() == ENTRIES_MAX
    }

    fn push(&mut self, mut entry: Entry<S>) {
        if !self.is_full() {
            entry.weigh(&self.coverage);
            self.entries.push(entry);
        }
    }

    /// Takes in what a reduction of the entry `at` reached, and says whether it is kept.
    pub fn reduced(&mut self, at: usize, version: u32, smaller: &[S], reached: &[Feature]) -> bool {
        let has_room = !self.is_full();
        match self.entries[at].reduced(smaller, version, reached, has_room) {
            Reduced::Useless => return false,
            Reduced::Replaced => {}
            Reduced::SplitOff(part) => self.push(*part),
        }
        self.entries[at].weigh(&self.coverage);
        true
    }

    /// The next input to try. `None` says only that this attempt gave none.
    pub fn draw(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        choices: &mut Choices,
    ) -> Option<Candidate<S>> {
        self.turns += 1;
        let turn = self.whose_turn();
        if (turn.is_none() || self.turns.is_multiple_of(WORDS_PERIOD))
            && let Some(input) = self.next_with_words(inputs)
        {
            return Some(Candidate { input, role: Role::Guided });
        }
        let entry = turn?;
        let candidate = match self.entries[entry].next_reduction(inputs) {
            Some((input, version)) => {
                Some(Candidate { input, role: Role::Reduction { entry, version } })
            }
            None => self
                .variation(entry, inputs, choices)
                .map(|input| Candidate { input, role: Role::Guided }),
        };
        self.entries[entry].spent +=
            candidate.as_ref().map_or(1, |it| cost(is_slow(inputs, &it.input)));
        candidate
    }

    /// The entry that has had the least for its weight, and of those the newest.
    fn whose_turn(&self) -> Option<usize> {
        let ready = self.entries.iter().enumerate().rev().filter(|(_, it)| !it.is_waiting());
        let had = |it: &Entry<S>| (it.spent + cost(it.is_slow)) as f64 / it.weight as f64;
        ready.min_by(|(_, one), (_, other)| had(one).total_cmp(&had(other))).map(|(at, _)| at)
    }

    fn next_with_words(&mut self, inputs: &impl Inputs<Step = S>) -> Option<Vec<S>> {
        let sweeps =
            self.with_words.get_or_insert_with(|| Sweeps::with_words(inputs, &self.dictionary));
        sweeps.next(inputs)
    }

    fn variation(
        &mut self,
        at: usize,
        inputs: &impl Inputs<Step = S>,
        choices: &mut Choices,
    ) -> Option<Vec<S>> {
        let entry = &mut self.entries[at];
        entry.variations += 1;
        if entry.variations % WEIGHING_PERIOD == 1 {
            entry.edits =
                main_document(inputs, &entry.input).map_or(0, |it| it.1.mutant.edits.len());
            entry.weigh(&self.coverage);
        }
        // Code that handles a field on creation often has a twin that handles a change to it.
        if entry.variations == 1
            && let Some(input) = inputs.as_update(&entry.input)
        {
            return Some(input);
        }
        let is_shared = is_shareable(inputs, &entry.input);
        let fault_period = if is_shared { SHARED_FAULT_PERIOD } else { FAULT_PERIOD };
        if entry.variations.is_multiple_of(fault_period) {
            return inputs.disturbed(&entry.input, choices);
        }
        // A slow case is not worth one more edit of a sample, which a shared case can try.
        let is_slow_and_plain = entry.is_slow
            && main_document(inputs, &entry.input).is_none_or(|it| it.1.mutant.edits.is_empty());
        if !entry.variations.is_multiple_of(RANDOM_PERIOD)
            && !is_slow_and_plain
            && let Some(input) = entry.next_nearby(inputs, &self.dictionary)
        {
            return Some(input);
        }
        let input = &self.entries[at].input;
        if choices.one_in(2) {
            vary::spliced(inputs, input, &choices.pick(&self.entries)?.input)
        } else if is_slow_and_plain {
            inputs.disturbed(input, choices)
        } else {
            vary::at_random(inputs, input, &self.dictionary, choices)
        }
    }
}

/// Whether `input` takes a whole case, where others share one.
fn is_slow<I: Inputs>(inputs: &I, input: &[I::Step]) -> bool {
    inputs.shares_cases() && !is_shareable(inputs, input)
}

fn cost(is_slow: bool) -> u64 {
    if is_slow { CASE_COST } else { 1 }
}
