//! The kubelet's part: restart a program that has crashed, after a delay that doubles.

use crashloop_core::History;
use crashloop_race::go;
use std::fmt::Display;
use std::time::Duration;

const BACK_OFF_FIRST: Duration = Duration::from_secs(10);
const BACK_OFF_MAX: Duration = Duration::from_secs(300);

/// Keeps a case's virtual clock, and counts its crashes.
#[derive(Debug, Default)]
pub struct Supervisor {
    /// Since the case began.
    pub now: Duration,
    /// How often the program has crashed.
    pub restarts: u32,
}

impl Supervisor {
    /// Runs one stretch of the controller. After a crash it waits out the back-off and gives `None`.
    pub fn run<F: Display, T>(
        &mut self,
        history: &mut History<F>,
        stretch: impl FnOnce(&mut History<F>, Duration) -> T,
    ) -> Option<T> {
        let crash = match go::process(|| stretch(history, self.now)) {
            Ok(result) => return Some(result),
            Err(crash) => crash,
        };
        history.crash(self.now, "controller", crash);
        self.now += (BACK_OFF_FIRST * (1 << self.restarts.min(5))).min(BACK_OFF_MAX);
        self.restarts += 1;
        history.note(self.now, "supervisor", format_args!("restart {}", self.restarts));
        None
    }
}
