//! The environment of one run: the clock, the process, and the history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crashloop_apiserver::{Answer, Call, InvariantGuard, Workloads};
use crashloop_core::{Event, Happening, Trouble, lock};
use crashloop_guidance::{Observer, Reached};
use crashloop_program::{Failure, Obstacle, Supervisor, UpstreamCall, Upstreams};
use crashloop_reconcile::{Effect, Fact, FaultProxy, Host, Outage, Step};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::activity::Expected;
use super::options::{Profile, RunOptions};
use super::pace::Pace;
use super::proxy::{ProxyTarget, RETRY_MAX};
use super::thresholds::IdleThresholds;
use crate::cluster::{Backend, Webhooks, send};

pub(super) const POLL: Duration = Duration::from_millis(4);
/// A wait is extended by at most this long, which is enough to detect a hot loop.
const HOLD_MAX: Duration = Duration::from_secs(12);
/// The same for a process that is starting, or that throttles itself.
const LONG_HOLD_MAX: Duration = Duration::from_secs(90);
/// At the end of a case, the process must also have been idle since its last new read, for up to
/// this long. A throttled client can read for a long time between two writes.
const FINAL_IDLE_MAX: Duration = Duration::from_millis(1200);

pub(super) struct ProcessHost {
    pub this: Weak<Self>,
    pub pace: Pace,
    /// On the program's clock, like every time of a run.
    pub began: Instant,
    pub webhooks: Webhooks,
    pub supervisor: Arc<Mutex<Supervisor>>,
    pub upstreams: Arc<Upstreams>,
    pub backend: Backend,
    pub invariants: InvariantGuard,
    /// Straight to the cluster, past the fault proxy.
    pub target: ProxyTarget,
    pub steps: Vec<Step>,
    pub options: RunOptions,
    pub rules: Arc<Rules>,
    pub fault_proxy: Mutex<Option<FaultProxy>>,
    pub record: Mutex<Record>,
    /// Set if the run is observed.
    pub observer: Option<Arc<Mutex<Observer>>>,
}

/// What holds for every run of one controller.
pub(super) struct Rules {
    pub profile: Profile,
    pub settle: Option<Duration>,
    pub has_probe: bool,
    /// Whether `no-crash` is among the checks.
    pub checks_crashes: bool,
    /// Whether `no-hot-loop` is among the checks.
    pub checks_hot_loops: bool,
}

impl Rules {
    pub fn start_max(&self) -> Duration {
        self.settle.unwrap_or(self.profile.start_max)
    }
}

/// What has happened so far.
#[derive(Default)]
pub(super) struct Record {
    pub events: Vec<Event<Fact>>,
    pub doubts: Vec<String>,
    /// Ends the run at once.
    pub trouble: Option<Trouble>,
    /// Each with the number of changes that came before it.
    pub upstream_calls: Vec<(usize, UpstreamCall)>,
    pub changes: usize,
    pub is_healed: bool,
    pub has_met_mock_fault: bool,
    pub has_last_crash: bool,
    /// Its output up to its first crash, which says more than that of its restarts.
    pub log_at_crash: Option<String>,
    /// Since the process was last started. Its exit may be seen some time after the trace.
    pub has_left_a_trace: bool,
    pub has_excused_a_trace: bool,
    pub awaited_a_retry: bool,
    pub has_outlasted_a_hold: bool,
    /// What kept the clock from jumping when the process last came to rest.
    pub obstacle_at_rest: Option<Obstacle>,
    /// The signature of each crash, and each way in which it exited.
    pub failures: BTreeSet<String>,
    /// The first of them and its time, if a timer had fired late before it.
    pub failure_after_late_timer: Option<(String, Duration)>,
    /// How long the samples had aged when the real time for that ran out.
    pub aged_only: Option<Duration>,
    pub healed_at: Duration,
    /// Another replica holds the Lease, so a process that starts opens no watches.
    pub is_deposed: bool,
    pub unreached: BTreeMap<String, usize>,
    pub reached: Vec<Reached>,
    /// How many of the events are accounted for in that.
    pub events_observed: usize,
}

impl ProcessHost {
    pub fn happened(&self, lane: &str, what: Happening<Fact>) {
        self.record(Event { at: self.now(), lane: lane.to_owned(), what });
    }

    fn hold_after(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let host = self.this.upgrade();
        async move {
            let Some(host) = host else { return };
            let (clock, could_age) = (&host.pace.clock, host.can_age());
            let began = clock.now();
            while clock.since(began) < duration && host.can_age() == could_age {
                host.pace.pause(began + duration, duration).await;
            }
            let reason = host.hold().await;
            tracing::info!("waited {:.0?}: {reason}", clock.since(began));
        }
        .boxed()
    }

    /// Waits until the process has finished its work, and says why the wait ended.
    async fn hold(&self) -> &'static str {
        let clock = &self.pace.clock;
        let began = clock.now();
        let has_listed = lock(&self.target.activity).has_listed;
        loop {
            let (now, is_healed) = (clock.now(), lock(&self.record).is_healed);
            let thresholds = self.thresholds_now();
            let (rests_at, is_waiting, is_throttled) = {
                let activity = lock(&self.target.activity);
                let gap = activity.throttling.gap;
                let thresholds = thresholds.throttled(gap.unwrap_or_default());
                // A loop is left to run until the check has counted enough of it.
                let spins = is_healed && self.rules.checks_hot_loops && activity.is_spinning(now);
                (
                    activity.rests_at(&thresholds, now).max(if spins { now + POLL } else { now }),
                    activity.is_waiting(now),
                    gap.is_some(),
                )
            };
            let (is_idle, obstacle) = {
                let pace = lock(&self.pace.state);
                (pace.is_idle || !clock.is_virtual(), pace.obstacle.clone())
            };
            if rests_at == now && is_idle {
                if lock(&self.supervisor).program_mut().is_running() {
                    lock(&self.record).obstacle_at_rest = obstacle;
                }
                return "the controller is at rest";
            }
            if !lock(&self.supervisor).program_mut().is_running() {
                return "the controller is not running";
            }
            let limit = if has_listed && !is_throttled { HOLD_MAX } else { LONG_HOLD_MAX };
            if now - began > limit + thresholds.warm_up && !is_waiting {
                lock(&self.record).has_outlasted_a_hold = true;
                return "the controller does not come to rest";
            }
            self.pace.pause(rests_at.max(now + POLL), POLL).await;
        }
    }

    fn thresholds_now(&self) -> IdleThresholds {
        let (record, mut thresholds) = (lock(&self.record), self.options.thresholds);
        if record.is_healed && thresholds.quiet > FINAL_IDLE_MAX {
            thresholds.rest = thresholds.rest.max(FINAL_IDLE_MAX);
        }
        // The wait after the first change covers the warm-up, which need not be waited for twice.
        if record.changes == 0 && !record.is_healed && self.rules.profile.starts_quietly {
            thresholds.warm_up = thresholds.rest;
        }
        thresholds
    }

    pub fn expect(&self, request: Expected, within: Duration) {
        lock(&self.target.activity).expect(request, self.pace.clock.now() + within);
    }

    fn prepare_start(&self) {
        lock(&self.target.activity).forget_process();
        lock(&self.record).has_left_a_trace = false;
    }

    pub fn is_previous_release(&self) -> bool {
        lock(&self.supervisor).program().is_previous_release()
    }

    fn heal(&self) {
        lock(&self.pace.state).unskipped = Duration::ZERO;
        if self.options.mock_fault.as_ref().is_some_and(|fault| fault.is_transient()) {
            self.upstreams.inject(None);
            if lock(&self.record).has_met_mock_fault {
                self.expect(Expected::UpstreamRetry, RETRY_MAX);
            }
        }
        let awaits_a_retry = lock(&self.target.activity).awaits_a_retry();
        let awaits_a_retry = {
            let mut record = lock(&self.record);
            record.is_healed = true;
            record.healed_at = self.now();
            record.awaited_a_retry = awaits_a_retry || record.has_excused_a_trace;
            record.awaited_a_retry
        };
        if let Some(late_write) = self.options.late_write {
            let pause = late_write.pause(awaits_a_retry);
            tracing::info!("waiting up to {pause:?} for one more write");
            self.expect(Expected::Reaction, pause);
        }
    }

    fn fault_fired(&self, step: usize) {
        let failures = self.upstreams.failures();
        failures.note_fault();
        let stalls = matches!(
            self.steps.get(step),
            Some(
                Step::Fault { effect: Effect::Delay, .. }
                    | Step::Outage { of: Outage::Cut { .. }, .. }
            )
        );
        if stalls {
            failures.note(Failure::Stall);
        }
    }

    fn has_reacted(&self) -> bool {
        let record = lock(&self.record);
        let facts = record.events.iter().filter_map(Event::fact);
        let mut since_change = facts.skip_while(|fact| !matches!(fact, Fact::Changed(_)));
        since_change.any(|fact| matches!(fact, Fact::Called(call) if call.class.is_write()))
    }

    /// Otherwise a leader election candidate would wait for the dead leader's Lease to expire.
    async fn expire_leases(&self) {
        let api = &*self.backend.api;
        let collections = lock(&self.target.leases).clone();
        for collection in collections {
            let path = format!("{collection}?labelSelector=!apiserver.kubernetes.io/identity");
            let list = send(api, "GET", &path, &Value::Null).await.unwrap_or_default();
            for lease in list["items"].as_array().into_iter().flatten() {
                let name = lease["metadata"]["name"].as_str().unwrap_or_default();
                let expired = json!({"spec": {"holderIdentity": "", "renewTime": "2000-01-01T00:00:00.000000Z"}});
                let _ = send(api, "PATCH", &format!("{collection}/{name}"), &expired).await;
            }
        }
    }
}

impl Host for ProcessHost {
    fn now(&self) -> Duration {
        self.pace.clock.since(self.began)
    }

    fn can_age(&self) -> bool {
        let Some(unskipped_max) = self.options.unskipped_max else { return true };
        let is_spent = lock(&self.pace.state).unskipped > unskipped_max;
        let mut record = lock(&self.record);
        if is_spent && record.is_healed {
            let aged = self.now().saturating_sub(record.healed_at);
            record.aged_only.get_or_insert(aged);
        }
        record.aged_only.is_none()
    }

    /// No wait ends while the process is at work.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        if duration.is_zero() { async {}.boxed() } else { self.hold_after(duration) }
    }

    fn until_idle(&self) -> BoxFuture<'static, ()> {
        self.hold_after(Duration::ZERO)
    }

    fn start(&self) -> BoxFuture<'_, ()> {
        async {
            self.prepare_start();
            // On a busy machine, a process can seem idle between its first list and its informers.
            if !lock(&self.record).is_deposed {
                for resource in &self.rules.profile.watched {
                    self.expect(
                        Expected::FirstWatch(resource.clone()),
                        self.rules.profile.start_max,
                    );
                }
                if self.rules.has_probe {
                    self.expect(Expected::Readiness, self.rules.start_max());
                }
            }
            let started = lock(&self.supervisor).start();
            if let Err(cause) = started {
                lock(&self.record).trouble = Some(Trouble::new("start the controller", cause));
            }
        }
        .boxed()
    }

    fn start_previous_release(&self) -> BoxFuture<'_, ()> {
        async {
            self.prepare_start();
            let started = lock(&self.supervisor).start_previous_release();
            if let Err(cause) = started {
                lock(&self.record).trouble =
                    Some(Trouble::new("start the previous release", cause));
            }
        }
        .boxed()
    }

    fn terminate(&self) -> bool {
        lock(&self.supervisor).send_sigterm()
    }

    fn workloads(&self) -> Option<Arc<dyn Workloads>> {
        self.backend.workloads.clone()
    }

    /// Otherwise a quick reaction would make our own wait look like a pause of the controller's.
    fn step_begins(&self) {
        self.observe_step();
        lock(&self.target.activity).reset();
    }

    fn workloads_moved(&self) {
        lock(&self.pace.state).was_late = false;
        lock(&self.target.activity).reset();
    }

    fn controller_wrote(&self) {
        let broken = self.invariants.take_broken();
        if !broken.is_empty() && !self.is_previous_release() {
            self.report(broken);
        }
    }

    fn kill(&self) -> BoxFuture<'_, ()> {
        async {
            self.look_at_process();
            lock(&self.supervisor).stop();
            if !lock(&self.record).is_deposed {
                self.expire_leases().await;
            }
        }
        .boxed()
    }

    fn record(&self, event: Event<Fact>) {
        if matches!(event.fact(), Some(Fact::Started | Fact::Changed(_))) {
            lock(&self.pace.state).was_late = false;
        }
        match event.fact() {
            Some(Fact::Started | Fact::Resumed(_)) => lock(&self.target.activity).reset(),
            Some(Fact::Changed(change)) => {
                lock(&self.target.activity).reset();
                lock(&self.record).changes += 1;
                let is_last = change.refusal.is_none() && change.step + 1 == self.steps.len();
                if let Some(reaction_max) = self.options.reaction_max
                    && is_last
                    && !self.has_reacted()
                {
                    self.expect(Expected::Reaction, reaction_max);
                }
            }
            Some(Fact::Fired { step, .. }) => {
                lock(&self.target.activity).reset();
                self.fault_fired(*step);
            }
            Some(Fact::Healed) => self.heal(),
            Some(Fact::Deposed) => lock(&self.record).is_deposed = true,
            Some(Fact::Elected) if std::mem::take(&mut lock(&self.record).is_deposed) => {
                lock(&self.target.activity).reset();
            }
            _ => {}
        }
        lock(&self.record).events.push(event);
    }

    fn answer_at(&self, call: &Call, revision: u64) -> Option<Answer> {
        self.backend.answer_at(call, revision)
    }
}
