//! The events of one case or one start. A start that is no case has no history to write to, and
//! gets one only if it fails.

use crate::checks;
use crate::fact::Fact;
use crate::review::Review;
use crashloop_core::{Crash, Event, Happening, History, Impact};
use crashloop_program::{Clock, Hang, ProgramEvent};
use std::sync::Arc;
use std::time::Instant;

const FAILING_REVIEWS_MAX: usize = 2;

#[derive(Debug)]
pub(crate) struct CaseLog {
    clock: Clock,
    began: Instant,
    /// Each with whether a timeline shows it.
    events: Vec<(Event<Fact>, bool)>,
    tags: Vec<String>,
    fields: Vec<String>,
    pub doubts: Vec<String>,
}

impl CaseLog {
    pub fn new(clock: &Clock) -> Self {
        Self {
            clock: clock.clone(),
            began: clock.now(),
            events: Vec::new(),
            tags: Vec::new(),
            fields: Vec::new(),
            doubts: Vec::new(),
        }
    }

    pub fn fact(&mut self, fact: Fact) {
        let is_shown = fact.is_in_timeline();
        let source = match fact {
            Fact::Startup(_) => "start",
            Fact::Kubelet(_) | Fact::Rotated { .. } => "kubelet",
            _ => "request",
        };
        self.push(source, Happening::Fact(fact), is_shown);
    }

    /// A fact for the checks, which would only bury the others in a timeline.
    pub fn quiet_fact(&mut self, fact: Fact) {
        self.push("request", Happening::Fact(fact), false);
    }

    /// Records what the program did. A crash that the log holds already is left out.
    pub fn program_events(&mut self, events: Vec<ProgramEvent>) {
        for event in events {
            match event {
                ProgramEvent::Crashed(crash) | ProgramEvent::LoggedError(crash) => {
                    let signature = crash.signature();
                    if self.crashes().all(|known| known.signature() != signature) {
                        self.push("crash", Happening::Crash(crash), true);
                    }
                }
                ProgramEvent::Excused(crash) => {
                    let note = format!("logs a failure that really happened: {}", crash.message);
                    self.push("program", Happening::Note(note), true);
                }
                // A server must not exit, so this has come with a crash.
                ProgramEvent::Exited(_) => {}
            }
        }
    }

    pub fn changed(&mut self, fields: impl Iterator<Item = String>) {
        self.fields.extend(fields);
    }

    pub fn tag(&mut self, tag: impl Into<String>) {
        self.tags.push(tag.into());
    }

    /// The cutoff came while a request to `path` was waiting, so that may have been a hang.
    pub fn unanswered(&mut self, path: &str) {
        self.doubts.push(format!("the run ended while a request to {path} was still unanswered"));
    }

    fn push(&mut self, source: &str, what: Happening<Fact>, is_shown: bool) {
        let event = Event { at: self.clock.since(self.began), lane: source.to_owned(), what };
        self.events.push((event, is_shown));
    }

    /// Its crashes, and the runtime errors that were logged with no stack.
    pub fn crashes(&self) -> impl Iterator<Item = &Crash> {
        self.events.iter().filter_map(|(event, _)| match &event.what {
            Happening::Crash(crash) => Some(crash),
            _ => None,
        })
    }

    /// An error that was logged with no stack does not count.
    pub fn has_crash(&self) -> bool {
        self.crashes().any(|crash| Impact::of(crash) != Some(Impact::LoggedError))
    }

    pub fn has_time_out(&self) -> bool {
        let mut facts = self.events.iter().filter_map(|(event, _)| event.fact());
        facts.any(|fact| matches!(fact, Fact::Failed { error, .. } if error.is_time_out()))
    }

    /// Says where the program was stuck, of each request that timed out. In a burst, any of them
    /// may come first.
    pub fn place_hang(&mut self, place: Hang) {
        for (event, _) in &mut self.events {
            if let Happening::Fact(Fact::Failed { error, hang, .. }) = &mut event.what
                && error.is_time_out()
            {
                *hang = Some(Box::new(place.clone()));
            }
        }
    }

    pub fn has_changed_own_output(&self, path: &str) -> bool {
        self.events.iter().filter_map(|(event, _)| event.fact()).any(|fact| {
            matches!(fact, Fact::SecondPass { review, change: Some(_) } if review.path() == path)
        })
    }

    /// How many requests have been recorded.
    pub fn requests(&self) -> usize {
        let facts = self.events.iter().filter_map(|(event, _)| event.fact());
        facts.filter(|fact| matches!(fact, Fact::Responded { .. } | Fact::Failed { .. })).count()
    }

    /// The first reviews that violated a check, or that a crash followed.
    pub fn failing_reviews(&self) -> Vec<Arc<Review>> {
        let mut failing: Vec<Arc<Review>> = Vec::new();
        let mut last = None;
        for (event, _) in &self.events {
            last = event.fact().and_then(Fact::review).or(last);
            let is_failure = match &event.what {
                Happening::Fact(fact) => checks::is_violated_by(fact),
                Happening::Crash(_) => true,
                Happening::Note(_) => false,
            };
            if let Some(review) = last
                && is_failure
                && !failing.iter().any(|known| Arc::ptr_eq(known, review))
            {
                failing.push(Arc::clone(review));
            }
        }
        failing.truncate(FAILING_REVIEWS_MAX);
        failing
    }

    pub fn write_to(&self, history: &mut History<Fact>) {
        for (event, is_shown) in &self.events {
            if *is_shown {
                history.record(event.clone());
            } else {
                history.record_quietly(event);
            }
        }
        self.tags.iter().for_each(|tag| history.tag(tag));
        self.doubts.iter().for_each(|doubt| history.doubt(doubt));
        history.changed(self.fields.iter().cloned());
    }
}
