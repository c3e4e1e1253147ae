//! The endpoints of one trial: the real clock, the process, and the record.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use crashloop_apiserver::{Answer, Call};
use crashloop_core::{Event, Happening, Trouble};
use crashloop_program::{Program, UpstreamCall, Upstreams};
use crashloop_reconcile::{Fact, Host, Trial};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::activity::Debt;
use super::front::{Gate, RETRY_MAX};
use super::tempo::START_MAX;
use super::{Lessons, Staging, Tempo};
use crate::cluster::{Backend, send};
use crate::lock;

pub(super) const POLL: Duration = Duration::from_millis(4);
/// One wait is drawn out by no more than this, which is enough to count a hot loop.
const HOLD_MAX: Duration = Duration::from_secs(12);
/// A start may be drawn out by this much, if the process is computing all the while.
const START_HOLD_MAX: Duration = Duration::from_secs(90);

pub(super) struct Stage {
    pub this: Weak<Self>,
    pub began: Instant,
    pub program: Arc<Mutex<Program>>,
    pub upstreams: Arc<Upstreams>,
    pub backend: Backend,
    /// Straight to the cluster, past the trial.
    pub gate: Gate,
    pub staging: Staging,
    pub tempo: Tempo,
    pub lessons: Lessons,
    pub settle: Option<Duration>,
    pub has_probe: bool,
    pub trial: Mutex<Option<Trial>>,
    pub record: Mutex<Record>,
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
    pub has_met_twist: bool,
    pub has_last_crash: bool,
    /// Since the process was last started.
    pub has_met_fault: bool,
    /// Since the process was last started. Its exit may be seen some time after the trace.
    pub has_left_a_trace: bool,
    pub has_excused_a_trace: bool,
    pub has_outlasted_a_hold: bool,
}

impl Stage {
    pub fn happened(&self, lane: &str, what: Happening<Fact>) {
        self.record(Event { at: self.now(), lane: lane.to_owned(), what });
    }

    /// Waits until the process is at rest.
    pub async fn hold(&self) {
        let began = Instant::now();
        let limit = if lock(&self.gate.activity).has_surveyed { HOLD_MAX } else { START_HOLD_MAX };
        loop {
            let (now, is_healed) = (Instant::now(), lock(&self.record).is_healed);
            let (is_at_rest, is_in_debt) = {
                let activity = lock(&self.gate.activity);
                let spins = is_healed && activity.is_spinning(now);
                (activity.is_at_rest(&self.tempo, now) && !spins, activity.owes_by(now))
            };
            if is_at_rest || !lock(&self.program).is_running() {
                return;
            }
            if now - began > limit + self.tempo.warm_up && !is_in_debt {
                lock(&self.record).has_outlasted_a_hold = true;
                return;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn owe(&self, debt: Debt, within: Option<Duration>) {
        within
            .into_iter()
            .for_each(|it| lock(&self.gate.activity).owe(debt.clone(), Instant::now() + it));
    }

    fn heal(&self) {
        self.owe(Debt::Reaction, self.staging.late_write_max);
        if self.staging.mock_fault.as_ref().is_some_and(|mock_fault| mock_fault.is_transient()) {
            self.upstreams.inject(None);
            let has_met_twist = lock(&self.record).has_met_twist;
            self.owe(Debt::UpstreamRetry, has_met_twist.then_some(RETRY_MAX));
        }
    }

    /// A candidate would otherwise wait out the dead leader's term.
    async fn expire_leases(&self) {
        let api = &*self.backend.api;
        let collections = lock(&self.gate.leases).clone();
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

impl Host for Stage {
    fn now(&self) -> Duration {
        self.began.elapsed()
    }

    /// No wait of the trial's ends while the process is at work.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let stage = self.this.upgrade().filter(|_| !duration.is_zero());
        async move {
            if let Some(stage) = stage {
                tokio::time::sleep(duration).await;
                stage.hold().await;
            }
        }
        .boxed()
    }

    fn start(&self) -> BoxFuture<'_, ()> {
        async {
            lock(&self.gate.activity).forgive();
            lock(&self.record).has_met_fault = false;
            lock(&self.record).has_left_a_trace = false;
            self.owe(Debt::Readiness, self.has_probe.then(|| self.settle.unwrap_or(START_MAX)));
            let started = lock(&self.program).start();
            if let Err(cause) = started {
                lock(&self.record).trouble = Some(Trouble::new("start the controller", cause));
            }
        }
        .boxed()
    }

    fn kill(&self) -> BoxFuture<'_, ()> {
        async {
            self.look_at_process();
            lock(&self.program).stop();
            self.expire_leases().await;
        }
        .boxed()
    }

    fn record(&self, event: Event<Fact>) {
        match event.fact() {
            Some(Fact::Started | Fact::Resumed(_)) => lock(&self.gate.activity).provoke(),
            Some(Fact::Changed(change)) => {
                lock(&self.gate.activity).provoke();
                lock(&self.record).changes += 1;
                if change.refusal.is_none() && change.step + 1 == self.staging.steps {
                    self.owe(
                        Debt::Reaction,
                        self.staging.reaction_max.filter(|_| !self.has_reacted()),
                    );
                }
            }
            Some(Fact::Fired { .. }) => {
                lock(&self.gate.activity).provoke();
                lock(&self.record).has_met_fault = true;
            }
            Some(Fact::Healed) => {
                lock(&self.record).is_healed = true;
                self.heal();
            }
            _ => {}
        }
        lock(&self.record).events.push(event);
    }

    fn answer_at(&self, call: &Call, revision: u64) -> Option<Answer> {
        self.backend.answer_at(call, revision)
    }
}

impl Stage {
    fn has_reacted(&self) -> bool {
        let record = lock(&self.record);
        let facts = record.events.iter().filter_map(Event::fact);
        let mut since_change = facts.skip_while(|fact| !matches!(fact, Fact::Changed(_)));
        since_change.any(|fact| matches!(fact, Fact::Called(call) if call.class.is_write()))
    }
}
