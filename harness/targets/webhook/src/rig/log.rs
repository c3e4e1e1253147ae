//! The events of one case or one start. They are held back, since a start may yet prove to matter.

use crate::call::Call;
use crate::checks;
use crate::fact::Fact;
use crashloop_core::{Crash, Event, Happening, History, text};
use std::sync::Arc;
use std::time::Instant;

const CULPRITS_MAX: usize = 2;

#[derive(Debug)]
pub(crate) struct Log {
    began: Instant,
    /// Each with whether a timeline shows it.
    events: Vec<(Event<Fact>, bool)>,
    tags: Vec<String>,
    fields: Vec<String>,
    /// While set, what goes well stays out of the timeline.
    pub is_quiet: bool,
}

impl Log {
    pub fn new() -> Self {
        let (events, tags, fields) = Default::default();
        Self { began: Instant::now(), events, tags, fields, is_quiet: false }
    }

    pub fn fact(&mut self, fact: Fact) {
        let has_failed = matches!(fact, Fact::Called { reply: Err(_), .. });
        let is_told = fact.is_told() && (has_failed || !self.is_quiet);
        let lane = if matches!(fact, Fact::Seen(_)) { "start" } else { "call" };
        self.push(lane, Happening::Fact(fact), is_told);
    }

    /// A crash that the log holds already is left out.
    pub fn crash(&mut self, crash: Crash) {
        if !self.crash_signatures().contains(&signature(&crash)) {
            self.push("crash", Happening::Crash(crash), true);
        }
    }

    pub fn changed(&mut self, fields: impl Iterator<Item = String>) {
        self.fields.extend(fields);
    }

    pub fn tag(&mut self, tag: impl Into<String>) {
        self.tags.push(tag.into());
    }

    fn push(&mut self, lane: &str, what: Happening<Fact>, is_told: bool) {
        self.events
            .push((Event { at: self.began.elapsed(), lane: lane.to_owned(), what }, is_told));
    }

    pub fn crash_signatures(&self) -> Vec<String> {
        let crashes = self.events.iter().filter_map(|(event, _)| match &event.what {
            Happening::Crash(crash) => Some(signature(crash)),
            _ => None,
        });
        crashes.collect()
    }

    pub fn has_crash(&self) -> bool {
        self.events.iter().any(|(event, _)| matches!(event.what, Happening::Crash(_)))
    }

    pub fn has_failure(&self) -> bool {
        let mut facts = self.events.iter().filter_map(|(event, _)| event.fact());
        self.has_crash() || facts.any(checks::is_violated_by)
    }

    /// Keeps only what is about the start itself, for the requests will be sent again as cases.
    pub fn without_calls(mut self) -> Self {
        for (event, _) in &mut self.events {
            if let Happening::Fact(fact @ Fact::Called { .. }) = &mut event.what {
                *fact = Fact::Seen(fact.to_string());
            }
        }
        self
    }

    /// The first calls that broke a rule, or that a crash followed.
    pub fn culprits(&self) -> Vec<Arc<Call>> {
        let (mut culprits, mut last) = (Vec::<Arc<Call>>::new(), None);
        for (event, _) in &self.events {
            last = event.fact().and_then(Fact::call).or(last);
            let culprit = last.filter(|_| event.fact().is_none_or(checks::is_violated_by));
            culprits
                .extend(culprit.filter(|it| !culprits.iter().any(|c| Arc::ptr_eq(c, it))).cloned());
        }
        culprits.truncate(CULPRITS_MAX);
        culprits
    }

    pub fn hand_to(self, history: &mut History<Fact>) {
        for (event, is_told) in self.events {
            if is_told { history.record(event) } else { history.record_quietly(&event) }
        }
        self.tags.into_iter().for_each(|tag| history.tag(tag));
        history.changed(self.fields);
    }
}

/// As `no-crash` tells causes apart.
fn signature(crash: &Crash) -> String {
    crash.location.clone().unwrap_or_else(|| text::normalise(&crash.message))
}
