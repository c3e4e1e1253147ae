//! Finding out where a program hangs.

use super::log::CaseLog;
use super::server::Server;
use crate::checks::NO_HANG;
use crate::fact::Fact;
use crate::step::Step;
use crashloop_core::{History, Purpose};
use crashloop_program::Hang;
use serde_json::Value;
use std::time::Duration;

/// The last new case that hung, and where it did if the program told.
#[derive(Default)]
pub(super) struct LastHang {
    steps: Value,
    hang: Option<Hang>,
}

impl LastHang {
    /// Ends a process that has left a request unanswered, and adds to `log` where it was stuck.
    pub fn place(
        &mut self,
        server: &mut Server,
        steps: &[Step],
        log: &mut CaseLog,
        history: &History<Fact>,
    ) {
        if !log.has_time_out() || !history.has_check(NO_HANG.info.name) {
            return;
        }
        log.program_events(server.supervisor.observe(Duration::ZERO));
        let mut hang = server.supervisor.stop_hung(server.client.port());
        let steps = serde_json::to_value(steps).unwrap_or_default();
        if matches!(history.purpose(), Purpose::Search | Purpose::Replay) {
            *self = Self { steps, hang: hang.clone() };
        } else if steps == self.steps {
            // Another time-out of that case confirms it, even if this look finds it elsewhere.
            hang.clone_from(&self.hang);
        }
        hang.into_iter().for_each(|hang| log.place_hang(hang));
    }
}
