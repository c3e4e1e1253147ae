//! The API server that the program gets: loaded with the user's objects, and watched for writes
//! and for the errors that it returns.

use crate::registry::{Registry, essence, is_given};
use bytes::Bytes;
use crashloop_apiserver::{
    Answer, Api, Call, Cluster, ControlPlane, Installation, Installed, Loopback, WebhookCall,
    complete_cluster, disable_webhooks, is_side_effect, noting_failures, on_program_clock,
};
use crashloop_core::{Trouble, lock};
use crashloop_manifest::Bundle;
use crashloop_manifest::json::Json;
use crashloop_program::net::Trust;
use crashloop_program::{ApiAccess, Environment, FailureLog, Upstreams};
use futures::FutureExt;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

/// How many revisions a watch may lag.
const HISTORY_MAX: u64 = 10_000;
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// What the program has asked for, since each was last taken.
#[derive(Default)]
struct Calls {
    writes: BTreeSet<String>,
    /// The verb and the resource of each call, with the code of its response.
    kinds: BTreeSet<String>,
}

pub(crate) struct TestCluster {
    loopback: Loopback,
    calls: Arc<Mutex<Calls>>,
    model: Option<Cluster>,
    real: Option<ControlPlane>,
    pub registry: Arc<Registry>,
}

impl TestCluster {
    /// `namespaces` has the labels of each namespace that a sample lives in. The CA bundles that the
    /// program publishes go to `trust`.
    pub fn start(
        bundle: &Bundle,
        namespaces: &BTreeMap<String, Value>,
        upstreams: &Upstreams,
        environment: &Environment,
        trust: &Trust,
        is_real: bool,
    ) -> Result<Self, Trouble> {
        let mut objects = objects(bundle, namespaces);
        objects.iter_mut().for_each(|object| upstreams.fill(object));
        // An object that the server refuses is still a sample: a webhook may complete it.
        let Installation { server, installed, .. } = Installation::new(&objects, &[]);
        let allow = |call| futures::future::ready(Ok(allowed(&call))).boxed();
        let model = on_program_clock(Cluster::new(server), &environment.clock).with_webhooks(allow);
        let registry = Arc::new(Registry::new(model.clone(), trust.clone()));
        let calls = Arc::default();
        let serve = |api: Arc<dyn Api>| {
            let api = watched(api, &calls, upstreams.failures(), &registry);
            Loopback::serve_in(environment, api).map_err(trouble)
        };
        if is_real {
            let real = ControlPlane::start().map_err(trouble)?;
            load(&real, &installed);
            // A real server would dial the hosts in the configurations that the program registers.
            let api = real.api();
            let loopback = serve(Arc::new(move |call: Call| {
                let is_configuration = call.resource.ends_with("webhookconfigurations");
                if is_configuration { model.send(call) } else { api.send(call) }
            }))?;
            return Ok(Self { loopback, calls, model: None, real: Some(real), registry });
        }
        let loopback = serve(Arc::new(model.clone()))?;
        let ca_pem = loopback.access().ca_pem.unwrap_or_default();
        model.with(|server| complete_cluster(server, &ca_pem));
        Ok(Self { loopback, calls, model: Some(model), real: None, registry })
    }

    /// The webhook configurations that the program has written, and CRDs that may be its own.
    pub fn registered(&self) -> Vec<Value> {
        let mut objects = self.registry.written();
        let list = Call::new("GET", DEFINITIONS, &Value::Null);
        if let Some(response) = self.real.as_ref().and_then(|it| it.client().send(&list).ok()) {
            let list: Value = serde_json::from_slice(response.body()).unwrap_or_default();
            objects.extend(list["items"].items().iter().map(essence));
        }
        objects
    }

    pub fn access(&self) -> ApiAccess {
        self.loopback.access()
    }

    /// The kinds of write that the program has tried since this was last asked.
    pub fn take_writes(&self) -> BTreeSet<String> {
        let writes = std::mem::take(&mut lock(&self.calls).writes);
        if let Some(model) = &self.model
            && !writes.is_empty()
        {
            model.with(|server| server.compact(server.revision().saturating_sub(HISTORY_MAX)));
        }
        writes
    }

    /// The kinds of call that have been answered since this was last asked.
    pub fn take_kinds_of_call(&self) -> BTreeSet<String> {
        std::mem::take(&mut lock(&self.calls).kinds)
    }

    pub fn unmodelled(&self) -> BTreeSet<String> {
        let model = self.model.as_ref();
        model.map(|it| it.with(|server| server.unmodelled().clone())).unwrap_or_default()
    }
}

fn trouble(cause: impl std::error::Error + Send + Sync + 'static) -> Trouble {
    Trouble::new("start the API server", cause)
}

fn objects(bundle: &Bundle, namespaces: &BTreeMap<String, Value>) -> Vec<Value> {
    let documents = [&bundle.crds, &bundle.webhooks, &bundle.install, &bundle.samples];
    // The program registers the others again, with the certificate of this very start.
    let given = documents.into_iter().flatten().filter(|it| is_given(it));
    let mut objects: Vec<Value> = given.map(|it| it.value.clone()).collect();
    // With these edits a real server never dials a host from a manifest.
    objects.iter_mut().for_each(disable_webhooks);
    // Nothing converts, so an object in another version than the stored one would come out garbled.
    objects.retain(|object| {
        let kind = bundle.kind_of(object);
        kind.is_builtin() || kind.storage
    });
    for (name, labels) in namespaces {
        if !objects.iter().any(|it| it["kind"] == "Namespace" && it["metadata"]["name"] == *name) {
            let metadata = json!({ "name": name, "labels": labels });
            objects.push(json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": metadata }));
        }
    }
    objects
}

/// Gives a real server the CRDs, without their conversion webhooks.
pub(crate) fn load_definitions(server: &ControlPlane, bundle: &Bundle) {
    let mut crds: Vec<Value> = bundle.crds.iter().map(|it| it.value.clone()).collect();
    crds.iter_mut().for_each(disable_webhooks);
    load(server, &Installation::new(&crds, &[]).installed);
}

/// An object that the server refuses is left out. It is still a sample: a webhook may complete it.
fn load(server: &ControlPlane, installed: &[Installed]) {
    for object in installed {
        let _ = object.load(server);
    }
}

/// `api`, with its calls added to `calls`, its errors to `failures`, and `registry` kept up to date.
fn watched(
    api: Arc<dyn Api>,
    calls: &Arc<Mutex<Calls>>,
    failures: &FailureLog,
    registry: &Arc<Registry>,
) -> impl Api + use<> {
    let registry = Arc::clone(registry);
    let calls = Arc::clone(calls);
    let failures = failures.clone();
    move |call: Call| {
        if is_side_effect(&call) {
            lock(&calls).writes.insert(format!("{} {}", call.request().method(), call.resource));
        }
        let is_issuing = stores_a_certificate(&call) && !call.is_dry_run();
        let (calls, failures) = (Arc::clone(&calls), failures.clone());
        let kind = format!("{} {}", call.verb, call.resource);
        let registry = Registry::is_affected_by(&call).then(|| Arc::clone(&registry));
        let noted = move |answer| {
            registry.inspect(|registry| registry.refresh());
            if let Answer::Done(response) = &answer {
                lock(&calls).kinds.insert(format!("{kind}: {}", response.status().as_u16()));
                if is_issuing && response.status().is_success() {
                    failures.note_issued_certificate();
                }
            }
            noting_failures(answer, failures)
        };
        api.send(call).map(noted).boxed()
    }
}

/// The name of a key is plain text in JSON and in protobuf alike.
fn stores_a_certificate(call: &Call) -> bool {
    let is_key = |name: &[u8]| name == b".crt" || name == b".pem";
    call.resource == "secrets" && call.is_write() && call.body().windows(4).any(is_key)
}

/// The response of a webhook that the program registers by itself, which is not under test.
fn allowed(call: &WebhookCall) -> Bytes {
    let Value::Object(mut review) = call.review.clone() else { return Bytes::new() };
    let request = review.remove("request").unwrap_or_default();
    review.insert("response".into(), json!({ "uid": request["uid"], "allowed": true }));
    Value::Object(review).to_string().into()
}
