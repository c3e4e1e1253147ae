//! Starting a process, and waiting for it to connect.

use super::case_run::{CaseRun, Flow, Halt, Waited};
use super::metrics::counts;
use super::process::Process;
use crate::cluster::AgentCluster;
use crashloop_core::Trouble;
use std::time::{Duration, Instant};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const READINESS_POLL: Duration = Duration::from_millis(50);
const HINT: &str =
    "give it {broker} or CRASHLOOP_BROKER, or name the port that it calls with --port";

impl CaseRun<'_> {
    /// Starts a fresh process, and waits for it to connect. The broker and the cluster are cleared
    /// first, unless a step is about what they keep.
    pub fn start(&mut self) -> Flow {
        // The budget is in real time.
        let began = Instant::now();
        self.spawn()?;
        let flow = self.await_first_connect();
        self.history.add_start_up(began.elapsed());
        flow
    }

    fn await_first_connect(&mut self) -> Flow {
        let started = self.now();
        let time_max = START_TIMEOUT.max(self.testbed.setup.settle.unwrap_or_default());
        let waited = self.wait("its CONNECT", time_max, |run| {
            let process = &run.testbed.process;
            process.has_connected()
                || process.was_reset
                || process.was_refused
                || run.testbed.broker.handshake_error.is_some()
        });
        let handshake_error = self.testbed.broker.handshake_error.take();
        let seconds = self.since(started).as_secs();
        let timed_out = format!("the agent never connected in {seconds} s: {HINT}");
        let is_first = !self.testbed.observed.has_connected;
        if is_first && matches!(waited, Err(Halt::CutOff)) {
            return self.give_up(timed_out);
        }
        let process = &self.testbed.process;
        let has_connected = process.has_connected();
        let was_refused = process.was_refused;
        if has_connected || was_refused || process.was_reset {
            self.testbed.supervisor.mark_up();
        }
        match (waited?, handshake_error) {
            _ if has_connected => {}
            (_, Some(error)) => return self.give_up(format!("the agent never connected: {error}")),
            _ if was_refused => {
                return self
                    .give_up("the agent never connected: its first packet is malformed".into());
            }
            (Waited::TimedOut, _) => return self.give_up(timed_out),
            (Waited::Ended, _) if is_first => {
                return self.give_up(format!("the agent ended, and never connected: {HINT}"));
            }
            _ => {}
        }
        self.await_readiness(time_max)
    }

    fn spawn(&mut self) -> Flow {
        let testbed = &mut *self.testbed;
        testbed.stop();
        let mut process = Process::default();
        if self.injected.keeps_sessions {
            // The broker may still hold messages that the last process was sent.
            process.sent = testbed.process.sent;
            process.transcript = testbed.process.transcript.for_successor();
        } else {
            testbed.broker.clear()?;
            testbed.cluster.iter().for_each(AgentCluster::clear);
        }
        let has_started = testbed
            .supervisor
            .restart_if_needed()
            .map_err(|cause| Halt::Trouble(Trouble::new("start the agent", cause)))?;
        if !has_started {
            let is_cut_off = testbed.supervisor.program().is_cut_off();
            return Err(if is_cut_off { Halt::CutOff } else { Halt::Over });
        }
        let subscriptions_expected = self.profile.filters.len();
        testbed.process = Process { is_running: true, subscriptions_expected, ..process };
        testbed.metrics.recorder.count(counts::STARTS, 1);
        self.has_transcript = false;
        self.injected.fresh_start = true;
        // A start clears the log of failures, but late acknowledgements stay in force.
        self.set_pace(self.testbed.broker.pace);
        self.note("agent", "starts");
        Ok(())
    }

    fn await_readiness(&mut self, time_max: Duration) -> Flow {
        let started = self.now();
        while self.testbed.process.is_running
            && self.testbed.supervisor.program().is_ready() == Some(false)
        {
            if self.since(started) >= time_max {
                return self
                    .give_up("the agent connected, but its readiness probe never passed".into());
            }
            self.wait("its readiness probe", READINESS_POLL, |_| false)?;
        }
        Ok(())
    }
}
