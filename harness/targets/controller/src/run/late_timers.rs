//! A long wait lets the timers of an idle process fire late, as a paused machine would. A crash or an
//! exit that follows counts only if it also happens with every timer on time.

use std::collections::BTreeSet;

use crashloop_core::Notes;

/// What all copies of a controller have shown.
#[derive(Default)]
pub(super) struct LateTimers {
    /// The failures that also happen with no late timer.
    genuine: BTreeSet<String>,
    /// One has not, so no timer is late any more.
    pub are_ruled_out: bool,
}

impl LateTimers {
    pub fn may_have_caused(&self, failure: &str) -> bool {
        !self.genuine.contains(failure)
    }

    /// Takes the `failures` of a run with every timer on time.
    pub fn learn(&mut self, failure: String, failures: &BTreeSet<String>, notes: &Notes) {
        if failures.contains(&failure) {
            self.genuine.insert(failure);
            return;
        }
        self.are_ruled_out = true;
        notes.note(format!(
            "long waits are slower, since every timer is kept on time; with late ones, as after a \
             pause of its machine, the controller failed: {failure}"
        ));
    }
}
