//! Mocks of the HTTP services that a subject calls: `--upstream NAME=FILE`.

mod call;
mod error;
mod exchange;
mod fault;
mod file;
mod order;
mod pod_ports;
mod redis;
mod route;
mod script;

pub use fault::MockFault;
pub use pod_ports::PodPorts;
pub use redis::{FindPod, RedisPods};
pub use script::{Script, ScriptedReply};

use crate::clock::Clock;
use crate::environment::Environment;
use crate::failures::{Failure, FailureLog};
use crate::net::{Abort, Incoming, Server};
use bytes::Bytes;
pub use call::UpstreamCall;
use crashloop_manifest::json::each_string;
pub use error::UpstreamError;
use fault::Change;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use pod_ports::Protocol;
use route::Route;
use serde_json::Value;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::Notify;

const CALLS_MAX: usize = 1000;

/// The running mocks. Each answers with its sample until a fault is injected. Dropping them stops them.
#[derive(Debug, Default)]
pub struct Upstreams {
    mocks: Vec<Mock>,
    /// These have no URL, and no faults.
    pod_servers: Vec<Server>,
    state: State,
    failures: FailureLog,
}

#[derive(Debug)]
struct Mock {
    name: String,
    routes: Arc<[Route]>,
    server: Server,
}

#[derive(Clone, Debug, Default)]
struct State {
    fault_and_calls: Arc<Mutex<(Option<MockFault>, Vec<UpstreamCall>)>>,
    /// Wakes the stalled responses when the fault changes.
    injected: Arc<Notify>,
}

impl State {
    fn lock(&self) -> MutexGuard<'_, (Option<MockFault>, Vec<UpstreamCall>)> {
        self.fault_and_calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Upstreams {
    /// Serves each file, which is one body or a list of `method`, `path`, `status` and `body`.
    pub fn serve(
        files: &[(String, PathBuf)],
        environment: &Environment,
    ) -> Result<Self, UpstreamError> {
        Self::serve_with_pods(files, &PodPorts::default(), environment)
    }

    /// The same, and serves each of `pods` on every Pod's address. That takes a sandbox.
    pub fn serve_with_pods(
        files: &[(String, PathBuf)],
        pods: &PodPorts,
        environment: &Environment,
    ) -> Result<Self, UpstreamError> {
        let (mut upstreams, Environment { network, clock }) = (Self::default(), environment);
        // The fixed ports come first, so that no mock takes one of them by chance.
        for (&port, protocol) in &pods.0 {
            let listener =
                network.listen_on_every_address(port).ok_or(UpstreamError::NoSandbox(port))??;
            upstreams.pod_servers.push(match protocol {
                Protocol::Http(routes) => upstreams.serve_http(
                    &format!("{}{port}", PodPorts::PREFIX),
                    routes,
                    listener,
                    clock,
                )?,
                Protocol::Other(exchanges) => {
                    let (exchanges, failures) = (Arc::clone(exchanges), upstreams.failures.clone());
                    let serve =
                        move |socket| Arc::clone(&exchanges).answer(socket, failures.clone());
                    Server::accept_on(listener, clock, "tcp", serve)?
                }
            });
        }
        for (name, file) in files {
            if Script::NAMES.contains(&name.as_str()) || name.starts_with(PodPorts::PREFIX) {
                return Err(UpstreamError::NoPods(name.clone()));
            }
            if upstreams.mocks.iter().any(|mock| mock.name == *name) {
                return Err(UpstreamError::Twice(name.clone()));
            }
            let routes: Arc<[Route]> = file::read(file)?.into();
            let server = upstreams.serve_http(name, &routes, network.listen(0)?, clock)?;
            upstreams.mocks.push(Mock { name: name.clone(), routes, server });
        }
        Ok(upstreams)
    }

    fn serve_http(
        &self,
        name: &str,
        routes: &Arc<[Route]>,
        listener: TcpListener,
        clock: &Clock,
    ) -> std::io::Result<Server> {
        let shared = (name.to_owned(), routes.clone(), self.state.clone(), self.failures.clone());
        let service = tower::service_fn(move |request| {
            let (name, routes, state, failures) = shared.clone();
            async move { answer(name, &routes, &state, &failures, request).await }
        });
        Server::serve_on(listener, clock, None, service)
    }

    pub(crate) fn pod_ports(&self) -> Vec<u16> {
        self.pod_servers.iter().map(Server::port).collect()
    }

    /// Each mock's name and URL, for [`Endpoints`](crate::Endpoints).
    pub fn urls(&self) -> Vec<(String, String)> {
        self.mocks.iter().map(|mock| (mock.name.clone(), mock.server.url())).collect()
    }

    /// Where the mocks note each request that failed. The program's other servers share it.
    pub fn failures(&self) -> &FailureLog {
        &self.failures
    }

    /// Fills in `{upstream:NAME}` in each string of `value`.
    pub fn fill(&self, value: &mut Value) {
        for (name, url) in self.urls() {
            let placeholder = format!("{{upstream:{name}}}");
            each_string(value, &mut |text| *text = text.replace(&placeholder, &url));
        }
    }

    /// Each single change to each response, the likeliest to break a program first, whatever their
    /// route. [`MockFault::kind`] groups them.
    pub fn faults(&self) -> Vec<MockFault> {
        let each = self.mocks.iter().flat_map(|mock| {
            mock.routes.iter().flat_map(|route| MockFault::all(&mock.name, route))
        });
        let mut faults: Vec<MockFault> = each.collect();
        faults.sort_by_cached_key(MockFault::rank);
        faults
    }

    /// Changes the responses from now on. `None` puts the samples back, and ends any stall.
    pub fn inject(&self, mock_fault: Option<&MockFault>) {
        self.state.lock().0 = mock_fault.cloned();
        self.state.injected.notify_waiters();
    }

    /// The requests received since this was last called; at most 1,000.
    pub fn take_calls(&self) -> Vec<UpstreamCall> {
        std::mem::take(&mut self.state.lock().1)
    }
}

async fn answer(
    name: String,
    routes: &[Route],
    state: &State,
    failures: &FailureLog,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Abort> {
    let (head, mut body) = request.into_parts();
    while body.frame().await.transpose().map_err(|_| Abort)?.is_some() {}
    let (method, mut path) = (head.method.to_string(), head.uri.path().to_owned());
    let route = Route::choose(routes, &method, &head.uri);
    if route.is_none() && routes.iter().any(|route| route.takes(&method, &path)) {
        path = format!("{path}?{}", head.uri.query().unwrap_or_default());
    }
    let change = || Some(state.lock().0.as_ref()?.change_to(&name, route?)?.clone());
    let first = change();
    let is_faulted = first.is_some();
    let call = UpstreamCall {
        name: name.clone(),
        method,
        path,
        route: route.map(Route::name),
        is_faulted,
    };
    if state.lock().1.len() < CALLS_MAX {
        state.lock().1.push(call);
    }
    match (first.as_ref().and_then(Change::failure), route) {
        (Some(failure), _) => {
            failures.note(failure);
            failures.note_fault();
        }
        (None, None) => failures.note(Failure::Status(404)),
        (None, Some(route)) if route.status >= 400 => failures.note(Failure::Status(route.status)),
        (None, Some(_)) => {}
    }
    loop {
        let injected = state.injected.notified();
        if !matches!(change(), Some(Change::Stall)) {
            break;
        }
        injected.await;
    }
    let (status, body): (_, Bytes) = match (route, first) {
        (None, _) => (404, "{}".into()),
        (Some(route), None | Some(Change::Stall)) => (route.status, route.bytes()),
        (Some(route), Some(Change::Body(mutant))) => (route.status, route.mutated(&mutant)),
        (Some(route), Some(Change::Text(text))) => (route.status, text.into()),
        (_, Some(Change::Status(status))) => (status, "{}".into()),
        (_, Some(Change::Cut)) => return Err(Abort),
    };
    Response::builder()
        .status(StatusCode::from_u16(status).map_err(|_| Abort)?)
        .header(header::CONTENT_TYPE, route.map_or("application/json", Route::content_type))
        .body(body.into())
        .map_err(|_| Abort)
}
