//! The address that the controller is given. It outlives the clusters and trials behind it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crashloop_apiserver::{Answer, Api, Call, EventKind, Loopback, Verb};
use crashloop_core::Trouble;
use crashloop_program::ApiAccess;
use futures::{FutureExt, StreamExt, stream};
use serde_json::Value;
use tokio::runtime::Handle;

use super::activity::{Activity, Debt, Sort};
use crate::lock;

/// A 429 asks for one second.
pub(super) const RETRY_MAX: Duration = Duration::from_millis(1500);
/// client-go's first back-off is up to 1.6 s.
const REWATCH_MAX: Duration = Duration::from_millis(2200);

pub(super) struct Front {
    /// That of the server's thread. A timer on it fires only once the server has had its turn.
    pub runtime: Handle,
    gate: Arc<Mutex<Option<Gate>>>,
    loopback: Loopback,
}

/// Where calls go, and what takes note of them.
#[derive(Clone)]
pub(super) struct Gate {
    pub api: Arc<dyn Api>,
    pub activity: Arc<Mutex<Activity>>,
    /// The collections in which the controller has written a Lease.
    pub leases: Arc<Mutex<BTreeSet<String>>>,
}

impl Front {
    pub fn start() -> Result<Self, Trouble> {
        let (gate, runtime) = (Arc::new(Mutex::new(None::<Gate>)), Arc::new(OnceLock::new()));
        let shared = (Arc::clone(&gate), Arc::clone(&runtime));
        let api = move |call: Call| {
            shared.1.get_or_init(Handle::current);
            match lock(&shared.0).clone() {
                Some(gate) => gate.pass(call).boxed(),
                None => std::future::ready(Answer::Lost).boxed(),
            }
        };
        let doing = "serve the API on loopback";
        let loopback = Loopback::serve(api).map_err(|cause| Trouble::new(doing, cause))?;
        let _ = loopback.client().send(&Call::new("GET", "/readyz", &Value::Null));
        let runtime =
            runtime.get().cloned().ok_or_else(|| Trouble::new(doing, "no call arrives"))?;
        Ok(Self { runtime, gate, loopback })
    }

    pub fn access(&self) -> ApiAccess {
        self.loopback.access()
    }

    pub fn lead_to(&self, gate: Option<Gate>) {
        *lock(&self.gate) = gate;
    }
}

impl Gate {
    async fn pass(self, call: Call) -> Answer {
        lock(&self.activity).has_called = true;
        if call.is_lease_or_event() {
            if call.resource == "leases" && call.is_write() {
                let collection = call.path().strip_suffix(&call.name).unwrap_or(call.path());
                lock(&self.leases).insert(collection.trim_end_matches('/').to_owned());
            }
            return self.api.send(call).await;
        }
        let (verb, watch) = (call.verb, Debt::Watch(call.resource.clone()));
        let sort = match verb {
            Verb::List | Verb::Watch => Sort::Survey,
            Verb::Get | Verb::Other => Sort::Read,
            _ => Sort::Write,
        };
        let resource = call.resource.clone();
        let was_owed = {
            let mut activity = lock(&self.activity);
            let was_owed = sort == Sort::Survey && activity.owes(&watch);
            if was_owed {
                activity.pay(&watch);
            }
            activity.call(format!("{verb} {}", call.path()), sort, Instant::now());
            was_owed
        };
        let answer = self.api.send(call).await;
        let code = match answer {
            Answer::Watch(events) => {
                let (on_error, on_end) = (self.clone(), self);
                let ended = Debt::Watch(resource);
                let events = events.inspect(move |event| {
                    if event.kind == EventKind::Error {
                        on_error.owe(watch.clone(), REWATCH_MAX);
                    }
                });
                let end = stream::once(async move { on_end.owe(ended, REWATCH_MAX) });
                return Answer::Watch(events.chain(end.filter_map(|()| async { None })).boxed());
            }
            Answer::Done(ref reply) => reply.status().as_u16(),
            Answer::Lost => 500,
        };
        match code {
            410 | 429 | 500.. if verb == Verb::Watch || was_owed => self.owe(watch, REWATCH_MAX),
            429 | 500.. => {
                self.owe(Debt::Retry, if sort == Sort::Survey { REWATCH_MAX } else { RETRY_MAX })
            }
            _ => {}
        }
        answer
    }

    fn owe(&self, debt: Debt, within: Duration) {
        lock(&self.activity).owe(debt, Instant::now() + within);
    }
}

/// `api`, with the time that it takes kept from counting as the controller's rest.
pub(super) fn timed(api: Arc<dyn Api>, activity: &Arc<Mutex<Activity>>) -> impl Api + use<> {
    struct Serving(Arc<Mutex<Activity>>);
    impl Drop for Serving {
        fn drop(&mut self) {
            lock(&self.0).serving -= 1;
        }
    }
    let activity = Arc::clone(activity);
    move |call: Call| {
        lock(&activity).serving += 1;
        let serving = Serving(Arc::clone(&activity));
        api.send(call).inspect(move |_| drop(serving)).boxed()
    }
}
