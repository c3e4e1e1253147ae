//! `no-hang` and `recovers`: one fold, on either side of a case's first lost connection.

use super::causes;
use super::none_lost::NONE_LOST;
use crate::{Cut, Expectation, Fact};
use crashloop_core::{Check, CheckInfo, Event, Finding, Judgement, Violation};
use std::time::Duration;

const NO_HANG: CheckInfo = CheckInfo {
    name: "no-hang",
    meaning: "the subject goes on acknowledging, answering and publishing as it did",
};
const RECOVERS: CheckInfo = CheckInfo {
    name: "recovers",
    meaning: "after a lost connection it reconnects, subscribes again, and answers a good message as before",
};

const RESPONSE_TIMEOUT_MIN: Duration = Duration::from_secs(5);
/// Some clients wait ten seconds before they reconnect.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(12);
/// Clients notice a silent connection after one and a half or two keep-alive periods.
const SILENT_PERIODS_MAX: u32 = 3;
/// What an MQTT 5 client is asked to use in place of a long keep-alive.
pub(crate) const SERVER_KEEP_ALIVE: Duration = Duration::from_secs(2);

/// How long a client with this keep-alive may take to notice a silent connection.
pub(crate) fn silence_time(keep_alive: Duration) -> Duration {
    SILENT_PERIODS_MAX * keep_alive
}

/// How long these checks give an agent. The runner waits that long, and records what came of it.
pub(crate) struct Timeouts {
    /// The user's `--settle`, which replaces the defaults.
    pub settle: Option<Duration>,
    /// How long the agent took to respond in calibration.
    pub latency: Duration,
    /// The time between its unprompted messages, or zero.
    pub period: Duration,
}

impl Timeouts {
    /// For `expectation`, in a case that has had so many `resets`.
    pub fn of(&self, expectation: Expectation, resets: u32) -> Duration {
        let response = self.settle.unwrap_or_else(|| RESPONSE_TIMEOUT_MIN.max(20 * self.latency));
        match expectation {
            // Back-off doubles with each reset, and some clients reconnect only to publish.
            Expectation::Reconnect | Expectation::Resubscribe => {
                self.settle.unwrap_or(RECONNECT_TIMEOUT) * resets.clamp(1, 2) + 2 * self.period
            }
            Expectation::Publish => response + 2 * self.period,
            Expectation::Acknowledge | Expectation::Respond => response,
        }
    }
}

/// Whether the check of this name fails when a wait has run out.
pub(crate) fn is_about_a_timeout(check: &str) -> bool {
    check == NO_HANG.name || check == RECOVERS.name || check == NONE_LOST.info.name
}

/// An agent that does not reconnect after a reset has that one bug, however its connection ends.
pub(crate) fn drop_explained(findings: &mut Vec<Finding>) {
    let plain = Expectation::Reconnect.to_string();
    let is_about_reconnecting =
        |it: &Finding| it.check == RECOVERS.name && it.signature.starts_with(&plain);
    if findings
        .iter()
        .any(|it| is_about_reconnecting(it) && it.signature == plain && it.is_confirmed())
    {
        findings.retain(|it| !is_about_reconnecting(it) || it.signature == plain);
    }
}

#[derive(Default)]
pub(super) struct Expectations {
    is_about_resets: bool,
    responds: bool,
    was_reset: bool,
    /// How it last lost a connection, unless that was by a reset. Signatures hold these words.
    loss: Option<&'static str>,
    was_met: bool,
    causes: Vec<Violation>,
}

impl Expectations {
    pub fn before_a_reset() -> Self {
        Self::default()
    }

    pub fn after_a_reset() -> Self {
        Self { is_about_resets: true, ..Self::default() }
    }

    fn lose(&mut self, how: &'static str) {
        self.was_reset = true;
        self.loss = Some(how);
    }
}

impl Check<Fact> for Expectations {
    fn info(&self) -> CheckInfo {
        if self.is_about_resets { RECOVERS } else { NO_HANG }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Reset { .. }) => (self.was_reset, self.loss) = (true, None),
            Some(Fact::Cut(Cut::Silence)) => self.lose("after its connection went silent"),
            Some(Fact::Cut(_)) => self.lose("after the broker closed its connection"),
            Some(Fact::Refused(_)) => self.lose("after the broker refused a connection"),
            Some(Fact::Calibrated { responds, .. }) => self.responds = *responds,
            _ if self.was_reset != self.is_about_resets => {}
            Some(Fact::Met(_)) => self.was_met = true,
            Some(missed @ Fact::Unmet { expectation, detail, .. }) => {
                let when = match self.was_reset {
                    true => format!("{}, ", self.loss.unwrap_or("after a reset")),
                    false => String::new(),
                };
                // Each way to lose a connection takes its own code. What follows a reconnect does not.
                let signature = match (expectation, self.loss) {
                    (Expectation::Reconnect, Some(loss)) => format!("{expectation} {loss}"),
                    _ => expectation.to_string(),
                };
                causes::add(&mut self.causes, &signature, |signature| {
                    Violation::new(signature, format!("{when}the agent {missed}"))
                        .with_detail(format!("{detail}\nif it needs longer, raise --settle").trim())
                        .tentative()
                });
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if !self.is_about_resets && !self.was_met && self.causes.is_empty() {
            // An agent that only listens, at QoS 0, gives no sign by which to tell a hang.
            if !self.responds {
                return Judgement::Inapplicable;
            }
            return Judgement::Unexercised("it takes a case with no reset".to_owned());
        }
        let untested = match self.was_reset {
            true => "it did not reconnect, but had nothing more to send or receive",
            false => "the run ended before a connection was reset",
        };
        Judgement::of(self.causes.clone(), self.was_met, untested)
    }
}
