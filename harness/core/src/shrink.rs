//! Shrinking a case: its steps, their values and its schedule.

use crate::{Case, Schedule, Step, Trouble, Turn, minimize};

/// Removing a step can spoil a schedule, so the shortest cases are also tried under fresh ones.
const RESCHEDULE_STEPS_MAX: usize = 12;
const RESCHEDULES_MAX: u64 = 24;

/// Runs a candidate. If that fails in the same way, it gives the schedule that was really taken.
type Test<'a, S> = dyn FnMut(&Case<S>) -> Result<Option<Schedule>, Trouble> + 'a;

pub(crate) struct Shrinker<'a, S> {
    test: Box<Test<'a, S>>,
    trouble: Option<Trouble>,
}

impl<'a, S: Step> Shrinker<'a, S> {
    pub fn new(test: impl FnMut(&Case<S>) -> Result<Option<Schedule>, Trouble> + 'a) -> Self {
        Self { test: Box::new(test), trouble: None }
    }

    /// `case` must fail, and hold the schedule that it really took.
    pub fn shrink(mut self, mut case: Case<S>) -> Result<Case<S>, Trouble> {
        loop {
            let before = size(&case);
            self.shrink_steps(&mut case);
            self.reschedule(&mut case);
            self.shrink_turns(&mut case);
            if size(&case) >= before {
                return self.trouble.map_or(Ok(case), Err);
            }
        }
    }

    fn fails(&mut self, steps: &[S], schedule: &Schedule) -> Option<Schedule> {
        if self.trouble.is_some() {
            return None;
        }
        let case = Case { steps: steps.to_vec(), schedule: schedule.clone() };
        (self.test)(&case).unwrap_or_else(|trouble| {
            self.trouble = Some(trouble);
            None
        })
    }

    fn shrink_steps(&mut self, case: &mut Case<S>) {
        let Case { steps, schedule } = case;
        *steps = minimize(std::mem::take(steps), Step::simpler, |candidate| {
            self.fails(candidate, schedule).map(|taken| *schedule = taken).is_some()
        });
    }

    /// Tries ever longer beginnings of a short case under fresh schedules, until one fails.
    fn reschedule(&mut self, case: &mut Case<S>) {
        if case.schedule == Schedule::default() || case.steps.len() > RESCHEDULE_STEPS_MAX {
            return;
        }
        for length in 1..case.steps.len() {
            let steps = &case.steps[..length];
            let found =
                (0..RESCHEDULES_MAX).find_map(|seed| self.fails(steps, &Schedule::seeded(seed)));
            if let Some(schedule) = found {
                case.steps.truncate(length);
                case.schedule = schedule;
                return;
            }
        }
    }

    fn shrink_turns(&mut self, case: &mut Case<S>) {
        let Case { steps, schedule } = case;
        let seed = schedule.seed;
        let mut fails =
            |turns: &[Turn]| self.fails(steps, &Schedule { turns: turns.to_vec(), seed }).is_some();
        let mut turns = minimize(std::mem::take(&mut schedule.turns), |_| Vec::new(), &mut fails);
        // Removing a turn runs its moves later. This runs them sooner.
        for later in (1..turns.len()).rev() {
            if let Some(joined) = join_with_earlier(&turns, later).filter(|joined| fails(joined)) {
                turns = joined;
            }
        }
        schedule.turns = turns;
    }
}

fn join_with_earlier(turns: &[Turn], later: usize) -> Option<Vec<Turn>> {
    let turn = turns.get(later)?;
    let earlier = turns[..later]
        .iter()
        .rposition(|other| other.thread == turn.thread && other.at_ms == turn.at_ms)?;
    let mut joined = turns.to_vec();
    joined[earlier] = joined.remove(later);
    Some(joined)
}

fn size<S>(case: &Case<S>) -> (usize, usize) {
    (case.steps.len(), case.schedule.turns.len())
}
