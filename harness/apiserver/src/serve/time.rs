//! Where a cluster takes its timestamps and its timers from.

use tokio::time::Instant;

/// By default, timers are tokio's, paused or not, and timestamps stand still.
#[derive(Clone, Default)]
pub(super) struct Time {
    pub timestamps: Option<fn() -> i64>,
    /// The clock of an outside program, which replaces both.
    #[cfg(feature = "loopback")]
    pub program: Option<crashloop_program::Clock>,
}

impl Time {
    pub fn unix_seconds(&self) -> Option<i64> {
        #[cfg(feature = "loopback")]
        if let Some(clock) = &self.program {
            let since_1970 = clock.wall().duration_since(std::time::UNIX_EPOCH);
            return since_1970.ok().map(|it| it.as_secs() as i64);
        }
        self.timestamps.map(|clock| clock())
    }

    pub fn now(&self) -> Instant {
        #[cfg(feature = "loopback")]
        if let Some(clock) = &self.program {
            return clock.now().into();
        }
        Instant::now()
    }

    /// Waits for `event`, and says whether it came before `deadline`.
    pub async fn comes_before(&self, deadline: Instant, event: impl Future + Unpin) -> bool {
        #[cfg(feature = "loopback")]
        if let Some(clock) = &self.program {
            let timer = std::pin::pin!(clock.sleep_until(deadline.into()));
            let first = futures::future::select(event, timer).await;
            return matches!(first, futures::future::Either::Left(_));
        }
        tokio::time::timeout_at(deadline, event).await.is_ok()
    }
}
