//! The cases that follow the clean run, in the order of work.

mod batch;
mod faults;

use std::collections::VecDeque;
use std::iter::Peekable;

use crashloop_core::{Case, Choices};
use crashloop_manifest::Mutant;
use crashloop_program::MockFault;
use crashloop_reconcile::{self as trial, Plan, When};

use self::batch::{Batch, Form};
use crate::manifests::redirects;
use crate::step::Step;

/// The likeliest mutations come first, and a small batch is quick to shrink.
const BATCH_MIN: usize = 8;
const BATCH_MAX: usize = 64;
/// Up to so many cases of mutations, and of mock_faults, come before the rest. The others take turns with the
/// faults, or a large schema would leave no time for those.
const OPENING_CASES_MAX: usize = 12;
/// Nor do those take more than one of so many parts of the time each.
const OPENING_PARTS: usize = 6;
const BURSTS: [usize; 2] = [4, 20];
/// So many random cases in a row share a workload, and with it a run with no faults.
const CASES_PER_WORKLOAD: u64 = 8;

/// What a case is there to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Mutations,
    Faults,
    Twists,
    Other,
}

#[derive(Clone, Copy)]
enum Turn {
    Lifecycle,
    /// What a deletion leaves behind, the lifecycle hides by creating the object again.
    Deletion,
    Burst {
        copies: usize,
        is_cold: bool,
    },
    Of(Sort),
}

pub(crate) struct Cases<'a> {
    plan: &'a Plan,
    seed: u64,
    turns: Box<dyn Iterator<Item = Turn>>,
    mutants: Peekable<Box<dyn Iterator<Item = Mutant> + 'a>>,
    batch_size: usize,
    batches: VecDeque<Batch>,
    faults: VecDeque<Vec<trial::Step>>,
    /// Each with how many steps of the lifecycle lead to the call that it changes.
    mock_faults: VecDeque<(MockFault, usize)>,
    random: u64,
    last_batch: Option<Batch>,
    halves: VecDeque<Batch>,
}

impl<'a> Cases<'a> {
    /// `affordable` is about how many cases the budget has time for.
    pub fn new(
        plan: &'a Plan,
        mock_faults: &[(MockFault, usize)],
        starts: u32,
        seed: u64,
        affordable: usize,
    ) -> Self {
        let opening_cases = (affordable / OPENING_PARTS).clamp(1, OPENING_CASES_MAX);
        let [mutations, faults, mock_fault] =
            [Sort::Mutations, Sort::Faults, Sort::Twists].map(Turn::Of);
        let opening = [mutations, mock_fault].into_iter().cycle().take(2 * opening_cases);
        let warm = BURSTS.map(|copies| Turn::Burst { copies, is_cold: false });
        let cold = BURSTS.map(|copies| Turn::Burst { copies, is_cold: true });
        let bursts = warm.into_iter().chain(cold.into_iter().cycle().take(starts as usize));
        let rest = [faults, faults, faults, mock_fault, faults, faults, faults, mutations]
            .into_iter()
            .cycle();
        let mutants: Box<dyn Iterator<Item = _>> =
            Box::new(plan.mutants().filter(|it| !redirects(it)));
        Self {
            plan,
            seed,
            turns: Box::new(
                [Turn::Lifecycle, Turn::Deletion]
                    .into_iter()
                    .chain(opening)
                    .chain(bursts)
                    .chain(rest),
            ),
            mutants: mutants.peekable(),
            batch_size: BATCH_MIN,
            batches: VecDeque::new(),
            faults: faults::in_order(plan, seed),
            mock_faults: mock_faults.iter().cloned().collect(),
            random: 0,
            last_batch: None,
            halves: VecDeque::new(),
        }
    }

    /// The sorts of which cases are left.
    pub fn unfinished(&mut self) -> Vec<&'static str> {
        let sorts = [
            ("single mutations", !self.batches.is_empty() || self.mutants.peek().is_some()),
            ("single faults", !self.faults.is_empty()),
            ("upstream replies", !self.mock_faults.is_empty()),
        ];
        sorts.into_iter().filter_map(|(sort, is_left)| is_left.then_some(sort)).collect()
    }

    pub fn next(&mut self) -> (Sort, Case<Step>) {
        self.last_batch = None;
        while let Some(turn) = self.turns.next() {
            match (turn, self.take(turn)) {
                (Turn::Of(sort), Some(case)) => return (sort, case),
                (_, Some(case)) => return (Sort::Other, case),
                (Turn::Of(Sort::Faults), None) if self.unfinished().is_empty() => break,
                _ => {}
            }
        }
        (Sort::Other, self.random())
    }

    /// Says that the last case failed.
    pub fn narrow(&mut self) {
        self.halves.extend(self.last_batch.take().iter().flat_map(Batch::halves));
    }

    /// A part of a batch that failed.
    pub fn next_half(&mut self) -> Option<(Sort, Case<Step>)> {
        let half = self.halves.pop_front()?;
        Some((Sort::Other, Step::case(self.last_batch.insert(half).steps(self.plan))))
    }

    fn take(&mut self, turn: Turn) -> Option<Case<Step>> {
        Some(Step::case(match turn {
            Turn::Lifecycle | Turn::Of(Sort::Other) => self.plan.lifecycle().steps,
            Turn::Deletion => self.plan.deletion().steps,
            Turn::Burst { copies, is_cold: false } => self.plan.burst(copies),
            Turn::Burst { copies, .. } => {
                self.plan.burst(copies).into_iter().map(|it| it.at(When::AtOnce)).collect()
            }
            Turn::Of(Sort::Faults) => self.faults.pop_front()?,
            Turn::Of(Sort::Mutations) => {
                let batch = self.next_batch()?;
                self.last_batch.insert(batch).steps(self.plan)
            }
            Turn::Of(Sort::Twists) => {
                let (mock_fault, length) = self.mock_faults.pop_front()?;
                let length = length.max(self.plan.clean().steps.len());
                let mut case = Step::case(self.plan.lifecycle().steps.into_iter().take(length));
                case.steps.insert(0, Step::Upstream(mock_fault.into()));
                return Some(case);
            }
        }))
    }

    fn next_batch(&mut self) -> Option<Batch> {
        if self.batches.is_empty() && self.mutants.peek().is_some() {
            let mutants: Vec<_> = self.mutants.by_ref().take(self.batch_size).collect();
            self.batch_size = BATCH_MAX.min(self.batch_size * 3);
            let forms = [Form::Early, Form::Late, Form::Edited];
            self.batches.extend(forms.map(|form| Batch { mutants: mutants.clone(), form }));
        }
        self.batches.pop_front()
    }

    fn random(&mut self) -> Case<Step> {
        let mut workload = Choices::for_case(!self.seed, self.random / CASES_PER_WORKLOAD);
        let case = self.plan.random(&mut workload, &mut Choices::for_case(self.seed, self.random));
        self.random += 1;
        let is_safe = |step: &trial::Step| !matches!(step, trial::Step::Apply { object, .. } if redirects(object));
        Step::case(case.steps.into_iter().filter(is_safe))
    }
}
