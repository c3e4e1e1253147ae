//! Waiting for the agent: the broker runs, and the time in which nothing happens is skipped.

use super::case_run::{CaseRun, Flow, Waited};
use crashloop_program::{Clock, Look};
use std::fmt::Display;
use std::time::{Duration, Instant};

const TURN_MAX: Duration = Duration::from_millis(2);
const OBSERVE_EVERY: Duration = Duration::from_millis(10);
/// What is waited for may depend on the time, and is looked at again after each jump.
const JUMP_MAX: Duration = Duration::from_millis(250);

impl CaseRun<'_> {
    /// Runs the broker until `is_met`, or the process ends, or `time_max` has passed.
    pub fn wait(
        &mut self,
        what: impl Display,
        time_max: Duration,
        is_met: impl Fn(&Self) -> bool,
    ) -> Flow<Waited> {
        let started = self.now();
        // If it was we who were held up, the agent's packets are waiting to be read.
        let mut spare_turns = 2;
        let mut last_jump = None;
        let (waited, why) = loop {
            if is_met(self) {
                break (Waited::Met, "done");
            }
            if !self.testbed.process.is_running {
                break (Waited::Ended, "the process has ended");
            }
            if self.since(started) >= time_max {
                if spare_turns == 0 {
                    break (Waited::TimedOut, "the time is up");
                }
                spare_turns -= 1;
                last_jump = None;
            }
            let mut is_quiet = true;
            let wait = TURN_MAX.min(time_max.saturating_sub(self.since(started)));
            if let Some(jumped) = last_jump.filter(|at: &Instant| at.elapsed() < TURN_MAX) {
                // After a jump it is usually idle again sooner than the broker could wait.
                std::thread::sleep(Clock::pause(jumped));
            } else if self.poll_broker(wait)? {
                self.halt_if_decided()?;
                is_quiet = false;
            }
            if is_quiet && self.skip_idle_time((started + time_max).min(self.now() + JUMP_MAX))? {
                last_jump = Some(Instant::now());
            }
            if self.last_observed.elapsed() >= OBSERVE_EVERY {
                self.observe_process()?;
            }
        };
        tracing::info!("waited {:.1?} of {time_max:.1?} for {what}: {why}", self.since(started));
        Ok(waited)
    }

    /// Runs the broker for `time`, or until the process ends.
    pub fn listen(&mut self, time: Duration) -> Flow {
        self.wait("whatever it publishes", time, |_| false).map(drop)
    }

    /// If the agent and the broker are both idle, jumps towards `until` and returns true.
    pub(super) fn skip_idle_time(&mut self, until: Instant) -> Flow<bool> {
        let clock = self.testbed.clock.clone();
        let Look::Idle(idle) = clock.look() else { return Ok(false) };
        // A turn that accepts a connection does not yet have its packets.
        if self.poll_broker(Duration::ZERO)? || self.poll_broker(Duration::ZERO)? {
            self.halt_if_decided()?;
            return Ok(false);
        }
        let until = self.testbed.broker.next_due().map_or(until, |due| due.min(until));
        clock.jump(idle, until, Duration::ZERO);
        Ok(true)
    }
}
