//! Feeding the recorder.

use crate::{Fact, Recorder};
use crashloop_program::Program;
use jiff::Timestamp;
use std::time::{Duration, Instant, SystemTime};

const MEMORY_EVERY: Duration = Duration::from_millis(250);
/// An event's time that is older than this does not say when it was sent.
const EVENT_AGE_MAX: Duration = Duration::from_secs(60);

/// The names under which an [`Agent`](crate::Agent) counts.
pub mod counts {
    /// Messages that the agent has published.
    pub const PUBLISHED: &str = "messages from the agent";
    /// Those of them that were whole CloudEvents.
    pub const EVENTS: &str = "whole events among them";
    /// Messages that were published for the agent.
    pub const SENT: &str = "messages to the agent";
    /// Resets that were injected.
    pub const RESETS: &str = "resets";
    /// Processes that were started.
    pub const STARTS: &str = "starts";
    /// All of them, in the order of a report.
    pub const ALL: [&str; 5] = [PUBLISHED, EVENTS, SENT, RESETS, STARTS];
}

pub(crate) struct Metrics {
    pub recorder: Recorder,
    memory_measured: Instant,
}

impl Metrics {
    pub fn new(recorder: &Recorder) -> Self {
        Self { recorder: recorder.clone(), memory_measured: Instant::now() }
    }

    /// Counts `facts`, and now and then measures the memory of `program`.
    pub fn count(&mut self, facts: &[Fact], program: &Program) {
        let count = |is_it: fn(&Fact) -> bool| facts.iter().filter(|it| is_it(it)).count() as u64;
        let recorder = &self.recorder;
        recorder.count(counts::PUBLISHED, count(|it| matches!(it, Fact::Published { .. })));
        recorder
            .count(counts::EVENTS, count(|it| matches!(it, Fact::Published { event: Ok(_), .. })));
        recorder.count(counts::RESETS, count(|it| matches!(it, Fact::Reset { .. })));
        if self.memory_measured.elapsed() >= MEMORY_EVERY {
            self.memory_measured = Instant::now();
            if let Some(bytes) = program.memory_bytes() {
                recorder.memory("the agent", bytes);
            }
        }
    }

    /// Records the time from the last event's own `time` to its arrival as a latency.
    pub fn time_last_event(&self, facts: &[Fact], now: SystemTime) {
        let last = facts.iter().rev().find_map(|fact| match fact {
            Fact::Published { event: Ok(event), .. } => Some(event),
            _ => None,
        });
        if let Some(age) = last.and_then(|event| age(event.attribute("time")?, now)) {
            self.recorder.latency(age);
        }
    }
}

fn age(time: &str, now: SystemTime) -> Option<Duration> {
    // A time in whole seconds is too coarse.
    if !time.contains('.') {
        return None;
    }
    let age = Duration::try_from(Timestamp::try_from(now).ok()?.duration_since(time.parse().ok()?))
        .ok()?;
    (age < EVENT_AGE_MAX).then_some(age)
}
