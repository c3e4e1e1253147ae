//! One case while it runs: turning the tap, waiting, and sending.

use super::answer::Answer;
use super::form::topic_for;
use super::{Agent, Input, News, counts};
use crate::tap::{Pace, matches};
use crate::{Duty, Fact, Message};
use crashloop_core::{History, Judgement, Trouble, Violation, text};
use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

const TURN_MAX: Duration = Duration::from_millis(2);
const LOOK_EVERY: Duration = Duration::from_millis(10);
const HEARD_MAX: usize = 256;

/// Why a case does not go on.
pub(super) enum Halt {
    /// It has failed, or can tell no more. The process is not used again.
    Over,
    /// The process ended, perhaps of a reset in an earlier case, so the case needs a fresh one.
    Again,
    Trouble(Trouble),
}

impl From<io::Error> for Halt {
    fn from(cause: io::Error) -> Self {
        Self::Trouble(Trouble::new("run the broker", cause))
    }
}

pub(super) type Flow<T = ()> = Result<T, Halt>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waited {
    Met,
    TimedOut,
    /// The process ended, and not by a crash.
    Ended,
}

pub(super) struct Trial<'a> {
    pub agent: &'a mut Agent,
    pub history: &'a mut History<Fact>,
    pub began: Instant,
    /// Whether this case started the process.
    pub is_fresh: bool,
    pub resets: u32,
    pub resets_survived: u32,
    pub missed: Option<Duty>,
    /// Violations whose cause had not been seen before.
    pub firsts: Vec<(&'static str, Violation)>,
    pub dropped_before: u64,
    /// Whether this case has reset a connection or slowed the acknowledgements.
    pub is_faulted: bool,
    /// Whether it has made an upstream fail.
    pub is_upstream_down: bool,
    /// What the agent publishes, while someone wants to know.
    pub heard: Option<Vec<(Answer, Message)>>,
    /// When it last answered or acknowledged.
    pub active: Instant,
    looked: Instant,
}

impl<'a> Trial<'a> {
    pub fn new(agent: &'a mut Agent, history: &'a mut History<Fact>) -> Self {
        let now = Instant::now();
        Self {
            dropped_before: agent.tap.dropped(),
            agent,
            history,
            resets_survived: 0,
            missed: None,
            firsts: Vec::new(),
            began: now,
            is_fresh: false,
            resets: 0,
            is_faulted: false,
            is_upstream_down: false,
            heard: None,
            active: now,
            looked: now,
        }
    }

    pub fn note(&mut self, lane: &str, note: impl Display) {
        self.history.note(self.began.elapsed(), lane, note);
    }

    pub fn record(&mut self, fact: Fact) {
        self.history.fact(self.began.elapsed(), fact.lane(), fact);
    }

    /// Keeps the run from passing, and ends the case.
    pub fn give_up<T>(&mut self, reason: String) -> Flow<T> {
        self.history.doubt(reason);
        self.agent.is_hopeless.set(true);
        Err(Halt::Over)
    }

    /// Runs the broker until `is_met`, or the process ends, or `time_max` has passed.
    pub fn wait(&mut self, time_max: Duration, is_met: impl Fn(&Self) -> bool) -> Flow<Waited> {
        let (started, mut spare_turns) = (Instant::now(), 2);
        loop {
            if is_met(self) {
                return Ok(Waited::Met);
            }
            if self.agent.life.has_ended {
                return Ok(Waited::Ended);
            }
            // If it was we who were held up, the agent's packets are waiting to be read.
            if started.elapsed() >= time_max {
                if spare_turns == 0 {
                    return Ok(Waited::TimedOut);
                }
                spare_turns -= 1;
            }
            self.turn(TURN_MAX.min(time_max.saturating_sub(started.elapsed())))?;
            if self.looked.elapsed() >= LOOK_EVERY {
                self.look()?;
            }
        }
    }

    /// Says whether anything happened.
    pub fn turn(&mut self, wait_max: Duration) -> Flow<bool> {
        let facts = self.agent.tap.turn(wait_max)?;
        if facts.is_empty() {
            return Ok(false);
        }
        self.agent.measure(&facts);
        let (now, at) = (Instant::now(), self.began.elapsed());
        for fact in facts {
            self.follow(&fact, now);
            self.history.fact(at, fact.lane(), fact);
        }
        self.halt_if_newly_violated().map(|()| true)
    }

    /// Sees to the process, and to Ctrl-C.
    pub fn look(&mut self) -> Flow {
        if self.agent.is_interrupted() {
            return Err(Halt::Over);
        }
        let watched = self.watch_process();
        self.looked = Instant::now();
        self.halt_if_newly_violated().and(watched)
    }

    fn follow(&mut self, fact: &Fact, now: Instant) {
        let Agent { life, profile, tap, memory, .. } = &mut *self.agent;
        match fact {
            Fact::Connected { .. } => {
                life.first_connected.get_or_insert(now);
                life.connects += 1;
                life.reset_unanswered = None;
            }
            Fact::Published { message, event, .. } => {
                life.published += 1;
                life.last_published = Some(now);
                if let Some(heard) = self.heard.as_mut().filter(|heard| heard.len() < HEARD_MAX) {
                    let unprompted = profile.get().map(|profile| &profile.unprompted);
                    if unprompted.is_none_or(|it| !it.contains(&text::normalise(&message.topic))) {
                        heard.push((Answer::of(message, event.as_ref().ok()), message.clone()));
                        self.active = now;
                    }
                }
            }
            Fact::Packet { from_agent: true, name: "PUBACK" | "PUBREC", .. } => self.active = now,
            Fact::Packet { from_agent: true, name: "UNSUBSCRIBE", .. } => {
                life.subscriptions_owed = life.subscriptions_owed.min(tap.subscriptions().count());
            }
            Fact::Reset { .. } => {
                memory.borrow_mut().inputs.reset();
                (life.reset_unanswered, life.was_reset) = (Some(now), true);
                (self.resets, self.is_faulted) = (self.resets + 1, true);
                self.history.tag("connection reset");
            }
            _ => {}
        }
    }

    /// A cause that is known does not end a case: it may be in every one, and hide the others.
    fn halt_if_newly_violated(&mut self) -> Flow {
        let mut flow = Ok(());
        for (check, judgement) in self.history.judgements() {
            let Judgement::Violated(violations) = judgement else { continue };
            self.agent.life.is_spoilt = true;
            for violation in violations.iter().filter(|violation| !violation.tentative) {
                if self.agent.seen.borrow_mut().insert((check.name, violation.signature.clone())) {
                    (self.agent.listener)(News::Violated { check: check.name, violation });
                    self.firsts.push((check.name, violation.clone()));
                    flow = Err(Halt::Over);
                }
            }
        }
        flow
    }

    pub fn set_pace(&mut self, pace: Pace) {
        self.is_faulted |= pace != Pace::PROMPT;
        self.agent.tap.pace = pace;
    }

    /// Publishes `copies` of one message, and gives the last one's ticket.
    pub fn publish(&mut self, input: &Input, copies: u16) -> Flow<u64> {
        self.agent.life.sent += 1;
        let mut message = input.numbered(self.agent.life.sent);
        message.topic = self.topic_now(&input.topic).unwrap_or(message.topic);
        if !self.agent.setup.upstreams.is_empty()
            && let Ok(text) = str::from_utf8(&message.payload)
        {
            let mut text = text.into();
            self.agent.upstreams.fill(&mut text);
            message.payload = text.as_str().unwrap_or_default().to_owned().into();
        }
        let mut ticket = 0;
        for _ in 0..copies {
            self.agent.memory.borrow_mut().inputs.sent(&message, input.change.is_some());
            ticket = self.agent.tap.publish(&message)?;
        }
        self.agent.recorder.count(counts::SENT, copies.into());
        Ok(ticket)
    }

    /// `topic`, if it reaches the agent. One that we made up follows a filter that differs from one
    /// process to the next, as with a random client identifier in it.
    pub fn topic_now(&self, topic: &str) -> Option<String> {
        let filters = || self.agent.tap.subscriptions().map(|it| &it.filter);
        if filters().any(|filter| matches(topic, filter)) {
            return Some(topic.to_owned());
        }
        let shared =
            |it: &&String| it.bytes().zip(topic.bytes()).take_while(|(a, b)| a == b).count();
        let nearest = filters().max_by_key(shared).filter(|_| self.agent.setup.samples.is_empty());
        nearest.map(|filter| topic_for(filter, topic))
    }
}
