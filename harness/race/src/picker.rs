//! Which thread makes the next move, as a schedule says.

use crate::thread_state::{MAIN, State, Thread};
use crashloop_core::{Choices, Schedule, Turn};
use std::collections::VecDeque;
use std::time::Duration;

/// A burst is at most two to the power of this many moves.
const BURST_SCALE_MAX: usize = 11;
/// The bursts of one schedule span this many powers of two.
const BURST_SCALES: usize = 4;

pub(crate) struct Picker {
    /// The thread that was picked last.
    pub picked: usize,
    /// The turns really taken.
    pub taken: Vec<Turn>,
    planned: VecDeque<Turn>,
    choices: Option<Choices>,
    scale_max: usize,
    burst_left: usize,
    at_ms: u64,
    /// Each thread's moves at this instant.
    moves: Vec<u32>,
}

impl Picker {
    pub fn new(schedule: &Schedule) -> Self {
        let mut choices = schedule.seed.map(Choices::from_seed);
        // Some races need a long run without a switch, and some need several switches close together.
        let draw =
            |it: &mut Choices| it.below(BURST_SCALE_MAX - 1).min(it.below(BURST_SCALE_MAX - 1));
        let scale_max = 2 + choices.as_mut().map_or(0, draw);
        Self {
            picked: MAIN,
            taken: Vec::new(),
            planned: schedule.turns.iter().cloned().collect(),
            choices,
            scale_max,
            burst_left: 0,
            at_ms: 0,
            moves: Vec::new(),
        }
    }

    pub fn pick(&mut self, threads: &[Thread], now: Duration, ended: bool) -> usize {
        let runnable = |thread: &usize| threads[*thread].state == State::Runnable;
        if ended {
            let others = (1..=threads.len()).map(|step| (self.picked + step) % threads.len());
            self.picked = others.into_iter().find(runnable).unwrap_or(self.picked);
            return self.picked;
        }
        let at_ms = now.as_millis() as u64;
        let same_instant = std::mem::replace(&mut self.at_ms, at_ms) == at_ms;
        if !same_instant {
            self.moves.clear();
        }
        self.moves.resize(threads.len(), 0);
        let before = self.picked;
        self.picked = self.next_planned(threads).unwrap_or_else(|| {
            self.burst_left = self.burst_left.saturating_sub(1);
            if same_instant && runnable(&before) && (self.burst_left > 0 || self.choices.is_none())
            {
                return before;
            }
            let mut candidates: Vec<usize> = (0..threads.len()).filter(runnable).collect();
            let Some(choices) = &mut self.choices else { return candidates[0] };
            if same_instant && candidates.len() > 1 {
                candidates.retain(|thread| *thread != before);
            }
            let scale = self.scale_max.saturating_sub(choices.below(BURST_SCALES));
            self.burst_left = 1 + choices.below(1 << scale);
            candidates[choices.below(candidates.len())]
        });
        self.moves[self.picked] += 1;
        let until = self.moves[self.picked];
        match self.taken.last_mut() {
            Some(turn) if same_instant && self.picked == before => turn.until = until,
            _ => self.taken.push(Turn { at_ms, thread: threads[self.picked].name.clone(), until }),
        }
        self.picked
    }

    /// A turn that cannot be taken is dropped, so that any subset of a schedule is a schedule.
    fn next_planned(&mut self, threads: &[Thread]) -> Option<usize> {
        while let Some(turn) = self.planned.front().filter(|turn| turn.at_ms <= self.at_ms) {
            let is_named = |thread: &usize| threads[*thread].name == turn.thread;
            let named = std::iter::once(self.picked).chain(0..threads.len()).find(is_named);
            let able = named.filter(|&thread| {
                threads[thread].state == State::Runnable && self.moves[thread] < turn.until
            });
            if able.is_some() && turn.at_ms == self.at_ms {
                return able;
            }
            self.planned.pop_front();
        }
        None
    }
}
