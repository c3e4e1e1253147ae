//! A target's strategy, with guided cases between its own.

use crate::fixed::{Fixed, Place};
use crate::guidance::Guidance;
use crate::guide::{Guide, should_wait};
use crate::inputs::Inputs;
use crate::reached::{Reached, Reaching};
use crate::refusals::{POSTPONED_MAX, POSTPONED_PERIOD};
use crate::round::{Candidate, Role, Round};
use crashloop_core::{
    Attempt, Choices, Outcome, Planned, Search, StageTally, Strategy, Subject, Trouble, lock,
};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The stage that counts the inputs of guided cases.
const STAGE: &str = "guided inputs";

/// After the first round, guided cases get as much time as the target's own. While the stored
/// corpus is being run, they get so many times as much.
const CATCHING_UP_FACTOR: u32 = 3;
const POSTPONED_AT_ONCE_MAX: usize = 100;

/// One for each job. The target's first round comes first, as without guidance.
pub struct Guided<'a, T: Inputs> {
    /// The target's own strategy.
    pub listed: T,
    guidance: &'a Guidance<T::Step>,
    search: &'a Search,
    mode: Mode<'a, T::Step>,
    /// How many cases the target has been asked for, and how many turns it has had.
    listed_count: u64,
    listed_turns: u64,
    postponed: VecDeque<Planned<T::Step>>,
    last: Option<LastCase<T::Step>>,
    times: Times,
}

enum Mode<'a, S> {
    Off,
    Fixed(Fixed<'a, S>),
    Feedback(&'a Mutex<Guide<S>>),
}

struct LastCase<S> {
    steps: Vec<S>,
    /// `None` for one of the target's own.
    round: Option<Round<S>>,
    is_repeated: bool,
    was_postponed: bool,
}

/// The time of a case includes the work on what it found.
#[derive(Default)]
struct Times {
    listed: Duration,
    guided: Duration,
    /// When the last case after the first round began, and whether it was a guided one.
    running: Option<(Instant, bool)>,
}

impl<'a, T: Inputs> Guided<'a, T> {
    /// `search` is the job's own.
    pub fn new(listed: T, guidance: &'a Guidance<T::Step>, search: &'a Search) -> Self {
        Self {
            listed,
            guidance,
            search,
            mode: Mode::Off,
            listed_count: 0,
            listed_turns: 0,
            postponed: VecDeque::new(),
            last: None,
            times: Times::default(),
        }
    }

    fn plan_round(&mut self, round: Round<T::Step>) -> Planned<T::Step> {
        let (steps, items) = (round.steps(&self.listed), round.input_count() as u64);
        let planned = Planned { items, ..Planned::from(steps.clone()).in_stage(STAGE) };
        let round = Some(round);
        self.last = Some(LastCase { steps, round, is_repeated: false, was_postponed: false });
        planned
    }

    fn plan_listed(&mut self, planned: Planned<T::Step>, was_postponed: bool) -> Planned<T::Step> {
        let (steps, is_repeated) = (planned.case.steps.clone(), planned.is_repeated);
        self.last = Some(LastCase { steps, round: None, is_repeated, was_postponed });
        planned
    }

    fn ask_target<S>(&mut self, subject: &S, index: u64) -> Option<Planned<T::Step>>
    where
        S: Subject<Step = T::Step>,
        T: Strategy<S>,
    {
        self.listed.next(subject, index, &mut Choices::for_case(self.search.seed, index))
    }

    /// The target's next case that is not likely to be refused.
    fn next_listed<S>(&mut self, subject: &S, may_postpone: bool) -> Option<Planned<T::Step>>
    where
        S: Subject<Step = T::Step>,
        T: Strategy<S>,
    {
        self.listed_turns += 1;
        if self.listed_turns.is_multiple_of(POSTPONED_PERIOD)
            && let Some(planned) = self.postponed.pop_front()
        {
            return Some(self.plan_listed(planned, true));
        }
        let room = self.postponed.len() + POSTPONED_AT_ONCE_MAX;
        loop {
            let index = self.search.shard.index + self.listed_count * self.search.shard.count;
            self.listed_count += 1;
            let planned = self.ask_target(subject, index)?;
            let has_room = may_postpone && self.postponed.len() < room.min(POSTPONED_MAX);
            if !has_room
                || !should_wait(&self.guidance.knowledge, &self.listed, &planned.case.steps)
            {
                return Some(self.plan_listed(planned, false));
            }
            self.postponed.push_back(planned);
        }
    }

    fn count_refusals(&self, steps: &[T::Step], reached: &[Reached]) {
        for Reached { step, refusal, .. } in reached {
            if let Some(step) = step.and_then(|at| steps.get(at))
                && let Some(document) = self.listed.document(step)
            {
                let operation = self.listed.operation(step);
                self.guidance.refusals().count(&operation, &document.mutant, refusal.as_ref());
            }
        }
    }
}

impl<S, T> Strategy<S> for Guided<'_, T>
where
    S: Subject + Reaching,
    T: Strategy<S> + Inputs<Step = S::Step>,
{
    fn calibrate(&mut self, subject: &mut S, search: &Search) -> Result<(), Trouble> {
        self.listed.calibrate(subject, search)?;
        if !search.is_guided || self.listed.samples().is_empty() {
            return Ok(());
        }
        let Guidance { knowledge, guide } = self.guidance;
        if search.cases_max.is_none() {
            let new = || Mutex::new(Guide::new(knowledge, &self.listed));
            self.mode = Mode::Feedback(guide.get_or_init(new));
            return Ok(());
        }
        self.mode = Mode::Fixed(Fixed::new(knowledge, &self.listed, search.shard));
        if search.corpus.is_some() || search.coverage.has_counters() {
            search.notes.note(
                "under --cases the seed decides every case, so what one reaches does not guide \
                 the next; with --time it does",
            );
        }
        Ok(())
    }

    fn next(&mut self, subject: &S, index: u64, choices: &mut Choices) -> Option<Planned<S::Step>> {
        if let Some((began, was_guided)) = self.times.running.take() {
            let Times { listed, guided, .. } = &mut self.times;
            *if was_guided { guided } else { listed } += began.elapsed();
        }
        let (began, first_round) = (Instant::now(), self.listed.first_round());
        let listed_index = match &mut self.mode {
            Mode::Off => index,
            Mode::Fixed(fixed) => {
                let budget = self.search.cases_max?.saturating_add(self.listed.extra_cases());
                let extra = index.checked_sub(budget).filter(|it| *it < fixed.extra_cases());
                let place = match extra {
                    Some(number) => Place::Guided(fixed.extra(&self.listed, number, choices)?),
                    None => fixed.place(&self.listed, index, first_round),
                };
                match place {
                    Place::Listed(index) => index,
                    Place::Guided(round) => return Some(self.plan_round(round)),
                }
            }
            Mode::Feedback(_) if index < first_round => return self.next_listed(subject, false),
            Mode::Feedback(guide) => {
                let factor = if lock(guide).is_catching_up() { CATCHING_UP_FACTOR } else { 1 };
                let is_due = self.times.guided <= self.times.listed * factor && subject.can_go_on();
                let round = if is_due { lock(guide).next(&self.listed, choices) } else { None };
                self.times.running = Some((began, round.is_some()));
                if let Some(round) = round {
                    return Some(self.plan_round(round));
                }
                if is_due {
                    // Time in which there was nothing to guide is not made up for later.
                    self.times.guided = self.times.listed * factor + began.elapsed();
                }
                return self.next_listed(subject, true);
            }
        };
        let planned = self.ask_target(subject, listed_index)?;
        Some(self.plan_listed(planned, false))
    }

    fn learn(&mut self, subject: &S, attempt: &Attempt) {
        let Some(LastCase { steps, round, is_repeated, was_postponed }) = self.last.take() else {
            return;
        };
        let reached = subject.reached();
        self.count_refusals(&steps, reached);
        let is_targets = round.is_none() && !was_postponed;
        let batch = if is_targets { self.listed.last_batch() } else { None };
        if is_targets {
            self.listed.learn(subject, attempt);
        } else {
            self.listed.learn_from_other(attempt);
        }
        match (&mut self.mode, round, batch) {
            (Mode::Off, ..) => {}
            (Mode::Fixed(fixed), round, _) => {
                let is_stored = round.is_some_and(|it| it.is_stored());
                fixed.learn(
                    &self.listed,
                    &steps,
                    is_stored || is_repeated,
                    &Reached::joined(reached),
                );
            }
            (Mode::Feedback(guide), Some(round), _) => {
                let mut guide = lock(guide);
                guide.pace(&round, attempt.took);
                guide.learn(&self.listed, round, steps.len(), reached);
            }
            (Mode::Feedback(guide), None, Some(batch)) => {
                lock(guide).learn_from_batch(batch, &Reached::joined(reached));
            }
            (Mode::Feedback(guide), ..) if is_repeated => {
                lock(guide).pass_over(&Reached::joined(reached))
            }
            (Mode::Feedback(guide), ..) => {
                let (count, candidate) =
                    (steps.len(), Candidate { input: steps, role: Role::Listed });
                lock(guide).learn(&self.listed, Round::Alone(candidate), count, reached);
            }
        }
    }

    fn first_round(&self) -> u64 {
        self.listed.first_round()
    }

    fn extra_cases(&self) -> u64 {
        let stored = if let Mode::Fixed(fixed) = &self.mode { fixed.extra_cases() } else { 0 };
        self.listed.extra_cases() + stored
    }

    fn untimed_cases(&self) -> u64 {
        self.listed.untimed_cases()
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        self.listed.stages(time_max)
    }

    fn finish(&mut self, subject: &mut S, outcome: &mut Outcome) {
        self.listed.finish(subject, outcome);
    }
}
