//! The options of a run, and what it reports besides its history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crashloop_guidance::Reached;
use crashloop_program::{MockFault, Obstacle, UpstreamCall};

use super::thresholds::IdleThresholds;
use crate::rbac::Hearing;

/// How long a process may stay idle before its first list or watch, while nothing is known of it.
const FIRST_START_MAX: Duration = Duration::from_secs(45);
/// Outlasts an hourly requeue, and three of controller-runtime's longest back-offs of 1000 s.
const LONG_WAIT: Duration = Duration::from_secs(65 * 60);

/// What calibration has learnt of a controller.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub thresholds: IdleThresholds,
    /// Whether the controller has ever come up. Until then, an early exit is a failure to start,
    /// not a finding.
    pub has_started: bool,
    /// How long it may stay idle before it has opened its watches.
    pub start_max: Duration,
    /// The controller uses CPU even with nothing to do, so CPU use does not show that it is
    /// working.
    pub always_computes: bool,
    /// The resources that it watches from its start, before any object exists.
    pub watched: BTreeSet<String>,
    /// With no objects, it makes no request after those watches. So the first change can come while
    /// its caches sync.
    pub starts_quietly: bool,
    /// What it keeps failing to reach while it works on the samples.
    pub unreached: BTreeSet<String>,
    /// The ports of its Pods to which it speaks Redis.
    pub redis_ports: BTreeSet<u16>,
}

impl Profile {
    pub const UNKNOWN: Self = Self {
        thresholds: IdleThresholds::UNKNOWN,
        has_started: false,
        start_max: FIRST_START_MAX,
        always_computes: false,
        watched: BTreeSet::new(),
        starts_quietly: false,
        unreached: BTreeSet::new(),
        redis_ports: BTreeSet::new(),
    };
}

/// How one case is to be run.
#[derive(Clone, Default)]
pub(crate) struct RunOptions {
    pub thresholds: IdleThresholds,
    pub mock_fault: Option<MockFault>,
    /// How long to wait for a first write in response to the changes.
    pub reaction_max: Option<Duration>,
    /// Whether to wait for one more write once the faults have healed, and how long.
    pub late_write: Option<LateWrite>,
    /// The signature of a crash after which nothing more is of interest.
    pub last_crash: Option<String>,
    /// How long the run goes on at least, once the faults have healed.
    pub age: Duration,
    /// The real time after which that is cut short, if the clock cannot skip it.
    pub unskipped_max: Option<Duration>,
    /// Whether Jobs keep running, and do not complete at once.
    pub has_long_jobs: bool,
    /// From this time of the run on, no timer fires late. That makes a long wait slower.
    pub on_time_from: Option<Duration>,
    /// Set if the controller's roles are enforced.
    pub hearing: Option<Arc<Hearing>>,
    /// Whether guidance wants to know what each step reaches.
    pub is_observed: bool,
}

impl RunOptions {
    pub fn new(thresholds: IdleThresholds) -> Self {
        Self { thresholds, ..Self::default() }
    }

    /// For a virtual clock: gives the controller all the time that a correct one needs. Time that
    /// cannot be skipped is waited for as long as on the real clock.
    pub fn patient(thresholds: IdleThresholds, settle: Option<Duration>) -> Self {
        let age = LONG_WAIT.max(settle.unwrap_or_default());
        let unskipped_max = Some(LateWrite::new(settle).after_failure);
        Self { age, unskipped_max, ..Self::new(thresholds) }
    }
}

/// The longest that a correct controller pauses before it acts again.
#[derive(Clone, Copy)]
pub(crate) struct LateWrite {
    pub after_success: Duration,
    /// The longest pause while a failed request has not yet been retried.
    pub after_failure: Duration,
}

impl LateWrite {
    /// These outlast a requeue after 30 s and a retry after a minute, unless the user knows better.
    pub fn new(settle: Option<Duration>) -> Self {
        Self {
            after_success: settle.unwrap_or(Duration::from_secs(35)),
            after_failure: settle.unwrap_or(Duration::from_secs(65)),
        }
    }

    pub fn pause(self, awaits_a_retry: bool) -> Duration {
        if awaits_a_retry { self.after_failure } else { self.after_success }
    }
}

/// What a run showed, beside its history.
#[derive(Default)]
pub(crate) struct Observed {
    /// The longest pauses that were followed by progress.
    pub pauses: IdleThresholds,
    /// Each with the number of changes that came before it.
    pub upstream_calls: Vec<(usize, UpstreamCall)>,
    /// The ports that it opened without being told to.
    pub own_ports: Vec<u16>,
    pub has_met_mock_fault: bool,
    pub never_rested: bool,
    /// Whether the write that was waited for never came.
    pub awaits_a_write: bool,
    /// Whether a failed request had not been made again when the faults healed.
    pub awaited_a_retry: bool,
    /// Whether the cutoff ended the run, in which case it proves nothing.
    pub is_cut_off: bool,
    pub log: String,
    /// What its output says that it could not reach, and how often.
    pub unreached: BTreeMap<String, usize>,
    /// How long its last wait was, if that was cut short because the clock could not skip it.
    pub aged_only: Option<Duration>,
    /// What kept the clock from jumping when the process last came to rest.
    pub obstacle: Option<Obstacle>,
    /// The signature of each crash, and each way in which it exited.
    pub failures: BTreeSet<String>,
    /// The first of them and its time, if a timer had fired late before it.
    pub failure_after_late_timer: Option<(String, Duration)>,
    /// Empty unless the run [is observed](RunOptions::is_observed).
    pub reached: Vec<Reached>,
}
