//! How long a controller is waited for.

use std::time::Duration;

use crashloop_reconcile::Timeouts;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// Covers the second back-off of client-go, and a retry after a second or two.
const STEADY_QUIET: Duration = ms(3500);

/// The idle times after which a controller is taken to have no more to do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct IdleThresholds {
    /// Between two requests.
    pub rest: Duration,
    /// After a list or a watch, when informers wait for their caches.
    pub warm_up: Duration,
    /// Before a write, at the end of a case.
    pub quiet: Duration,
}

impl IdleThresholds {
    /// For a controller of which nothing is known.
    pub const UNKNOWN: Self = Self { rest: ms(300), warm_up: ms(600), quiet: ms(1000) };

    /// The least on a virtual clock, where waiting costs next to nothing.
    pub const VIRTUAL: Self = Self { rest: ms(300), warm_up: ms(600), quiet: STEADY_QUIET };

    /// With a margin over the pauses that were seen.
    pub fn with_margin(seen: Self) -> Self {
        let half_again = |seen: Duration| seen * 3 / 2;
        Self {
            rest: half_again(seen.rest) + ms(15),
            warm_up: half_again(seen.warm_up.max(seen.rest)) + ms(15),
            quiet: half_again(seen.quiet) + ms(30),
        }
    }

    pub fn or_longer(self, other: Self) -> Self {
        Self {
            rest: self.rest.max(other.rest),
            warm_up: self.warm_up.max(other.warm_up),
            quiet: self.quiet.max(other.quiet),
        }
    }

    /// For a run that others are compared with.
    pub fn careful(self) -> Self {
        Self { rest: self.rest * 2, warm_up: self.warm_up + self.rest, quiet: self.quiet * 2 }
    }

    /// For a run that must not end too soon even on a busy machine.
    pub fn settled(self) -> Self {
        self.careful().or_longer(Self { rest: ms(100), warm_up: ms(300), quiet: ms(500) })
    }

    /// For a second look at a case, which also outlasts a short back-off.
    pub fn steady(self, settle: Option<Duration>) -> Self {
        let quiet = settle.map_or(STEADY_QUIET, |settle| settle.min(STEADY_QUIET));
        self.settled().or_longer(Self { quiet, ..self })
    }

    /// For a client that waits `gap` before each request.
    pub fn throttled(self, gap: Duration) -> Self {
        self.or_longer(Self { rest: gap * 2, warm_up: gap * 2, quiet: gap * 2 })
    }

    /// These are minimum waits: the host extends each one while the process is working.
    pub fn timeouts(self, steps: usize, start_max: Duration, throttle_gap: Duration) -> Timeouts {
        // A throttled client takes its time over the several requests that each step causes.
        let work = ms(3000) + (ms(50) + throttle_gap * 10) * steps as u32;
        Timeouts {
            start_max,
            restart: Duration::ZERO,
            rest: ms(10),
            rest_after_failure: ms(10),
            step_max: work + 3 * self.rest,
            quiet: self.quiet,
            quiet_when_busy: self.quiet,
            busy_calls: 1,
            settle_max: work + 3 * self.quiet,
            allows_periodic_changes: true,
            age: Duration::ZERO,
        }
    }
}
