//! The address that the controller is given. It outlives the cluster of each run.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crashloop_apiserver::{Answer, Api, Call, Event, EventKind, Loopback, Verb};
use crashloop_core::{Trouble, lock};
use crashloop_program::{ApiAccess, Clock, Environment, Failure, FailureLog};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::runtime::Handle;

use super::activity::{Activity, Expected, RequestKind};

/// A 429 response asks the client to retry after one second.
pub(super) const RETRY_MAX: Duration = Duration::from_millis(1500);
/// client-go's first back-off is up to 1.6 s.
const REWATCH_MAX: Duration = Duration::from_millis(2200);

pub(super) struct ApiProxy {
    /// That of the server's thread. A timer on it fires only once the server has had its turn.
    pub runtime: Handle,
    target: Arc<Mutex<Option<ProxyTarget>>>,
    loopback: Loopback,
}

/// Where requests go, and what takes note of them.
#[derive(Clone)]
pub(super) struct ProxyTarget {
    pub api: Arc<dyn Api>,
    pub activity: Arc<Mutex<Activity>>,
    pub failures: FailureLog,
    pub clock: Clock,
    /// The collections in which the controller has written a Lease.
    pub leases: Arc<Mutex<BTreeSet<String>>>,
}

impl ApiProxy {
    pub fn start(environment: &Environment) -> Result<Self, Trouble> {
        let (target, runtime) =
            (Arc::new(Mutex::new(None::<ProxyTarget>)), Arc::new(OnceLock::new()));
        let shared = (Arc::clone(&target), Arc::clone(&runtime));
        let api = move |call: Call| {
            shared.1.get_or_init(Handle::current);
            match lock(&shared.0).clone() {
                Some(target) => target.pass(call).boxed(),
                None => std::future::ready(Answer::Lost).boxed(),
            }
        };
        let doing = "serve the API on loopback";
        let loopback =
            Loopback::serve_in(environment, api).map_err(|cause| Trouble::new(doing, cause))?;
        let _ = loopback.client().send(&Call::new("GET", "/readyz", &Value::Null));
        let runtime =
            runtime.get().cloned().ok_or_else(|| Trouble::new(doing, "no call arrives"))?;
        Ok(Self { runtime, target, loopback })
    }

    pub fn access(&self) -> ApiAccess {
        self.loopback.access()
    }

    pub fn point_at(&self, target: Option<ProxyTarget>) {
        *lock(&self.target) = target;
    }
}

impl ProxyTarget {
    async fn pass(self, call: Call) -> Answer {
        lock(&self.activity).has_requested = true;
        if call.is_lease_or_event() {
            if call.resource == "leases" && call.is_write() {
                let collection = call.path().strip_suffix(&call.name).unwrap_or(call.path());
                lock(&self.leases).insert(collection.trim_end_matches('/').to_owned());
            }
            return self.send(call).await;
        }
        let (verb, resource) = (call.verb, call.resource.clone());
        let request = format!("{verb} {}", call.path());
        let kind = match verb {
            Verb::List | Verb::Watch => RequestKind::ListOrWatch,
            Verb::Get | Verb::Other => RequestKind::Read,
            _ => RequestKind::Write,
        };
        let watch = Expected::Watch(resource.clone());
        let is_rewatch = {
            let mut activity = lock(&self.activity);
            let is_rewatch = kind == RequestKind::ListOrWatch && activity.expects(&watch);
            if is_rewatch {
                activity.fulfil(&watch);
            }
            if verb == Verb::Watch {
                activity.fulfil(&Expected::FirstWatch(resource));
            } else {
                activity.stride.note_work();
            }
            activity.call(request.clone(), kind, self.clock.now());
            is_rewatch
        };
        let answer = self.send(call).await;
        let status = match answer {
            Answer::Watch(events) => return Answer::Watch(self.follow(events, watch)),
            Answer::Done(ref response) => response.status().as_u16(),
            Answer::Lost => 500,
        };
        match status {
            410 | 429 | 500.. if verb == Verb::Watch || is_rewatch => {
                self.expect(watch, REWATCH_MAX)
            }
            429 | 500.. => {
                let is_list = kind == RequestKind::ListOrWatch;
                let retry = match status {
                    429 => Expected::Retry(request.clone()),
                    _ => Expected::AnyRequest,
                };
                self.expect(retry, if is_list { REWATCH_MAX } else { RETRY_MAX });
                lock(&self.activity).failed(request);
            }
            // A conflict is usually retried at once, but a controller may put that off too.
            409 if verb != Verb::Create => lock(&self.activity).failed(request),
            _ => {}
        }
        answer
    }

    /// Sends a request on, and notes it if it fails.
    async fn send(&self, call: Call) -> Answer {
        let mut hang_up = HangUp(Some(self.failures.clone()));
        let answer = self.api.send(call).await;
        match &answer {
            Answer::Lost => return answer,
            Answer::Done(response) if response.status().as_u16() >= 400 => {
                self.failures.note(Failure::Status(response.status().as_u16()));
            }
            _ => {}
        }
        hang_up.0 = None;
        answer
    }

    /// Expects a new watch after this one has ended, or has been told that it expired.
    fn follow(
        self,
        events: BoxStream<'static, Event>,
        watch: Expected,
    ) -> BoxStream<'static, Event> {
        let (on_error, expired) = (self.clone(), watch.clone());
        let events = events.inspect(move |event| {
            if event.kind == EventKind::Error {
                on_error.failures.note(Failure::Status(410));
                on_error.expect(expired.clone(), REWATCH_MAX);
            }
        });
        let hang_up = HangUp(Some(self.failures.clone()));
        let end = stream::once(async move {
            drop(hang_up);
            self.expect(watch, REWATCH_MAX);
        });
        events.chain(end.filter_map(|()| async { None })).boxed()
    }

    fn expect(&self, request: Expected, within: Duration) {
        lock(&self.activity).expect(request, self.clock.now() + within);
    }
}

/// Notes a failed connection when it is dropped: either side has hung up, or the client timed out.
struct HangUp(Option<FailureLog>);

impl Drop for HangUp {
    fn drop(&mut self) {
        if let Some(failures) = &self.0 {
            failures.note(Failure::Connection);
        }
    }
}

/// Wraps `api` so that the time it takes does not count as the controller's idle time.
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
