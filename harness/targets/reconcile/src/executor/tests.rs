//! The order of a history on a machine so busy that anything may be late.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crashloop_apiserver::{Api, ApiServer, Call, Cluster, Verb};
use crashloop_core::{Event, lock};
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::{Fact, FaultProxy, Host, Plan, Settings, Timeouts};

/// A second passes between any two looks at its clock.
#[derive(Default)]
struct BusyHost {
    clock: Mutex<Duration>,
    history: Mutex<Vec<&'static str>>,
    steps_begun: Mutex<u32>,
}

impl Host for BusyHost {
    fn now(&self) -> Duration {
        let mut clock = lock(&self.clock);
        *clock += Duration::from_secs(1);
        *clock
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        if duration.is_zero() { async {}.boxed() } else { self.until_idle() }
    }

    fn until_idle(&self) -> BoxFuture<'static, ()> {
        lock(&self.history).push("idle");
        async {}.boxed()
    }

    fn start(&self) -> BoxFuture<'_, ()> {
        async {}.boxed()
    }

    fn step_begins(&self) {
        *lock(&self.steps_begun) += 1;
    }

    fn kill(&self) -> BoxFuture<'_, ()> {
        async {}.boxed()
    }

    fn record(&self, event: Event<Fact>) {
        let word = match event.fact() {
            Some(Fact::Changed(_)) => "change",
            Some(Fact::Called(_)) => "request",
            Some(Fact::Healed) => "heal",
            Some(Fact::Settled(_)) => "settled",
            _ => return,
        };
        lock(&self.history).push(word);
    }
}

/// The history of a case that creates one ConfigMap. `proxy` is set before it begins.
fn history(api: impl Api, host: Arc<BusyHost>, proxy: &OnceLock<FaultProxy>) -> Vec<&'static str> {
    let brief = Duration::from_millis(10);
    let timeouts = Timeouts {
        allows_periodic_changes: false,
        age: Duration::ZERO,
        start_max: brief,
        restart: Duration::ZERO,
        rest: brief,
        rest_after_failure: brief,
        step_max: brief,
        quiet: brief,
        quiet_when_busy: brief,
        busy_calls: 1,
        settle_max: Duration::from_secs(3600),
    };
    let settings = Settings { kinds: Vec::new(), ignored: Vec::new(), timeouts, latency: false };
    let sample = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    let case = Plan::new(&[], vec![sample]).unwrap().clean();
    let proxy = proxy.get_or_init(|| FaultProxy::new(api, host.clone(), &case, settings, &[]));
    proxy.execute().now_or_never().unwrap().unwrap();
    lock(&host.history).clone()
}

#[test]
fn a_wait_that_has_already_passed_still_lets_the_controller_finish() {
    let history = history(Cluster::new(ApiServer::new()), Arc::default(), &OnceLock::new());
    assert_eq!(history, ["idle", "change", "idle", "heal", "idle", "settled"]);
}

#[test]
fn a_reaction_that_overtakes_the_user_s_response_follows_the_change() {
    let (cluster, proxy) =
        (Cluster::new(ApiServer::new()), Arc::new(OnceLock::<FaultProxy>::new()));
    let controller = Arc::clone(&proxy);
    let api = move |call: Call| {
        let is_change = call.verb == Verb::Create && call.path().ends_with("/configmaps");
        let (response, controller) = (cluster.send(call), controller.get().unwrap().clone());
        async move {
            let response = response.await;
            if is_change {
                let path = "/api/v1/namespaces/default/configmaps/a";
                controller.send(Call::new("GET", path, &Value::Null)).await;
            }
            response
        }
        .boxed()
    };
    assert_eq!(history(api, Arc::default(), &proxy)[..3], ["idle", "change", "request"]);
}

#[test]
fn the_host_learns_of_a_step_before_the_controller_can_react_to_it() {
    let (cluster, host) = (Cluster::new(ApiServer::new()), Arc::<BusyHost>::default());
    let begun_at_create = Arc::new(OnceLock::new());
    let (observed, seen) = (Arc::clone(&host), Arc::clone(&begun_at_create));
    let api = move |call: Call| {
        if call.verb == Verb::Create && call.path().ends_with("/configmaps") {
            seen.set(*lock(&observed.steps_begun)).unwrap();
        }
        cluster.send(call)
    };
    history(api, host, &OnceLock::new());
    assert_eq!(begun_at_create.get(), Some(&1));
}
