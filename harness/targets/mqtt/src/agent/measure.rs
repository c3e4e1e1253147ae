//! Feeding the recorder.

use super::Agent;
use crate::Fact;
use jiff::Timestamp;
use std::time::{Duration, Instant};

const MEMORY_EVERY: Duration = Duration::from_millis(250);
/// An event's time that is older than this does not say when it was sent.
const EVENT_AGE_MAX: Duration = Duration::from_secs(60);

/// The names under which an [`Agent`] counts.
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

impl Agent {
    pub(super) fn measure(&mut self, facts: &[Fact]) {
        let (mut published, mut events, mut resets, mut latest) = (0, 0, 0, None);
        for fact in facts {
            if let Fact::Published { event, .. } = fact {
                published += 1;
                events += u64::from(event.is_ok());
                latest = event.as_ref().ok().or(latest);
            }
            resets += u64::from(matches!(fact, Fact::Reset { .. }));
        }
        self.recorder.count(counts::PUBLISHED, published);
        self.recorder.count(counts::EVENTS, events);
        self.recorder.count(counts::RESETS, resets);
        // With no probe to time, latency is from an event's own time to its arrival.
        if self.profile.get().is_some_and(|profile| profile.probes.is_empty())
            && let Some(age) = latest.and_then(|event| age(event.attribute("time")?))
        {
            self.recorder.latency(age);
        }
        if self.memory_measured.elapsed() >= MEMORY_EVERY {
            self.memory_measured = Instant::now();
            if let Some(bytes) = self.program.memory_bytes() {
                self.recorder.memory("the agent", bytes);
            }
        }
    }
}

/// A time in whole seconds is too coarse to tell.
fn age(time: &str) -> Option<Duration> {
    let sent: Timestamp = time.parse().ok().filter(|_| time.contains('.'))?;
    Duration::try_from(Timestamp::now().duration_since(sent))
        .ok()
        .filter(|age| *age < EVENT_AGE_MAX)
}
