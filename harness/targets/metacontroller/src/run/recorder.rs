//! Writing a case's history, with a timeline that a reader can follow.

use crate::fact::Fact;
use crate::write::Write;
use crashloop_apiserver::InvariantResult;
use crashloop_core::{Event, Happening, History};
use crashloop_program::{Clock, ProgramEvent};
use std::fmt::Display;
use std::time::Instant;

/// A timeline names this many of the things that the cluster does at once.
const NEWS_SHOWN_MAX: usize = 3;
/// The same for the writes of one sync.
const WRITES_SHOWN_MAX: usize = 6;

pub(super) struct Recorder<'a> {
    pub history: &'a mut History<Fact>,
    /// Whether the syncs only repeat themselves. The timeline then leaves them out.
    pub is_repeating: bool,
    /// Whether the syncs only serve a comparison. The timeline leaves these out too.
    pub is_aside: bool,
    clock: Clock,
    began: Instant,
}

impl<'a> Recorder<'a> {
    pub fn new(history: &'a mut History<Fact>, clock: Clock) -> Self {
        Self { history, is_repeating: false, is_aside: false, began: clock.now(), clock }
    }

    pub fn fact(&mut self, lane: &str, fact: Fact) {
        let is_shown = match fact {
            Fact::Stepped | Fact::Synced(_) | Fact::Progressed => false,
            Fact::Settled => !self.is_aside,
            Fact::Accepted(_) | Fact::Wrote(_) => self.is_telling(),
            _ => true,
        };
        self.record(lane, fact, is_shown);
    }

    pub fn writes(&mut self, writes: &[Write]) {
        for (index, write) in writes.iter().enumerate() {
            let is_shown = index < WRITES_SHOWN_MAX && self.is_telling();
            self.record("cluster", Fact::Wrote(write.clone()), is_shown);
        }
    }

    pub fn note(&mut self, lane: &str, note: impl Display) {
        if self.is_telling() {
            self.history.note(self.clock.since(self.began), lane, note);
        }
    }

    /// Notes what the cluster did, and says whether it did anything.
    pub fn news(&mut self, mut news: Vec<String>) -> bool {
        if news.is_empty() {
            return false;
        }
        if news.len() > NEWS_SHOWN_MAX {
            let more = news.split_off(NEWS_SHOWN_MAX).len();
            news.push(format!("and {more} more"));
        }
        self.note("cluster", news.join(", "));
        true
    }

    pub fn program_events(&mut self, lane: &str, events: Vec<ProgramEvent>) {
        for event in events {
            match event {
                ProgramEvent::Crashed(crash) | ProgramEvent::LoggedError(crash) => {
                    self.history.crash(self.clock.since(self.began), lane, crash);
                }
                ProgramEvent::Excused(crash) => {
                    self.note(lane, format_args!("logs a request that really failed: {crash}"));
                }
                // An exit of a server always comes with a crash.
                ProgramEvent::Exited(_) => {}
            }
        }
    }

    pub fn invariants(&mut self, results: Vec<InvariantResult>) {
        for InvariantResult { name, problem } in results {
            self.fact("invariant", Fact::Invariant { name, problem });
        }
    }

    fn is_telling(&self) -> bool {
        !self.is_repeating && !self.is_aside
    }

    fn record(&mut self, lane: &str, fact: Fact, is_shown: bool) {
        let at = self.clock.since(self.began);
        let event = Event { at, lane: lane.to_owned(), what: Happening::Fact(fact) };
        if is_shown {
            self.history.record(event);
        } else {
            self.history.record_quietly(&event);
        }
    }
}
