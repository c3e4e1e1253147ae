//! The API server that the subject gets: loaded with the user's objects, and watched for writes.

use crate::manifests::Manifests;
use bytes::Bytes;
use crashloop_apiserver::{
    Api, ApiServer, Call, Cluster, ControlPlane, Loopback, Remote, WebhookCall, complete_cluster,
    delete_default, service_account_of,
};
use crashloop_core::Trouble;
use crashloop_manifest::{Bundle, Document};
use crashloop_program::{ApiAccess, Upstreams};
use futures::FutureExt;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

/// How many revisions a watch may lag.
const HISTORY_MAX: u64 = 10_000;
/// A real server takes a moment to serve a new CRD.
const DEFINITION_TRIES_MAX: usize = 100;
const DEFINITION_PAUSE: Duration = Duration::from_millis(100);

type Writes = Arc<Mutex<BTreeSet<String>>>;

pub(crate) struct Backdrop {
    loopback: Loopback,
    writes: Writes,
    model: Option<Cluster>,
    _real: Option<ControlPlane>,
}

impl Backdrop {
    pub fn start(
        manifests: &Manifests,
        upstreams: &Upstreams,
        is_real: bool,
    ) -> Result<Self, Trouble> {
        let mut server = ApiServer::new();
        let mut stored = Vec::new();
        for mut object in objects(manifests) {
            upstreams.fill(&mut object);
            if let Some(call) =
                delete_default(&server.path_of(&object).unwrap_or_default(), &object)
            {
                server.handle(&call);
            }
            // One that the server refuses is still a sample: a webhook may complete it.
            if server.create(&object).is_ok() {
                stored.extend(server.path_of(&object).map(|path| (path, object)));
            } else if object["kind"] == "Namespace" && server.update(&object).is_ok() {
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                stored.push((format!("/api/v1/namespaces/{name}"), object));
            }
        }
        let writes = Writes::default();
        let (loopback, model, real) = if is_real {
            let real =
                ControlPlane::start().map_err(|it| Trouble::new("start the API server", it))?;
            (Loopback::serve(watched(real.api(), &writes)), None, Some(real))
        } else {
            let allow = |call| futures::future::ready(Ok(allowed(&call))).boxed();
            let model = Cluster::new(server).with_clock(now).with_webhooks(allow);
            (Loopback::serve(watched(model.clone(), &writes)), Some(model), None)
        };
        let loopback = loopback.map_err(|cause| Trouble::new("start the API server", cause))?;
        match &model {
            Some(model) => {
                let ca_pem = loopback.access().ca_pem.unwrap_or_default();
                model.with(|server| complete_cluster(server, &ca_pem));
            }
            None => {
                load(&mut loopback.client(), &stored);
                writes.lock().unwrap_or_else(PoisonError::into_inner).clear();
            }
        }
        Ok(Self { loopback, writes, model, _real: real })
    }

    pub fn access(&self) -> ApiAccess {
        self.loopback.access()
    }

    /// The sorts of write that the subject has tried since this was last asked.
    pub fn take_writes(&self) -> BTreeSet<String> {
        let writes =
            std::mem::take(&mut *self.writes.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(model) = self.model.as_ref().filter(|_| !writes.is_empty()) {
            model.with(|server| server.compact(server.revision().saturating_sub(HISTORY_MAX)));
        }
        writes
    }

    pub fn unmodelled(&self) -> BTreeSet<String> {
        let model = self.model.as_ref();
        model.map(|it| it.with(|server| server.unmodelled().clone())).unwrap_or_default()
    }
}

/// No stored configuration matches a request and no CRD converts, so a real server never calls a
/// host from a manifest. An object in another version than the stored one would come out garbled.
fn objects(manifests: &Manifests) -> Vec<Value> {
    let bundle = &manifests.bundle;
    let values =
        |documents: &[Document]| Vec::from_iter(documents.iter().map(|it| it.value.clone()));
    let mut configurations = values(&bundle.webhooks);
    let hooks = configurations.iter_mut().filter_map(|it| it["webhooks"].as_array_mut()).flatten();
    for hook in hooks.filter_map(Value::as_object_mut) {
        hook.remove("rules");
    }
    let mut rest = [values(&bundle.install), values(&bundle.samples)].concat();
    rest.retain(|object| {
        let kind = bundle.kind_of(object);
        kind.kind != "APIService" && (kind.is_builtin() || kind.storage)
    });
    let (declared, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| it["kind"] == "Namespace");
    let used = rest.iter().filter_map(|it| it["metadata"]["namespace"].as_str());
    let names: BTreeSet<&str> =
        used.chain(manifests.namespaces.keys().map(String::as_str)).collect();
    let is_declared = |name: &&str| declared.iter().any(|it| it["metadata"]["name"] == *name);
    let namespaces = names.into_iter().filter(|name| !is_declared(name)).map(|name| {
        let metadata = json!({ "name": name, "labels": manifests.namespaces.get(name) });
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata })
    });
    let namespaces: Vec<Value> = namespaces.collect();
    // A Pod needs its ServiceAccount. One that the user gives comes first, and so is the one stored.
    let (mut accounts, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| it["kind"] == "ServiceAccount");
    accounts.extend(rest.iter().filter_map(service_account_of));
    [definitions(bundle), configurations, declared, namespaces, accounts, rest].concat()
}

fn definitions(bundle: &Bundle) -> Vec<Value> {
    let mut crds: Vec<Value> = bundle.crds.iter().map(|it| it.value.clone()).collect();
    for spec in crds.iter_mut().filter_map(|crd| crd["spec"].as_object_mut()) {
        spec.remove("conversion");
    }
    crds
}

pub(crate) fn load_definitions(server: &ControlPlane, bundle: &Bundle) {
    let with_path = |crd: Value| Some((ApiServer::new().path_of(&crd).ok()?, crd));
    load(
        &mut server.client(),
        &Vec::from_iter(definitions(bundle).into_iter().filter_map(with_path)),
    );
}

/// Each object comes with the path of its collection, or with its own if it exists already.
fn load(client: &mut Remote, objects: &[(String, Value)]) {
    for (path, object) in objects {
        let exists = object["kind"] == "Namespace" && !path.ends_with("/namespaces");
        if let Some(call) = delete_default(path, object) {
            let _ = client.send(&call);
        }
        let call = Call::new(if exists { "PUT" } else { "POST" }, path, object);
        for _ in 0..DEFINITION_TRIES_MAX {
            if !client.send(&call).is_ok_and(|reply| reply.status() == 404) {
                break;
            }
            std::thread::sleep(DEFINITION_PAUSE);
        }
    }
}

fn watched(api: impl Api, writes: &Writes) -> impl Api {
    let writes = Arc::clone(writes);
    move |call: Call| {
        // An access review is a POST that stores nothing.
        let is_harmless =
            call.is_dry_run() || call.is_lease_or_event() || call.resource.ends_with("reviews");
        if call.is_write() && !is_harmless {
            let write = format!("{} {}", call.request().method(), call.resource);
            writes.lock().unwrap_or_else(PoisonError::into_inner).insert(write);
        }
        api.send(call)
    }
}

/// The answer of a webhook that the subject registers by itself, which is not under test.
fn allowed(call: &WebhookCall) -> Bytes {
    let Value::Object(mut review) = call.review.clone() else { return Bytes::new() };
    let request = review.remove("request").unwrap_or_default();
    review.insert("response".into(), json!({ "uid": request["uid"], "allowed": true }));
    Value::Object(review).to_string().into()
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}
