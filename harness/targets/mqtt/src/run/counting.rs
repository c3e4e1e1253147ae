//! Counting the agent's acknowledgements and responses, with and without an interruption.

use super::case_run::{CaseRun, Counter, Flow, Waited};
use crate::fault_broker::Reset;
use crate::profile::Probe;
use crate::{Answers, Count, Expectation, Fact, Input, Interruption};
use std::time::Duration;

/// Fewer messages are sent to an agent that would need longer than this for them.
const BURST_TIME_MAX: Duration = Duration::from_secs(1);
/// An agent may exit on a fault, and also whenever it is idle.
const STARTS_MAX: usize = 3;
const MESSAGES_MIN: u16 = 3;
/// Most clients acknowledge a moment before the application responds. A kill comes this long after
/// the first acknowledgement, so that only work which really waits in memory is lost.
const KILL_DELAY: Duration = Duration::from_millis(100);

impl CaseRun<'_> {
    /// Whether each of so many messages, sent at once, is acknowledged and answered.
    pub fn answers_each(&mut self, probe: &Probe, times: u16, patience: Duration) -> Flow<bool> {
        self.begin_count(probe);
        self.publish_each(&probe.input, times);
        self.await_answers(patience)?;
        let Count { acknowledged, answered } = self.count();
        self.await_idle(false)?;
        Ok(acknowledged.min(answered) >= times.into())
    }

    pub fn has_answered_at_qos_0(&self) -> bool {
        self.counter.as_ref().is_some_and(|counter| counter.has_qos_0)
    }

    pub(super) fn interrupt(&mut self, input: &Input, times: u16, by: Interruption) -> Flow {
        let counted = self.profile.counted.as_ref();
        let Some(probe) = counted.filter(|it| it.input.name == input.name) else { return Ok(()) };
        let times = affordable(times, self.profile.latency);
        // Other input may have changed its state, and a restarted process would not have had that.
        self.start()?;
        self.recover()?;
        let patience = self.timeout(Expectation::Respond);
        self.hides_packets = true;
        let answers_each = self.answers_each(probe, times, patience)?;
        self.hides_packets = false;
        if !answers_each {
            self.note("agent", "does not answer each message even with no fault");
            return Ok(());
        }
        self.note("agent", format_args!("answers each of {times} messages with no fault"));
        // A response at QoS 0 may be lost with its connection.
        if self.has_answered_at_qos_0() && matches!(by, Interruption::Reset { .. }) {
            return Ok(());
        }
        self.injected.keeps_sessions = true;
        self.begin_count(probe);
        let before = self.send_interrupted(&probe.input, times, by)?;
        for _ in 0..STARTS_MAX {
            self.recover()?;
            if self.await_answers(patience)? != Waited::Ended {
                break;
            }
        }
        self.record(Fact::Answers(Answers { interruption: by, before, in_all: self.count() }));
        self.injected.keeps_sessions = false;
        self.halt_if_decided()
    }

    /// Gives the count at the moment of the interruption.
    fn send_interrupted(&mut self, input: &Input, times: u16, by: Interruption) -> Flow<Count> {
        match by {
            Interruption::Away => self.drop_connections(None)?,
            Interruption::Down => self.kill()?,
            Interruption::Reset { after_packets } => {
                let after_packets = u32::from(times) + after_packets.min(times.into());
                *self.testbed.broker.reset() =
                    Some(Reset { after_packets, sessions_lost: false, cut: None });
            }
            Interruption::Kill => {}
        }
        self.publish_each(input, times);
        let patience = self.timeout(Expectation::Respond);
        match by {
            Interruption::Away | Interruption::Down => {}
            Interruption::Reset { .. } => {
                self.wait("the reset", patience, |run| !run.testbed.broker.is_reset_pending())?;
            }
            Interruption::Kill => {
                self.wait("an acknowledgement", patience, |run| run.count().acknowledged > 0)?;
                self.listen(KILL_DELAY)?;
                self.kill()?;
            }
        }
        Ok(self.count())
    }

    fn kill(&mut self) -> Flow {
        self.observe_process()?;
        self.testbed.stop();
        self.drain_broker()?;
        self.note("fault", "the agent is killed");
        self.history.tag("kill");
        Ok(())
    }

    fn begin_count(&mut self, probe: &Probe) {
        self.counter = probe.response.as_ref().map(|response| Counter {
            topic: response.topic.clone(),
            acknowledged_before: self.testbed.broker.acknowledgements,
            answered: 0,
            has_qos_0: false,
        });
    }

    fn count(&self) -> Count {
        self.counter.as_ref().map_or_else(Count::default, |counter| Count {
            acknowledged: self.testbed.broker.acknowledgements - counter.acknowledged_before,
            answered: counter.answered,
        })
    }

    /// Waits until nothing is owed, or nothing has moved for `patience`.
    fn await_answers(&mut self, patience: Duration) -> Flow<Waited> {
        let is_done =
            |run: &Self| !run.testbed.broker.has_backlog() && run.count().unanswered() == 0;
        // Responses beyond those that are owed are no progress, or a chatty agent could last for ever.
        let progress = |run: &Self| (run.count().acknowledged, run.count().unanswered());
        while !is_done(self) {
            let before = progress(self);
            let has_moved = |run: &Self| is_done(run) || progress(run) != before;
            match self.wait("its responses", patience, has_moved)? {
                Waited::Met => {}
                other => return Ok(other),
            }
        }
        Ok(Waited::Met)
    }
}

/// How many of `times` messages an agent with this `latency` is sent.
pub(crate) fn affordable(times: u16, latency: Duration) -> u16 {
    (BURST_TIME_MAX.div_duration_f64(latency) as u16).max(MESSAGES_MIN).min(times)
}
