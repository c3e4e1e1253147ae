//! The controller's side of a run: counts each request, injects its fault and records it.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::fields::TOUCH;
use crate::latency::latency_ms;
use crate::lease::Standing;
use crate::state::{Active, CONTROLLER, Life, Shared};
use crate::{CallClass, Effect, Fact, FaultProxy, Step, expiry, watch};
use crashloop_apiserver::{Answer, Api, Call, Status, Verb};

/// Shorter than most Pods have, since a process that ignores SIGTERM costs all of it.
const GRACE_PERIOD: Duration = Duration::from_secs(5);

impl Api for FaultProxy {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        let proxy = Arc::clone(&self.0);
        async move {
            let incarnation = proxy.state().incarnation;
            let answer = if call.is_lease_or_event() || call.verb == Verb::Other {
                proxy.travel("call", call.path()).await;
                proxy.pass_by(&call).await
            } else {
                proxy.intercept(call, incarnation).await
            };
            if proxy.state().incarnation == incarnation {
                return answer;
            }
            // A controller that is being killed must not live to see an error.
            proxy.until(|state| !matches!(state.life, Life::Dying { .. })).await;
            Answer::Lost
        }
        .boxed()
    }
}

/// Keeps the controller from counting as idle while a request is in flight.
struct InFlight<'a>(&'a Shared);

impl<'a> InFlight<'a> {
    fn new(proxy: &'a Shared) -> Self {
        proxy.state().traffic.in_flight += 1;
        Self(proxy)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.state().traffic.in_flight -= 1;
    }
}

impl Shared {
    async fn intercept(self: &Arc<Self>, call: Call, incarnation: u32) -> Answer {
        let class = CallClass::of(&call);
        self.state().note_call(&call);
        if class.is_list_or_watch() {
            self.announce(|state| {
                if state.life == Life::Starting {
                    state.life = Life::Up;
                    state.since = self.host.now();
                    state.traffic.last_activity = state.since;
                }
            });
            watch::stall(self, &call.resource).await;
        }
        let in_flight = InFlight::new(self);
        self.travel("call", call.path()).await;
        let fault = self.take_due_steps(&call, &class).await;
        if !self.state().is_alive(incarnation) {
            return Answer::Lost;
        }
        let tampered = match fault {
            Some((step, effect)) => self.before(step, effect, &call).await,
            None => None,
        };
        let answer = match tampered.or_else(|| expiry::expire(self, &call)) {
            Some(answer) => answer,
            None => self.forward(&call).await,
        };
        expiry::note_list(self, &call, &answer);
        self.count(&call, class, &answer);
        drop(in_flight);
        match (fault, watch::relay(self, &call, answer)) {
            (Some((step, effect)), answer) => self.after(step, effect, &call, answer).await,
            (None, answer) => answer,
        }
    }

    /// For a request that takes no faults, and does not count as work.
    async fn pass_by(&self, call: &Call) -> Answer {
        if let Some(failure) = self.state().election.block(call) {
            return failure;
        }
        let answer = self.forward(call).await;
        if call.resource == "leases" {
            let mut state = self.state();
            let is_starting = !state.write_log.has_user_written;
            let is_awaited = state.election.standing != Standing::Leader;
            if state.election.note(call, &answer, is_starting) {
                self.record(CONTROLLER, Fact::Elected);
            }
            if is_awaited {
                self.stir.notify_waiters();
            }
        } else if call.is_write() {
            self.note_event(call, &answer);
        }
        answer
    }

    async fn forward(&self, call: &Call) -> Answer {
        let answer = self.api.send(call.clone()).await;
        if call.is_write() {
            self.host.controller_wrote();
            let state = &mut *self.state();
            state.refusals.note(call, &answer, self.host.now(), state.is_healed);
        }
        answer
    }

    /// Waits for a latency that depends on the seed and `what`, so other requests do not affect it.
    pub(super) async fn travel(&self, sort: &str, what: &str) {
        if !self.settings.latency {
            return;
        }
        let is_healed = self.state().is_healed;
        let ms = match self.seed {
            Some(seed) if !is_healed => {
                latency_ms(seed, sort, what, self.state().traffic.turn(what))
            }
            _ => 1,
        };
        self.host.sleep(Duration::from_millis(ms)).await;
    }

    /// Lets the executor take any step that waits for this request, and returns the fault for it.
    async fn take_due_steps(&self, call: &Call, class: &CallClass) -> Option<(usize, Effect)> {
        let mut fault = None;
        let due = self.state().due(class);
        for step in due {
            if let Step::Fault { effect, .. } = self.steps[step] {
                fault = fault.or(Some((step, effect)));
            } else {
                self.fired(step, "a step overtakes a call", format!("{call}: it is overtaken"));
                self.announce(|state| state.triggered = Some(step));
                self.until(|state| state.taken > step).await;
            }
        }
        fault
    }

    /// The part of a fault that happens before the request reaches the server. It may respond in
    /// the server's place.
    async fn before(&self, step: usize, effect: Effect, call: &Call) -> Option<Answer> {
        let touch = |value: Value| json!({"metadata": {"annotations": {TOUCH: value}}});
        let (has_fired, answer) = match effect {
            Effect::Fail => (true, Some(Status::internal("injected by crashloop").into())),
            Effect::Throttle => (true, Some(Status::too_many_requests(1).into())),
            Effect::Conflict => {
                let touched = self.meddle("PATCH", call, touch("true".into())).await;
                (touched && self.meddle("PATCH", call, touch(Value::Null)).await, None)
            }
            Effect::Gone => {
                let is_child = self.state().write_log.is_child(&call.key());
                (is_child && self.meddle("DELETE", call, Value::Null).await, None)
            }
            Effect::Stale => {
                let revision = self.state().past_revision;
                let allowed = call.allows_stale() && revision > 0;
                let answer = allowed.then(|| self.host.answer_at(call, revision)).flatten();
                (answer.is_some(), answer)
            }
            Effect::Terminate => {
                let is_sent = self.host.terminate();
                if is_sent {
                    self.announce(|state| state.kill_at = Some(self.host.now() + GRACE_PERIOD));
                }
                (is_sent, None)
            }
            Effect::LoseReply | Effect::Delay | Effect::Kill => (false, None),
        };
        if has_fired {
            self.state().has_met_failure |= matches!(effect, Effect::Fail | Effect::Throttle);
            self.fired(step, effect, format!("{call}: {effect}"));
        }
        answer
    }

    async fn after(&self, step: usize, effect: Effect, call: &Call, answer: Answer) -> Answer {
        if matches!(effect, Effect::LoseReply | Effect::Delay | Effect::Kill) {
            self.fired(step, effect, format!("{call}: {effect}"));
        }
        match effect {
            Effect::LoseReply => {
                self.state().traffic.fail();
                self.state().has_met_failure = true;
                return Answer::Lost;
            }
            Effect::Kill => self.announce(|state| state.doom(false)),
            Effect::Delay => {
                self.state().outages.push(Active { step, outage: None, changes_left: 1 });
                let is_held = |active: &Active| active.step == step;
                self.until(|state| state.is_healed || !state.outages.iter().any(is_held)).await;
            }
            _ => {}
        }
        answer
    }

    /// Acts as another client on the object that `call` names, and returns whether that worked.
    async fn meddle(&self, method: &str, call: &Call, body: Value) -> bool {
        let path = call.path().strip_suffix(&call.subresource).unwrap_or(call.path());
        let meddling = Call::new(method, path.trim_end_matches('/'), &body);
        !call.name.is_empty()
            && matches!(self.api.send(meddling).await, Answer::Done(reply) if reply.status().is_success())
    }
}
