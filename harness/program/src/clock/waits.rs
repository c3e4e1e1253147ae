//! Blocking waits, during which the clock jumps whenever it can.

use super::{Clock, Look};
use std::time::{Duration, Instant};

const SERVERS_TIME_MAX: Duration = Duration::from_secs(1);
const PAUSE_MIN: Duration = Duration::from_micros(20);
const PAUSE_MAX: Duration = Duration::from_millis(2);

impl Clock {
    /// Lets `time` pass for the program, and returns sooner if it is idle meanwhile.
    pub fn sleep(&self, time: Duration) {
        let (until, mut busy_since) = (self.now() + time, Instant::now());
        while let Some(left) = until.checked_duration_since(self.now()) {
            if !self.is_virtual() {
                return std::thread::sleep(left);
            }
            match self.look() {
                Look::Idle(idle) => {
                    self.jump(idle, until, Duration::ZERO);
                    busy_since = Instant::now();
                }
                Look::Busy => std::thread::sleep(Self::pause(busy_since).min(left)),
                Look::Real(_) => std::thread::sleep((5 * PAUSE_MAX).min(left)),
            }
        }
    }

    /// With no program running, waits until our servers have dealt with all that it had sent. False
    /// if this clock cannot tell.
    pub fn await_servers(&self) -> bool {
        let began = Instant::now();
        loop {
            match self.look() {
                Look::Idle(_) => return true,
                Look::Busy if began.elapsed() < SERVERS_TIME_MAX => {
                    std::thread::sleep(Self::pause(began))
                }
                _ => return false,
            }
        }
    }

    /// How long to wait before the next look at a program that has been busy since that real time.
    /// Looking more often would take from it the core that it needs.
    pub fn pause(busy_since: Instant) -> Duration {
        (busy_since.elapsed() / 4).clamp(PAUSE_MIN, PAUSE_MAX)
    }
}
