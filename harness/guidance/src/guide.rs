//! Makes the guided cases of all jobs, and gives each input the credit for what it reached.

use crate::corpus::Corpus;
use crate::inputs::{Inputs, hash_of_input};
use crate::knowledge::Knowledge;
use crate::reached::{Feature, Reached};
use crate::refusals::{POSTPONED_MAX, POSTPONED_PERIOD};
use crate::round::{
    Candidate, GROUP_INPUTS_MAX, Group, INPUTS_MAX, Role, Round, SharedRound, is_shareable,
};
use crate::stored;
use crate::vary::Sweeps;
use crashloop_core::{Choices, Step};
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// After so many draws in a row that gave nothing new, the corpus has nothing to try for now.
const DRAWS_MAX: usize = 50;
/// A shared case should take about this long.
const SHARED_TIME: Duration = Duration::from_secs(2);
/// A kind may have hundreds of fields, which must not hold up the corpus. The lists try the others.
const WITH_NEW_FIELDS_MAX: usize = 64;
/// A race in a large batch may reach something that none of its inputs does. So running those
/// again gets one input in so many.
const BATCH_PERIOD: usize = 5;
const TRIED_MAX: usize = 1 << 20;

pub(crate) struct Guide<S> {
    knowledge: Arc<Knowledge>,
    corpus: Corpus<S>,
    /// What is tried before any new input.
    queue: VecDeque<Group<S>>,
    /// The parts of the target's own batches that reached something new.
    from_batches: VecDeque<Group<S>>,
    /// How many other inputs have been drawn since the last of those parts.
    drawn: usize,
    /// The inputs that are likely to be refused.
    postponed: VecDeque<Candidate<S>>,
    /// How many stored entries have not been run yet, and what the others reached.
    stored_left: usize,
    reached_by_stored: HashSet<Feature>,
    /// What has caused a group to be split. If no input reaches it alone, it is not looked for again.
    looked_for: HashSet<Feature>,
    /// The same for batches. It is kept apart, since their groups must still be split for it.
    looked_for_in_batches: HashSet<Feature>,
    /// A hash of each input so far.
    tried: HashSet<u64>,
    /// How many inputs may share a case.
    inputs_max: usize,
}

impl<S: Step> Guide<S> {
    pub fn new(knowledge: &Arc<Knowledge>, inputs: &impl Inputs<Step = S>) -> Self {
        let stored = stored::load(knowledge, inputs);
        let stored_left = stored.len();
        let mut queue = VecDeque::new();
        queue.extend(stored.into_iter().map(|input| vec![Candidate { input, role: Role::Stored }]));
        // These reach the most for their time, and so each is worth a group of its own.
        let mut sweeps = Sweeps::with_new_fields(inputs);
        let with_new_fields = std::iter::from_fn(|| sweeps.next(inputs)).take(WITH_NEW_FIELDS_MAX);
        queue.extend(with_new_fields.map(|input| vec![Candidate { input, role: Role::Guided }]));
        Self {
            knowledge: Arc::clone(knowledge),
            corpus: Corpus::new(inputs, knowledge.dictionary(inputs), &knowledge.coverage),
            stored_left,
            queue,
            from_batches: VecDeque::new(),
            drawn: 0,
            postponed: VecDeque::new(),
            reached_by_stored: HashSet::new(),
            looked_for: HashSet::new(),
            looked_for_in_batches: HashSet::new(),
            tried: HashSet::new(),
            inputs_max: 2 * GROUP_INPUTS_MAX,
        }
    }

    /// Whether some of the stored corpus has yet to be run.
    pub fn is_catching_up(&self) -> bool {
        self.stored_left > 0
    }

    /// The next guided case, unless there is nothing to try for now.
    pub fn next(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        choices: &mut Choices,
    ) -> Option<Round<S>> {
        let mut round = SharedRound::new(self.inputs_max);
        let mut later = Vec::new();
        while !round.is_full() {
            if self.drawn >= GROUP_INPUTS_MAX * (BATCH_PERIOD - 1) {
                self.queue_from_batches();
            }
            let is_queued = !self.queue.is_empty();
            let next = self.queue.pop_front().or_else(|| Some(vec![self.draw(inputs, choices)?]));
            let Some(mut group) = next else {
                if self.queue_from_batches() {
                    continue;
                }
                break;
            };
            if group[0].role == Role::Stored && self.has_tried(&group[0].input) {
                self.stored_left -= 1;
            } else if !is_shareable(inputs, &group[0].input) {
                if round.groups.is_empty() {
                    return Some(Round::Alone(group.remove(0)));
                }
                later.push(group);
                if !is_queued {
                    break;
                }
            } else if is_queued {
                round.groups.push(group);
            } else {
                round.add(group.remove(0));
            }
        }
        self.queue.extend(later);
        (!round.groups.is_empty()).then_some(Round::Shared(round))
    }

    /// Says whether there was a part of a batch to queue.
    fn queue_from_batches(&mut self) -> bool {
        let Some(group) = self.from_batches.pop_front() else { return false };
        self.queue.push_back(group);
        self.drawn = 0;
        true
    }

    fn draw(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        choices: &mut Choices,
    ) -> Option<Candidate<S>> {
        self.drawn += 1;
        if !self.postponed.is_empty() && choices.one_in(POSTPONED_PERIOD as usize) {
            return self.postponed.pop_front();
        }
        for _ in 0..DRAWS_MAX {
            let Some(candidate) = self.corpus.draw(inputs, choices) else { continue };
            if candidate.role != Role::Guided {
                return Some(candidate);
            }
            if !self.remember(&candidate.input) {
                continue;
            }
            let has_room = self.postponed.len() < POSTPONED_MAX;
            if !has_room || !should_wait(&self.knowledge, inputs, &candidate.input) {
                return Some(candidate);
            }
            self.postponed.push_back(candidate);
        }
        self.postponed.pop_front()
    }

    /// Says whether `input` is new.
    fn remember(&mut self, input: &[S]) -> bool {
        if self.tried.len() == TRIED_MAX {
            self.tried.clear();
        }
        self.tried.insert(hash_of_input(input))
    }

    fn has_tried(&self, input: &[S]) -> bool {
        self.tried.contains(&hash_of_input(input))
    }

    /// Takes in what a case of `step_count` steps reached.
    pub fn learn(
        &mut self,
        inputs: &impl Inputs<Step = S>,
        round: Round<S>,
        step_count: usize,
        reached: &[Reached],
    ) {
        match round {
            Round::Alone(candidate) => self.credit(inputs, candidate, &Reached::joined(reached)),
            Round::Shared(round) => {
                let (before, groups) = round.credit(step_count, reached);
                self.pass_over(&before);
                let mut is_spoilt = false;
                for (mut group, reached) in groups {
                    // A program that has crashed tends to do so again, whatever comes next.
                    if is_spoilt {
                        self.queue.push_back(group);
                        continue;
                    }
                    is_spoilt = reached.has_failed;
                    if group.len() == 1 {
                        self.credit(inputs, group.remove(0), &reached);
                    } else if self.is_worth_splitting(&reached) || is_spoilt {
                        group.into_iter().rev().for_each(|it| self.queue.push_front(vec![it]));
                    }
                }
            }
        }
        if !self.is_catching_up() {
            self.save(false);
        }
    }

    /// Keeps shared cases short, since what one reaches is of use only once it has ended.
    pub fn pace(&mut self, round: &Round<S>, took: Duration) {
        if let Round::Shared(round) = round
            && round.is_full()
        {
            let fitting = round.input_count() as f64 * SHARED_TIME.div_duration_f64(took);
            self.inputs_max = (fitting as usize).clamp(GROUP_INPUTS_MAX, INPUTS_MAX);
        }
    }

    /// Takes in what a batch of the target's own reached. Which input did so is found out later.
    pub fn learn_from_batch(&mut self, batch: Vec<S>, reached: &Reached) {
        let mut untried = Vec::new();
        if self.is_batch_worth_splitting(reached) {
            untried.extend(batch.into_iter().map(|step| vec![step]));
            untried.retain(|input| self.remember(input));
        }
        for inputs in untried.chunks(GROUP_INPUTS_MAX) {
            let candidate = |input: &Vec<S>| Candidate { input: input.clone(), role: Role::Listed };
            self.from_batches.push_back(inputs.iter().map(candidate).collect());
        }
    }

    /// Takes in what no input is the cause of, such as a start.
    pub fn pass_over(&mut self, reached: &Reached) {
        self.knowledge.claim(&reached.features);
        self.corpus.hear(&reached.new_messages);
    }

    fn is_worth_splitting(&mut self, reached: &Reached) -> bool {
        self.corpus.hear(&reached.new_messages);
        let known = self.looked_for.len();
        self.looked_for.extend(self.knowledge.unclaimed(&reached.features));
        self.looked_for.len() > known
    }

    fn is_batch_worth_splitting(&mut self, reached: &Reached) -> bool {
        self.corpus.hear(&reached.new_messages);
        let mut new = self.knowledge.unclaimed(&reached.features);
        new.retain(|feature| !self.looked_for.contains(feature));
        let known = self.looked_for_in_batches.len();
        self.looked_for_in_batches.extend(new);
        self.looked_for_in_batches.len() > known
    }

    fn credit(&mut self, inputs: &impl Inputs<Step = S>, candidate: Candidate<S>, got: &Reached) {
        let terms = self.corpus.hear(&got.new_messages);
        let features = if got.has_failed { &[][..] } else { &got.features };
        match candidate.role {
            Role::Reduction { entry, version } => {
                if self.corpus.reduced(entry, version, &candidate.input, features) {
                    // An entry has this input now, and stands for all that it reaches.
                    self.knowledge.claim(features);
                }
            }
            Role::Stored => {
                self.stored_left -= 1;
                self.reached_by_stored.extend(features);
            }
            Role::Listed => drop(self.remember(&candidate.input)),
            Role::Guided => {}
        }
        let is_wanted = !self.knowledge.unclaimed(features).is_empty();
        // What only an input that cannot be varied has reached is left for one that can.
        if is_wanted && inputs.can_vary(&candidate.input) {
            let new = self.knowledge.claim(features);
            tracing::info!("that joins the corpus, with {} new blocks or behaviours", new.len());
            self.corpus.add(inputs, candidate, new, terms);
            if self.corpus.is_full() {
                self.knowledge.notes.note("the corpus is full, so no later input joins it");
            }
        }
    }

    /// Saves the entries that are minimised, or at the end all, unless the stored ones do as much.
    pub fn save(&mut self, is_end: bool) {
        if self.knowledge.folder.is_none() {
            return;
        }
        for entry in &mut self.corpus.entries {
            if !entry.is_saved && (is_end || entry.is_minimised()) {
                entry.is_saved = true;
                if !entry.features.iter().all(|it| self.reached_by_stored.contains(it)) {
                    stored::save(&self.knowledge, &entry.input);
                }
            }
        }
    }

    pub fn entry_count(&self) -> u64 {
        self.corpus.entries.len() as u64
    }
}

/// Whether `input` has one mutated object, of a sort that is nearly always refused.
pub(crate) fn should_wait<I: Inputs>(knowledge: &Knowledge, inputs: &I, input: &[I::Step]) -> bool {
    let documents = input.iter().filter_map(|step| Some((step, inputs.document(step)?.mutant)));
    let mutated = Vec::from_iter(documents.filter(|(_, mutant)| !mutant.edits.is_empty()));
    let [(step, mutant)] = &mutated[..] else { return false };
    knowledge.refusals.should_wait(&inputs.operation(step), mutant)
}
