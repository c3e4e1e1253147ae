//! The state that the executor and the injector share during one run.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crashloop_core::{Case, CheckInfo, Crash, Event, Happening, NoCrash, lock};
use tokio::sync::Notify;

use crate::checks::{WRITES_ACCEPTED, hot_loop};
use crate::lease::Election;
use crate::refusals::Refusals;
use crate::traffic::Traffic;
use crate::write_log::WriteLog;
use crate::{CallClass, Expiry, Fact, Host, NthCall, Outage, Settings, Step, Timeouts};
use crashloop_apiserver::{Api, Call, Verb, Workloads};

pub(super) const CONTROLLER: &str = "controller";
pub(super) const FAULT: &str = "fault";
pub(super) const USER: &str = "user";
pub(super) const JUDGE: &str = "crashloop";

/// One run of one case. The controller talks to it as an [`Api`], while
/// [`execute`](Self::execute) takes the steps.
#[derive(Clone)]
pub struct FaultProxy(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub api: Box<dyn Api>,
    pub host: Arc<dyn Host>,
    pub workloads: Option<Arc<dyn Workloads>>,
    pub steps: Vec<Step>,
    pub seed: Option<u64>,
    pub settings: Settings,
    state: Mutex<State>,
    /// Wakes every task that waits on the state. Ordinary requests do not notify it.
    pub stir: Notify,
}

#[derive(Default)]
pub(super) struct State {
    pub life: Life,
    /// When it was started, or came up.
    pub since: Duration,
    /// Incremented when the controller is killed, so that its in-flight requests are dropped.
    pub incarnation: u32,
    pub has_crashed: bool,
    /// `no-crash` is skipped, so a crash must not keep the other checks from judging.
    pub allows_crashes: bool,
    /// `writes-accepted` is skipped, so no retry of a refused write is waited for or reported.
    pub allows_refusals: bool,
    /// Since its last start, the controller has passed its startup checks: it watches, or acts on
    /// what it listed.
    pub is_under_way: bool,
    /// Since the controller's last start, a fault has made one of its requests fail.
    pub has_met_failure: bool,
    /// Set once it has had SIGTERM: when its grace period ends.
    pub kill_at: Option<Duration>,
    /// What goes wrong in the previous release is no finding.
    pub is_previous_release: bool,
    pub election: Election,
    pub is_healed: bool,
    /// The steps that wait for a request, each with how many of that class are still to come.
    pub armed: Vec<(usize, NthCall)>,
    /// The latest step whose awaited request has arrived.
    pub triggered: Option<usize>,
    /// The steps before this one have been taken, so the requests that they held may proceed.
    pub taken: usize,
    pub outages: Vec<Active>,
    /// By resource.
    pub cuts: BTreeMap<String, Cuts>,
    /// The server's revision before the user's last change.
    pub past_revision: u64,
    /// Set while a change of the user's is in flight. A controller can react to it before the user
    /// has the response, and those requests must follow the change in the history.
    pub held_requests: Option<Vec<Fact>>,
    pub traffic: Traffic,
    pub write_log: WriteLog,
    pub refusals: Refusals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Life {
    #[default]
    Down,
    /// It has made no list or watch yet.
    Starting,
    Up,
    /// It has exited or is about to be killed, and the executor has not handled that yet.
    Dying {
        by_itself: bool,
    },
}

/// What has happened to the watches of one resource.
#[derive(Default)]
pub(super) struct Cuts {
    pub count: u32,
    /// Set by a cut, until the first list or watch after it.
    pub pending: Option<Expiry>,
    /// The oldest version from which a watch can resume.
    pub oldest: u64,
    /// When a watch got 410, until the controller reads the resource again.
    pub expired_at: Option<Duration>,
}

/// An outage in progress or, if it names no outage, a delayed response.
pub(super) struct Active {
    pub step: usize,
    pub outage: Option<Outage>,
    pub changes_left: u32,
}

impl State {
    /// Counts a request, and returns the steps that were waiting for it.
    pub fn due(&mut self, class: &CallClass) -> Vec<usize> {
        let due = self.armed.extract_if(.., |(_, call)| {
            call.class == *class && {
                call.nth = call.nth.saturating_sub(1);
                call.nth == 0
            }
        });
        due.map(|(step, _)| step).collect()
    }

    pub fn note_call(&mut self, call: &Call) {
        self.is_under_way |= call.verb == Verb::Watch || call.is_write() && self.life == Life::Up;
    }

    pub fn is_running(&self) -> bool {
        matches!(self.life, Life::Starting | Life::Up)
    }

    pub fn is_alive(&self, incarnation: u32) -> bool {
        self.is_running() && self.incarnation == incarnation
    }

    pub fn doom(&mut self, by_itself: bool) {
        if self.is_running() {
            self.life = Life::Dying { by_itself: by_itself && self.kill_at.is_none() };
            self.kill_at = None;
            self.incarnation += 1;
        }
    }

    pub fn suffers(&self, is_it: impl Fn(&Outage) -> bool) -> bool {
        self.outages.iter().filter_map(|active| active.outage.as_ref()).any(is_it)
    }
}

impl FaultProxy {
    /// Prepares a run of `case` on the server behind `api`, which must have the CRDs installed. A
    /// violation of only the `skipped` checks does not end the run.
    pub fn new(
        api: impl Api,
        host: Arc<dyn Host>,
        case: &Case<Step>,
        settings: Settings,
        skipped: &[String],
    ) -> Self {
        let is_skipped = |check: CheckInfo| skipped.iter().any(|name| name == check.name);
        let mut state = State { allows_crashes: is_skipped(NoCrash::INFO), ..State::default() };
        state.traffic.allows_hot_loops = is_skipped(hot_loop::INFO);
        let Timeouts { allows_periodic_changes, settle_max, age, .. } = settings.timeouts;
        state.traffic.streak_max = allows_periodic_changes.then_some(settle_max.max(age));
        state.allows_refusals = is_skipped(WRITES_ACCEPTED);
        Self(Arc::new(Shared {
            api: Box::new(api),
            workloads: host.workloads(),
            host,
            steps: case.steps.clone(),
            seed: case.schedule.seed,
            settings,
            state: Mutex::new(state),
            stir: Notify::new(),
        }))
    }

    /// Reports that the controller panicked, whether or not it keeps running. Giving up on a failed
    /// request during startup, or on a lost Lease, is not a crash: Kubernetes restarts the controller.
    pub fn crashed(&self, crash: Crash) {
        let mut state = self.0.state();
        if state.has_met_failure && !state.is_under_way || state.election.is_former_leader {
            return self.0.happened(CONTROLLER, Happening::Note(format!("gives up: {crash}")));
        }
        if state.allows_crashes || state.is_previous_release {
            return self.0.happened(CONTROLLER, Happening::Note(crash.to_string()));
        }
        state.has_crashed = true;
        self.0.happened(CONTROLLER, Happening::Crash(crash));
        if !self.0.settings.timeouts.age.is_zero() {
            self.0.stir.notify_waiters();
        }
    }

    /// Says that the controller ended by itself. It will be started again, as Kubernetes would.
    pub fn exited(&self, how: &str) {
        let mut state = self.0.state();
        if state.is_running() {
            state.doom(true);
            self.0.record(CONTROLLER, Fact::Exited(how.to_owned()));
            self.0.stir.notify_waiters();
        }
    }
}

impl Shared {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes the state in a way that someone may be waiting for.
    pub fn announce<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.stir.notify_waiters();
        result
    }

    pub fn has_workload_work(&self) -> bool {
        self.workloads.as_ref().is_some_and(|workloads| workloads.has_work())
    }

    /// Records the requests that were held back while a step was being taken.
    pub fn release_held_requests(&self) {
        let mut state = self.state();
        for request in state.held_requests.take().unwrap_or_default() {
            self.record(CONTROLLER, request);
        }
    }

    pub async fn until(&self, is_so: impl Fn(&State) -> bool) {
        loop {
            let stirred = self.stir.notified();
            if is_so(&self.state()) {
                return;
            }
            stirred.await;
        }
    }

    pub fn record(&self, lane: &str, fact: Fact) {
        self.happened(lane, Happening::Fact(fact));
    }

    pub fn fired(&self, step: usize, sort: impl ToString, words: String) {
        self.record(FAULT, Fact::Fired { step, sort: sort.to_string(), words });
    }

    fn happened(&self, lane: &str, what: Happening<Fact>) {
        self.host.record(Event { at: self.host.now(), lane: lane.to_owned(), what });
    }
}
