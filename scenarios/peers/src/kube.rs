//! The mock API server, and a blocking client of it.

use crate::Wire;
use crashloop_apiserver::{Answer, Api, ApiServer, Call, Cluster, Loopback, Remote, Reply, Status};
use crashloop_core::Trouble;
use crashloop_core::lock;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

/// Acts on the server just before a call, and may answer the call in its place.
type Meddler = Box<dyn FnMut(&mut ApiServer, &Call) -> Option<Status> + Send>;

/// An API server that a program calls, and that its scenario can reset and look into.
pub struct Kube {
    server: Server,
    fresh: ApiServer,
    remote: Option<(Remote, Loopback)>,
    trouble: Option<Trouble>,
}

#[derive(Clone)]
struct Server {
    cluster: Cluster,
    meddler: Arc<Mutex<Option<Meddler>>>,
}

impl Server {
    fn handle(&self, call: &Call) -> Reply {
        let mut meddler = lock(&self.meddler);
        self.cluster.with(|server| match meddler.as_mut().and_then(|meddle| meddle(server, call)) {
            Some(status) => Reply::Done(status.to_response()),
            None => server.handle(call),
        })
    }
}

impl Api for Server {
    fn send(&self, call: Call) -> std::pin::Pin<Box<dyn Future<Output = Answer> + Send>> {
        Box::pin(std::future::ready(self.cluster.answer(self.handle(&call))))
    }
}

impl Kube {
    /// A server that holds `objects`, such as CRDs.
    pub fn start(wire: Wire, objects: &[Value]) -> Result<Self, Trouble> {
        let mut fresh = ApiServer::new();
        for object in objects {
            fresh.create(object).map_err(|cause| Trouble::new("install an object", cause))?;
        }
        let server = Server { cluster: Cluster::new(fresh.clone()), meddler: Arc::default() };
        let loopback = (wire == Wire::Loopback).then(|| Loopback::serve(server.clone()));
        let loopback =
            loopback.transpose().map_err(|cause| Trouble::new("serve the API", cause))?;
        let remote = loopback.map(|loopback| (loopback.client(), loopback));
        Ok(Self { server, fresh, remote, trouble: None })
    }

    /// Back to how it started.
    pub fn reset(&mut self) {
        self.meddle(|_, _| None);
        self.with(|server| *server = self.fresh.clone());
    }

    /// Reads or writes the store, as someone other than the program.
    pub fn with<T>(&self, act: impl FnOnce(&mut ApiServer) -> T) -> T {
        self.server.cluster.with(act)
    }

    /// Runs `meddler` before each call from now on. A status that it returns is the call's reply.
    pub fn meddle(
        &self,
        meddler: impl FnMut(&mut ApiServer, &Call) -> Option<Status> + Send + 'static,
    ) {
        *lock(&self.server.meddler) = Some(Box::new(meddler));
    }

    /// One call by the program.
    pub fn send(&mut self, method: &str, path: &str, body: &Value) -> Result<Value, Status> {
        if path.parse::<http::uri::PathAndQuery>().is_err() {
            return Err(Status::internal("the client cannot put that name in a URL"));
        }
        let call = Call::new(method, path, body);
        let reply = match &mut self.remote {
            Some((remote, _)) => remote.send(&call).map_err(|cause| cause.to_string()),
            None => match self.server.handle(&call) {
                Reply::Done(reply) => Ok(reply),
                Reply::Watch(_) => Err("a watch has no single reply".to_owned()),
            },
        };
        let reply = reply.map_err(|cause| {
            self.trouble.get_or_insert(Trouble::new("call the API server", cause.clone()));
            Status::internal(&cause)
        })?;
        let body = serde_json::from_slice(reply.body()).unwrap_or_default();
        if reply.status().is_success() { Ok(body) } else { Err(Status::from_value(&body)) }
    }

    /// The items at `path`.
    pub fn list(&mut self, path: &str) -> Result<Vec<Value>, Status> {
        let items = self.send("GET", path, &Value::Null)?["items"].take();
        Ok(serde_json::from_value(items).unwrap_or_default())
    }

    /// Fails if a call broke for a reason that was not the server's answer.
    pub fn take_trouble(&mut self) -> Result<(), Trouble> {
        self.trouble.take().map_or(Ok(()), Err)
    }
}

/// The CRD of a namespaced kind in `example.com/v1`, whose status is a subresource of any shape.
pub fn custom_resource(kind: &str, spec: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let status = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let schema = json!({ "type": "object", "properties": { "spec": spec, "status": status } });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.example.com") },
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": { "kind": kind, "plural": plural },
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "subresources": { "status": {} },
                "schema": { "openAPIV3Schema": schema },
            }],
        },
    })
}
