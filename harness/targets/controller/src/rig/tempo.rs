//! How long a controller is waited for.

use std::time::Duration;

use crashloop_reconcile::Patience;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// For a controller that is idle, and has yet to list or watch.
pub(super) const START_MAX: Duration = ms(15_000);
/// Covers the second back-off of client-go, and a retry after a second or two.
const STEADY_QUIET: Duration = ms(3500);

/// The pauses after which a controller is taken to have no more to do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tempo {
    /// Between two calls.
    pub rest: Duration,
    /// After a list or a watch.
    pub warm_up: Duration,
    /// Before a write, at the end of a case.
    pub quiet: Duration,
}

impl Tempo {
    /// For a controller of which nothing is known.
    pub const UNKNOWN: Self = Self { rest: ms(300), warm_up: ms(600), quiet: ms(1000) };

    /// With a margin over the pauses that were seen.
    pub fn beyond(seen: Self) -> Self {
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

    /// For a second look at a case.
    pub fn steady(self, settle: Option<Duration>) -> Self {
        let quiet = settle.map_or(STEADY_QUIET, |settle| settle.min(STEADY_QUIET));
        self.careful().or_longer(Self { rest: ms(100), warm_up: ms(300), quiet })
    }

    /// The trial's own waits are the least: [`Activity`](super::activity::Activity) lengthens them.
    pub fn patience(self, steps: usize, settle: Option<Duration>) -> Patience {
        let work = ms(3000) + ms(50) * steps as u32;
        Patience {
            start_max: settle.unwrap_or(START_MAX),
            restart: Duration::ZERO,
            rest: ms(10),
            rest_after_failure: ms(10),
            step_max: work + 3 * self.rest,
            quiet: self.quiet,
            quiet_when_busy: self.quiet,
            busy_calls: 1,
            settle_max: work + 3 * self.quiet,
        }
    }
}
