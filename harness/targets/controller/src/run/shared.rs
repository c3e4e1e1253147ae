//! What all copies of one controller have in common.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_core::{NoCrash, Notes, lock};

use super::host::Rules;
use super::options::Profile;
use crate::Setup;
use crate::rbac::Roles;

/// The settings shared by all copies of one controller, and what any of them has learnt.
pub(crate) struct Shared {
    pub setup: Setup,
    pub skipped: Vec<String>,
    pub notes: Notes,
    /// Set if they are enforced.
    pub roles: Option<Arc<Roles>>,
    /// The longest pause before a write, once a run with no faults has been waited out.
    pub(super) longest_pause: Mutex<Option<Duration>>,
    /// The interval at which it sends requests, if it throttles itself.
    pub(super) throttle_gap: Mutex<Duration>,
    pub(super) late_timers: Mutex<LateTimers>,
}

/// What timers that fire late have been seen to do.
#[derive(Default)]
pub(super) struct LateTimers {
    /// The failures that also happen with no late timer.
    pub genuine: BTreeSet<String>,
    /// One has not, so no timer is late any more.
    pub are_ruled_out: bool,
}

impl Shared {
    pub fn new(setup: &Setup, skipped: Vec<String>, notes: Notes) -> Arc<Self> {
        let (longest_pause, throttle_gap) = (Mutex::default(), Mutex::default());
        Arc::new(Self {
            setup: setup.clone(),
            skipped,
            roles: Roles::new(&setup.manifests, &notes),
            notes,
            longest_pause,
            throttle_gap,
            late_timers: Mutex::default(),
        })
    }

    pub(super) fn rules(&self, profile: Profile) -> Arc<Rules> {
        let is_checked = |check: &str| !self.skipped.iter().any(|name| name == check);
        Arc::new(Rules {
            profile,
            settle: self.setup.settle,
            has_probe: self.setup.launch.ready.is_some(),
            checks_crashes: is_checked(NoCrash::INFO.name),
            checks_hot_loops: is_checked("no-hot-loop"),
        })
    }

    pub(super) fn note_throttling(&self, gap: Duration, costs_time: bool) {
        let mut known = lock(&self.throttle_gap);
        if known.is_zero() && costs_time {
            self.notes.note(format!(
                "the controller seems to throttle itself to {:.0} requests a second, so each case \
                 takes longer; raise its client's QPS and burst to search faster",
                1.0 / gap.as_secs_f64()
            ));
        }
        *known = gap.max(*known);
    }
}
