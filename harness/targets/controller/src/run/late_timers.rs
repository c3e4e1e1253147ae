//! A long wait lets the timers of an idle process fire late, as a paused machine would. A crash or an
//! exit that follows does not count if it comes only with late timers, and with them again.

use std::collections::BTreeSet;

use crashloop_core::{Case, Trouble, lock};
use crashloop_reconcile::{Run, Step};

use super::options::{Observed, RunOptions};
use super::runner::ProcessRunner;

/// What all copies of a controller have shown.
#[derive(Default)]
pub(super) struct LateTimers {
    /// The failures that also happen with no late timer.
    genuine: BTreeSet<String>,
    /// One has not, so no timer is late any more.
    are_ruled_out: bool,
}

impl ProcessRunner {
    /// Runs `case`, and again if a late timer may have made it fail.
    pub fn run_case(
        &mut self,
        case: &Case<Step>,
        mut options: RunOptions,
    ) -> Result<(Run, Observed), Trouble> {
        options.keeps_timers_exact = lock(&self.shared.late_timers).are_ruled_out;
        let (mut run, observed) = self.run_under_roles(case, options.clone())?;
        let is_new = |failure: &String| !lock(&self.shared.late_timers).genuine.contains(failure);
        let Some(failure) = observed.failure_after_late_timer.clone().filter(is_new) else {
            return Ok((run, observed));
        };
        tracing::info!("that followed a late timer, so it is run again with none");
        let exact = RunOptions { keeps_timers_exact: true, ..options.clone() };
        let on_time = self.run_under_roles(case, exact)?;
        if on_time.1.failures.contains(&failure) {
            lock(&self.shared.late_timers).genuine.insert(failure);
            return Ok(on_time);
        }
        // A race comes and goes whatever the timers do, and is a finding.
        let (_, late_again) = self.run_under_roles(case, options)?;
        if late_again.is_cut_off {
            run.doubts.push(format!(
                "the run ended before it could tell whether a late timer had caused this failure: {failure}"
            ));
        } else if late_again.failures.contains(&failure) {
            lock(&self.shared.late_timers).are_ruled_out = true;
            self.shared.notes.note(format!(
                "long waits are slower, since every timer is kept on time; with late ones, as after a \
                 pause of its machine, the controller failed: {failure}"
            ));
            return Ok(on_time);
        }
        Ok((run, observed))
    }
}
