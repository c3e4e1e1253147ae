//! The order of the cases that can be listed: first one of each kind, then the stages in turn.

use crate::{Planned, StageTally};
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// The stages of a search, each a list of cases. Lists may be long, and are read only when needed.
pub struct Agenda<'a, S> {
    stages: Vec<Stage<'a, S>>,
    first_round: u64,
    /// How many cases have been drawn.
    position: u64,
    /// The stages that are next, by index.
    turns: VecDeque<usize>,
    /// Whether the stages get their shares in the first round too, instead of one case a turn.
    has_shares_from_the_start: bool,
}

struct Stage<'a, S> {
    name: &'static str,
    first_round: VecDeque<Planned<S>>,
    rest: Option<Box<dyn Iterator<Item = Planned<S>> + 'a>>,
    share: usize,
    items_drawn: u64,
}

impl<S> Default for Agenda<'_, S> {
    fn default() -> Self {
        Self {
            stages: Vec::new(),
            first_round: 0,
            position: 0,
            turns: VecDeque::new(),
            has_shares_from_the_start: false,
        }
    }
}

impl<'a, S: 'a> Agenda<'a, S> {
    /// For a subject so slow that the order within the first round matters.
    pub fn with_shares_from_the_start() -> Self {
        Self { has_shares_from_the_start: true, ..Self::default() }
    }

    /// Adds a stage. `first_round` holds one case of each of its kinds. After all first rounds, it
    /// gets `share` cases of `rest` in each turn.
    pub fn add(
        &mut self,
        name: &'static str,
        first_round: impl IntoIterator<Item = impl Into<Planned<S>>>,
        rest: impl IntoIterator<Item = impl Into<Planned<S>>, IntoIter: 'a> + 'a,
        share: usize,
    ) {
        let first_round: VecDeque<_> = first_round.into_iter().map(Into::into).collect();
        self.first_round += first_round.len() as u64;
        let rest = Box::new(rest.into_iter().map(|case| case.into()));
        self.stages.push(Stage { name, first_round, rest: Some(rest), share, items_drawn: 0 });
    }

    /// How many cases the first round has.
    pub fn first_round(&self) -> u64 {
        self.first_round
    }

    /// The case at `position`, which must be beyond any asked for before. `None` past the end.
    pub fn case(&mut self, position: u64) -> Option<Planned<S>> {
        while self.position < position {
            self.draw()?;
        }
        self.draw()
    }

    /// The size of each stage. This uses up the agenda. A list that takes more than its part of
    /// `time_max` to count has at least the size given.
    pub fn sizes(&mut self, time_max: Duration) -> Vec<StageTally> {
        let time_each = time_max / self.stages.len().max(1) as u32;
        let mut sizes = Vec::new();
        for stage in &mut self.stages {
            let began = Instant::now();
            while stage.draw(true).is_some() {}
            while stage.draw(false).is_some() && began.elapsed() < time_each {}
            let mut size = StageTally::of(stage.name, stage.items_drawn);
            size.has_more = stage.rest.is_some();
            sizes.push(size);
        }
        sizes
    }

    fn draw(&mut self) -> Option<Planned<S>> {
        let is_first_round = self.position < self.first_round;
        if self.position == self.first_round {
            self.turns.clear();
        }
        while is_first_round || self.stages.iter().any(|stage| stage.rest.is_some()) {
            if self.turns.is_empty() {
                for (index, stage) in self.stages.iter().enumerate() {
                    let has_its_share = self.has_shares_from_the_start || !is_first_round;
                    let share = if has_its_share { stage.share.max(1) } else { 1 };
                    self.turns.extend(std::iter::repeat_n(index, share));
                }
            }
            let index = self.turns.pop_front()?;
            if let Some(case) = self.stages[index].draw(is_first_round) {
                self.position += 1;
                return Some(case);
            }
        }
        None
    }
}

impl<S> Stage<'_, S> {
    fn draw(&mut self, is_first_round: bool) -> Option<Planned<S>> {
        let case =
            if is_first_round { self.first_round.pop_front() } else { self.rest.as_mut()?.next() };
        match &case {
            Some(case) => self.items_drawn += case.items,
            None if is_first_round => {}
            None => self.rest = None,
        }
        Some(case?.in_stage(self.name))
    }
}

/// Splits `items` into the first of each kind, and the rest. In the rest, too, each kind comes a
/// second time before any comes a third. Otherwise their order stays.
pub fn first_of_each<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    kind: impl Fn(&T) -> K,
) -> (Vec<T>, Vec<T>) {
    let mut counts = BTreeMap::new();
    let mut rounds: Vec<Vec<T>> = Vec::new();
    for item in items {
        let round: &mut usize = counts.entry(kind(&item)).or_default();
        if *round == rounds.len() {
            rounds.push(Vec::new());
        }
        rounds[*round].push(item);
        *round += 1;
    }
    let mut rounds = rounds.into_iter();
    (rounds.next().unwrap_or_default(), rounds.flatten().collect())
}

/// One item of each list, then the next of each, until all have ended.
pub fn in_turn<L: IntoIterator>(lists: Vec<L>) -> impl Iterator<Item = L::Item> {
    let mut lists: VecDeque<_> = lists.into_iter().map(L::into_iter).collect();
    std::iter::from_fn(move || {
        loop {
            let mut list = lists.pop_front()?;
            if let Some(item) = list.next() {
                lists.push_back(list);
                return Some(item);
            }
        }
    })
}
