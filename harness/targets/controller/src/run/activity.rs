//! Detects when a real process has finished its work.
//!
//! A lack of API requests is not enough. Time counts only while the process is idle and is not
//! waiting for a response, so a slow machine is not mistaken for a finished controller. Nor has it
//! finished while we expect a request that any correct controller makes after a short back-off.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::stride::Stride;
use super::thresholds::IdleThresholds;
use super::throttling::Throttling;

/// A write counts as progress up to this many times between two steps. After that it is routine.
const NOVEL_WRITES_MAX: u32 = 8;
/// A request repeated this often and this fast is given time to prove to be a hot loop.
const SPIN_CALLS_MIN: u32 = 8;
const SPIN_GAP_MAX: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Expected {
    /// Any write, or a request to an upstream.
    Reaction,
    /// A readiness probe that passes.
    Readiness,
    /// Any request to the API server, after one that failed.
    AnyRequest,
    /// This request once more, after a 429. Other workers may go on while one sleeps.
    Retry(String),
    /// Another request to an upstream.
    UpstreamRetry,
    /// A new list or watch of this resource.
    Watch(String),
    /// The first watch of this resource, by a process that is starting.
    FirstWatch(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RequestKind {
    Read,
    /// A list or a watch, after which a controller waits for its caches.
    ListOrWatch,
    Write,
    /// A request to a mock. It is noted a moment late, perhaps after requests that followed it.
    Upstream,
}

#[derive(Default)]
pub(super) struct Activity {
    /// Requests that the server is working on.
    pub serving: usize,
    pub has_listed: bool,
    pub has_requested: bool,
    /// The longest pauses that were followed by progress.
    pub pauses: IdleThresholds,
    /// Idle time since the last progress, and since the last write or step.
    idle: Duration,
    since_write: Duration,
    pub stride: Stride,
    is_after_list: bool,
    /// Each with the time at which we stop waiting for it.
    expected: BTreeMap<Expected, Instant>,
    calls: BTreeMap<String, Repeats>,
    /// Counts writes and steps, each of which makes any read worth making again.
    epoch: u64,
    spun_at: Option<Instant>,
    /// The requests that failed, and have not been made again. Nothing else counts as a retry.
    unretried: BTreeSet<String>,
    pub throttling: Throttling,
}

struct Repeats {
    times: u32,
    epoch: u64,
    last: Instant,
}

impl Activity {
    pub fn idle_for(&mut self, time: Duration) {
        if self.serving == 0 {
            self.idle += time;
            self.since_write += time;
            self.stride.idle_for(time);
        }
    }

    /// Notes that the controller has a new reason to act.
    pub fn reset(&mut self) {
        self.idle = Duration::ZERO;
        self.since_write = Duration::ZERO;
        self.stride = Stride::default();
        self.throttling.restart();
        self.epoch += 1;
        self.calls.clear();
    }

    /// Notes a request as it begins. Polling is not progress, so a controller that polls can still
    /// count as idle.
    pub fn call(&mut self, call: String, kind: RequestKind, now: Instant) {
        if kind != RequestKind::Upstream {
            self.expected.remove(&Expected::AnyRequest);
        }
        self.expected.remove(&Expected::Retry(call.clone()));
        self.unretried.remove(&call);
        self.throttling.note(&call, now);
        // However long a process takes to start, that is no pause in its work.
        if !self.has_listed {
            self.idle = Duration::ZERO;
            self.since_write = Duration::ZERO;
        }
        self.has_listed |= kind == RequestKind::ListOrWatch;
        let epoch = self.epoch;
        let repeats = self.calls.entry(call).or_insert(Repeats { times: 0, epoch, last: now });
        repeats.times += 1;
        if repeats.times >= SPIN_CALLS_MIN && now - repeats.last < SPIN_GAP_MAX {
            self.spun_at = Some(now);
        }
        let is_novel = match kind {
            RequestKind::Write => repeats.times <= NOVEL_WRITES_MAX,
            RequestKind::Read | RequestKind::ListOrWatch | RequestKind::Upstream => {
                repeats.times == 1 || repeats.epoch != epoch
            }
        };
        repeats.epoch = epoch;
        repeats.last = now;
        if !is_novel {
            return;
        }
        let pause =
            if self.is_after_list { &mut self.pauses.warm_up } else { &mut self.pauses.rest };
        *pause = std::mem::take(&mut self.idle).max(*pause);
        self.is_after_list = kind == RequestKind::ListOrWatch;
        if kind == RequestKind::Write {
            self.pauses.quiet = std::mem::take(&mut self.since_write).max(self.pauses.quiet);
            self.epoch += 1;
            self.expected.remove(&Expected::Reaction);
        }
    }

    /// Notes a request that failed in a way that requires a retry.
    pub fn failed(&mut self, call: String) {
        self.unretried.insert(call);
    }

    pub fn awaits_a_retry(&self) -> bool {
        !self.unretried.is_empty() || self.expects(&Expected::UpstreamRetry)
    }

    /// The controller does not count as idle until it makes `request` or the deadline passes.
    pub fn expect(&mut self, request: Expected, until: Instant) {
        self.expected.insert(request, until);
    }

    /// A back-off does not count as one of the controller's normal pauses.
    pub fn fulfil(&mut self, request: &Expected) {
        let is_back_off = !matches!(request, Expected::Readiness | Expected::FirstWatch(_));
        if self.expected.remove(request).is_some() && is_back_off {
            // Watches are renewed all the time, which is no reason for shorter jumps.
            let stride = std::mem::take(&mut self.stride);
            self.reset();
            self.stride = stride;
        }
    }

    pub fn expects(&self, request: &Expected) -> bool {
        self.expected.contains_key(request)
    }

    pub fn is_waiting(&self, now: Instant) -> bool {
        self.expected.values().any(|until| *until > now)
    }

    /// Its process has gone, and a new one starts afresh.
    pub fn forget_process(&mut self) {
        self.expected.retain(|request, _| *request == Expected::Reaction);
        self.unretried.clear();
        self.has_listed = false;
        self.is_after_list = false;
    }

    #[cfg(test)]
    fn is_at_rest(&self, thresholds: &IdleThresholds, now: Instant) -> bool {
        self.rests_at(thresholds, now) == now
    }

    /// When it will be at rest, if it stays idle.
    pub fn rests_at(&self, thresholds: &IdleThresholds, now: Instant) -> Instant {
        let needed = if self.is_after_list { thresholds.warm_up } else { thresholds.rest };
        self.expected.values().copied().fold(now + needed.saturating_sub(self.idle), Instant::max)
    }

    pub fn is_spinning(&self, now: Instant) -> bool {
        self.spun_at.is_some_and(|at| now - at < SPIN_GAP_MAX)
    }

    pub fn idle(&self) -> Duration {
        self.idle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn thresholds() -> IdleThresholds {
        IdleThresholds { rest: 20 * MS, warm_up: 150 * MS, quiet: 80 * MS }
    }

    #[test]
    fn time_spent_waiting_for_the_server_is_no_rest() {
        let (mut activity, now) = (Activity { serving: 1, ..Activity::default() }, Instant::now());
        activity.idle_for(500 * MS);
        assert!(!activity.is_at_rest(&thresholds(), now));
        activity.serving = 0;
        activity.idle_for(20 * MS);
        assert!(activity.is_at_rest(&thresholds(), now));
    }

    #[test]
    fn pauses_are_learnt_by_what_came_before_them() {
        let (mut activity, now) = (Activity::default(), Instant::now());
        for (pause, call, kind) in [
            (20_000, "watch", RequestKind::ListOrWatch),
            (100, "get", RequestKind::Read),
            (7, "put", RequestKind::Write),
        ] {
            activity.idle_for(pause * MS);
            activity.call(call.into(), kind, now);
        }
        assert_eq!(
            activity.pauses,
            IdleThresholds { rest: 7 * MS, warm_up: 100 * MS, quiet: 107 * MS }
        );
    }

    #[test]
    fn only_the_same_request_counts_as_the_retry() {
        let (mut activity, now) = (Activity::default(), Instant::now());
        activity.failed("create secrets".into());
        activity.call("update boards/status".into(), RequestKind::Write, now);
        assert!(activity.awaits_a_retry());
        activity.call("create secrets".into(), RequestKind::Write, now);
        assert!(!activity.awaits_a_retry());
    }

    #[test]
    fn other_requests_do_not_end_the_wait_for_a_retry() {
        for (expected, other) in [
            (Expected::AnyRequest, RequestKind::Upstream),
            (Expected::Retry("put".into()), RequestKind::Write),
        ] {
            let (mut activity, now) = (Activity::default(), Instant::now());
            activity.expect(expected, now + 1000 * MS);
            activity.call("post".into(), other, now);
            assert!(activity.is_waiting(now));
            activity.call("put".into(), RequestKind::Write, now);
            assert!(!activity.is_waiting(now));
        }
    }

    #[test]
    fn a_poller_comes_to_rest_and_a_fast_one_spins() {
        for (period, spins) in [(120, false), (5, true)] {
            let (mut activity, mut now) = (Activity::default(), Instant::now());
            for _ in 0..40 {
                now += period * MS;
                activity.idle_for(period * MS);
                activity.call("list".into(), RequestKind::ListOrWatch, now);
            }
            assert!(activity.is_at_rest(&thresholds(), now));
            assert_eq!(activity.is_spinning(now), spins);
        }
    }

    #[test]
    fn an_expected_request_holds_off_rest_until_it_comes_or_is_given_up() {
        let (mut activity, now) = (Activity::default(), Instant::now());
        activity.expect(Expected::AnyRequest, now + 1000 * MS);
        activity.idle_for(500 * MS);
        assert!(
            !activity.is_at_rest(&thresholds(), now)
                && activity.is_at_rest(&thresholds(), now + 1000 * MS)
        );
        activity.call("put".into(), RequestKind::Write, now);
        activity.idle_for(20 * MS);
        assert!(activity.is_at_rest(&thresholds(), now));
    }
}
