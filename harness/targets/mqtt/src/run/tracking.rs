//! What each packet and fault means for the process and for the case.

use super::case_run::CaseRun;
use super::testbed::Testbed;
use crate::cut::SERVER_UNAVAILABLE;
use crate::response::Response;
use crate::{Cut, Fact};
use crashloop_core::text;
use crashloop_program::Failure;
use std::time::Instant;

const HEARD_MAX: usize = 256;

impl CaseRun<'_> {
    /// Says whether `fact` is ordinary traffic, which under a long load is only counted.
    pub(super) fn pass_over(&mut self, fact: &Fact) -> bool {
        if let Fact::Published { message, .. } = fact {
            let is_unprompted = self.profile.unprompted.contains(&text::normalise(&message.topic));
            self.testbed.process.prompted += u64::from(!is_unprompted);
        }
        fact.is_traffic()
    }

    pub(super) fn track(&mut self, fact: &Fact, now: Instant) {
        let Testbed { process, broker, observed, watch, .. } = &mut *self.testbed;
        match fact {
            Fact::Connected { .. } => {
                observed.has_connected = true;
                process.first_connected.get_or_insert(now);
                process.is_reconnecting = false;
            }
            Fact::Published { message, event, id } => {
                if let Some(counter) = &mut self.counter
                    && counter.topic == text::normalise(&message.topic)
                {
                    counter.answered += 1;
                    counter.has_qos_0 |= *id == 0;
                }
                process.published += 1;
                process.last_published = Some(now);
                watch.published(message, event.as_ref().ok(), self.profile);
                if let Ok(event) = event {
                    process.transcript.published(event);
                }
                if let Some(heard) = &mut self.heard
                    && heard.len() < HEARD_MAX
                    && !self.profile.unprompted.contains(&text::normalise(&message.topic))
                {
                    heard.push((Response::of(message, event.as_ref().ok()), message.clone()));
                    self.last_active = now;
                }
            }
            Fact::Packet { from_agent: true, name: "PUBACK" | "PUBREC", .. } => {
                self.last_active = now
            }
            Fact::Packet { from_agent: true, name: "PINGREQ", .. } => process.has_pinged = true,
            Fact::Packet { from_agent: true, name: "UNSUBSCRIBE", .. } => {
                let left = broker.subscriptions().count();
                process.subscriptions_expected = process.subscriptions_expected.min(left);
            }
            Fact::Malformed { .. } => {
                process.was_refused = true;
                self.note_fault(Failure::Connection);
            }
            Fact::Reset { .. } => self.track_loss("connection reset"),
            Fact::Cut(Cut::Silence) => {
                self.track_loss("silent connection");
                self.note_fault(Failure::Stall);
            }
            Fact::Cut(cut) => {
                if let Cut::Disconnect { reason } = cut {
                    self.injected.reason = Some(*reason);
                }
                self.track_loss("connection closed by the broker");
            }
            Fact::Refused(_) => {
                self.injected.reason = Some(SERVER_UNAVAILABLE);
                self.injected.refusals += 1;
                self.track_loss("connection refused");
            }
            _ => {}
        }
    }

    fn track_loss(&mut self, tag: &str) {
        let process = &mut self.testbed.process;
        // The refusals that follow a reset are the same outage.
        self.injected.resets += u32::from(!process.is_reconnecting || self.injected.refusals == 0);
        process.transcript.reset();
        process.was_reset = true;
        process.is_reconnecting = true;
        self.injected.broker_fault = true;
        self.history.tag(tag);
        self.note_fault(Failure::Connection);
    }

    /// Tells the supervisor of a failure that we caused, which the agent may log or exit on.
    pub(super) fn note_fault(&self, failure: Failure) {
        let failures = self.testbed.supervisor.failures();
        failures.note(failure);
        failures.note_fault();
    }
}
