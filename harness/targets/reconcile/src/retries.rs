//! Waiting to see whether a refused write is sent again.

use std::time::Duration;

use crate::checks::writes_accepted::REFUSALS_MIN;
use crate::executor::StepExecutor;

/// Covers a back-off that begins at a second and doubles.
const BACK_OFF_MAX: Duration = Duration::from_millis(2500);
const POLL: Duration = Duration::from_millis(20);

impl StepExecutor<'_> {
    /// A short wait would end before a slow back-off, and so raise no suspicion for a long one.
    pub async fn await_retries(&mut self) {
        let proxy = self.proxy;
        let is_judged = !proxy.state().allows_refusals;
        if !is_judged || proxy.state().refusals.last_undecided(REFUSALS_MIN).is_none() {
            return;
        }
        let limit = proxy.host.now() + BACK_OFF_MAX * (REFUSALS_MIN as u32 - 1);
        self.wait(|state, now| match state.refusals.last_undecided(REFUSALS_MIN) {
            Some(last) => (last + BACK_OFF_MAX).min(limit).min(now + POLL),
            None => now,
        })
        .await;
    }
}
