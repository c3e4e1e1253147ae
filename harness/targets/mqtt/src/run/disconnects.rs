//! The steps in which the broker drops, ignores or refuses the agent, or sets it limits.

use super::case_run::{CaseRun, Flow, Waited};
use crate::checks::{SERVER_KEEP_ALIVE, silence_time};
use crate::fault_broker::{Reset, TIME_TO_READ_TERMS, Terms};
use crate::{Cut, Expectation, Fact, Refusal, Retries};
use crashloop_core::Purpose;
use std::time::Duration;

/// A storm is plain long before this, and each attempt uses up a port for a minute.
const ATTEMPTS_MAX: u32 = 300;
/// A client that pings as the broker asks may still wait a fixed time for the response.
const PING_TIMEOUT_MAX: Duration = Duration::from_secs(30);

impl CaseRun<'_> {
    /// Ends every connection now, or the next one if there is none.
    pub(super) fn drop_connections(&mut self, cut: Option<Cut>) -> Flow {
        *self.testbed.broker.reset() = Some(Reset { after_packets: 0, sessions_lost: false, cut });
        self.turn(Duration::ZERO)
    }

    pub(super) fn cut(&mut self, cut: Cut) -> Flow {
        if cut == Cut::Silence {
            let Some(time) = self.time_to_notice_silence()? else { return Ok(()) };
            self.injected.further_wait = time;
            self.injected.connections_before = self.testbed.broker.connections();
        }
        self.drop_connections(Some(cut))
    }

    /// `None` if it has no keep-alive, or the search has no time to wait for that.
    fn time_to_notice_silence(&mut self) -> Flow<Option<Duration>> {
        let Some(own) = self.profile.keep_alive else { return Ok(None) };
        let is_slow = own > 3 * SERVER_KEEP_ALIVE && !self.testbed.skips_waits();
        if is_slow && self.profile.is_all_v5 && self.takes_server_keep_alive()? {
            let is_patient =
                *self.history.purpose() == Purpose::Confirm && self.testbed.setup.settle.is_none();
            let margin = if is_patient { PING_TIMEOUT_MAX } else { Duration::ZERO };
            return Ok(Some(silence_time(SERVER_KEEP_ALIVE) + margin));
        }
        if *self.history.purpose() == Purpose::Search && !self.testbed.can_wait_out_silence(own) {
            return Ok(None);
        }
        Ok(Some(silence_time(own)))
    }

    /// Starts a process that is told to use a short keep-alive, and says whether it does.
    fn takes_server_keep_alive(&mut self) -> Flow<bool> {
        let seconds = SERVER_KEEP_ALIVE.as_secs() as u16;
        self.note("broker", format_args!("asks for a keep-alive of {seconds} s"));
        self.start_under(Terms { server_keep_alive: Some(seconds), ..Terms::default() })?;
        let has_pinged = |run: &Self| run.testbed.process.has_pinged;
        Ok(self.wait("a PINGREQ", 2 * SERVER_KEEP_ALIVE, has_pinged)? == Waited::Met)
    }

    /// The terms come with a CONNACK, and a fresh process gets one sooner than a reconnect would.
    fn start_under(&mut self, terms: Terms) -> Flow {
        self.testbed.broker.terms = terms;
        self.start()?;
        self.recover()
    }

    pub(super) fn set_limits(&mut self, receive_max: u16, packet_bytes_max: u32) -> Flow {
        self.history.tag("broker limits");
        self.start_under(Terms {
            receive_max: Some(receive_max),
            packet_bytes_max: Some(packet_bytes_max),
            ..Terms::default()
        })?;
        // The broker enforces them only once it knows that the agent has read its CONNACK.
        match self.profile.probes.iter().find(|probe| probe.is_acknowledged) {
            Some(probe) => self.probe(probe, None).map(drop),
            None => self.listen(TIME_TO_READ_TERMS),
        }
    }

    /// Resets the connections, and refuses new ones for `time` from the agent's first attempt.
    pub(super) fn refuse(&mut self, refusal: Refusal, time: Duration) -> Flow {
        let connections = self.testbed.broker.connections();
        let before = self.injected.refusals;
        let attempts = |run: &Self| run.injected.refusals - before;
        self.testbed.broker.refusal = Some(refusal);
        if self.testbed.broker.connections() > 0 {
            self.drop_connections(None)?;
        }
        let (started, time_max) = (self.now(), self.timeout(Expectation::Reconnect));
        if self.wait("an attempt to connect", time_max, |it| attempts(it) > 0)? == Waited::TimedOut
        {
            return self.unmet(Expectation::Reconnect, started, String::new());
        }
        let first = self.now();
        self.wait("the end of the refusal", time, |run| attempts(run) >= ATTEMPTS_MAX)?;
        self.testbed.broker.refusal = None;
        // Its back-off has grown meanwhile. If it has exited, the kubelet backs off for it.
        self.injected.further_wait = time_max;
        self.injected.connections_before = connections;
        let attempts = attempts(self) / connections.max(1) as u32;
        self.record(Fact::Retries(Retries { attempts, within: self.since(first) }));
        Ok(())
    }
}
