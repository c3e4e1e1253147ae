//! What is known of how the program starts, and of the paths that it serves.

use crate::review::Review;
use crate::setup::Setup;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// How long a program may take to listen, unless the user allows more.
const START_TIME_MAX: Duration = Duration::from_secs(30);
/// How long a path may take to appear once the port is open, unless the user says otherwise.
const SETTLE: Duration = Duration::from_secs(5);
/// The same for one that is there and fails, or that has failed to appear before.
const SETTLE_SHORT: Duration = Duration::from_millis(500);

/// Calibration fills it in, and later starts correct it.
#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub start_time_max: Duration,
    pub settle: Option<Duration>,
    /// Whether `--ready` names a probe.
    pub has_named_probe: bool,
    /// Whether to wait for a `/readyz` that nobody named. One that never passes is ignored.
    pub heeds_conventional_probe: bool,
    pub has_listened: bool,
    pub is_calibrated: bool,
    /// Whether it opens a port that a second copy could not.
    pub has_fixed_port: bool,
    /// Whether its certificates are in folders that we may update, and are said to be renewed.
    pub can_rotate: bool,
    /// For each path, a request that it has responded to, or that showed it to be absent.
    pub smoke_reviews: Vec<Arc<Review>>,
    /// The longest that a path has taken to come up.
    pub slowest_path: Duration,
    /// Paths that never came up. Requests skip them.
    pub absent: BTreeSet<String>,
    /// Those of them that another program serves, or that were a wrong guess.
    pub left_out: BTreeSet<String>,
    /// Kinds for which `/convert` was a wrong guess.
    pub unconverted: BTreeSet<String>,
    /// Those of them for which the program has no such path, so that their CRD is all there is.
    pub relabelled: BTreeSet<String>,
}

impl Profile {
    /// A program may take as long to start as the search has in all, its `time_max`.
    pub fn new(setup: &Setup, time_max: Option<Duration>) -> Self {
        Self {
            start_time_max: START_TIME_MAX.max(setup.settle.max(time_max).unwrap_or_default()),
            settle: setup.settle,
            has_named_probe: setup.launch.ready.is_some(),
            ..Self::default()
        }
    }

    /// How long a path may fail after a start. `may_appear` if it is not there yet.
    pub fn settle_time(&self, may_appear: bool) -> Duration {
        let least = if may_appear { SETTLE } else { SETTLE_SHORT };
        self.settle.unwrap_or(least.max(self.slowest_path * 3))
    }

    /// The smoke reviews of the paths that have come up.
    pub fn served_smoke_reviews(&self) -> Vec<Arc<Review>> {
        self.smoke_reviews.iter().filter(|it| !self.absent.contains(it.path())).cloned().collect()
    }
}
