//! A long wait lets the timers of an idle process fire late, as a paused machine would. A crash or an
//! exit that follows does not count if it comes only with late timers, and with them again.

use std::time::Duration;

use crashloop_core::{Case, Trouble, lock};
use crashloop_reconcile::{Run, Step};

use super::options::{Observed, RunOptions};
use super::runner::ProcessRunner;

/// Timers are on time from this long before the failure is due, since that would be slow for hours.
const LEAD_TIME: Duration = Duration::from_secs(5 * 60);

impl ProcessRunner {
    /// Runs `case`, and again if a late timer may have made it fail.
    pub fn run_case(
        &mut self,
        case: &Case<Step>,
        mut options: RunOptions,
    ) -> Result<(Run, Observed), Trouble> {
        options.on_time_from =
            lock(&self.shared.late_timers).are_ruled_out.then_some(Duration::ZERO);
        let (mut run, observed) = self.run_under_roles(case, options.clone())?;
        let is_new =
            |(failure, _): &(String, _)| !lock(&self.shared.late_timers).genuine.contains(failure);
        let Some((failure, at)) = observed.failure_after_late_timer.clone().filter(is_new) else {
            return Ok((run, observed));
        };
        tracing::info!("that followed a late timer, so it is run again with none");
        let exact =
            RunOptions { on_time_from: Some(at.saturating_sub(LEAD_TIME)), ..options.clone() };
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
