//! What the program has told the API server about its own webhooks.
//!
//! Of a URL only the path and the port are used, and the port only if the program listens on it.

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_apiserver::review::Webhook;
use crashloop_apiserver::{ApiServer, Call, Cluster, client_configs};
use crashloop_core::lock;
use crashloop_manifest::Document;
use crashloop_manifest::json::Json;
use crashloop_program::net::{CaBundle, Trust};
use http::Uri;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Mutex;

const RESOURCES: [&str; 3] = [
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
    "customresourcedefinitions.apiextensions.k8s.io",
];

/// Stands for the file of a document that came from the program.
pub(crate) const REGISTERED: &str = "what the program registers";

/// Whether it is the user's.
pub(crate) fn is_given(document: &Document) -> bool {
    document.file != REGISTERED
}

#[derive(Debug)]
pub(crate) struct Registry {
    model: Cluster,
    pub trust: Trust,
    /// What the model held before the program ran.
    given: Vec<Value>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    written: Vec<Value>,
    ports: Vec<u16>,
    /// The latest path of each webhook, by whether it mutates and by its name.
    paths: BTreeMap<(bool, String), String>,
}

impl Registry {
    pub fn new(model: Cluster, trust: Trust) -> Self {
        let given = model.with(|server| stored(server));
        Self { model, trust, given, state: Mutex::default() }
    }

    /// Whether `call` may change what is registered.
    pub fn is_affected_by(call: &Call) -> bool {
        call.is_write() && RESOURCES.contains(&&*format!("{}.{}", call.resource, call.group))
    }

    /// Reads the model again, and trusts the CA bundles that are there now.
    pub fn refresh(&self) {
        let mut state = lock(&self.state);
        let mut objects = self.model.with(|server| stored(server));
        let (mut bundles, mut ports) = (Vec::new(), Vec::new());
        for client in objects.iter_mut().flat_map(client_configs) {
            let url = client["url"].as_str().and_then(|url| url.parse::<Uri>().ok());
            ports.extend(url.as_ref().and_then(Uri::port_u16));
            let service = |key: &str| client["service"][key].text();
            let host = match url.as_ref().and_then(Uri::host) {
                Some(host) => host.trim_matches(['[', ']']).to_owned(),
                None => format!("{}.{}.svc", service("name"), service("namespace")),
            };
            let pem =
                client.remove("caBundle").and_then(|it| BASE64_STANDARD.decode(it.text()).ok());
            bundles.extend(pem.map(|pem| CaBundle { host, pem }));
        }
        bundles.dedup();
        self.trust.publish(bundles);
        let all = webhooks_in(&objects);
        objects.retain(|object| !self.given.contains(object));
        for Webhook { mutating, name, endpoint, .. } in webhooks_in(&objects) {
            // A name need only be unique within its configuration.
            if all.iter().filter(|it| it.mutating == mutating && it.name == name).count() == 1 {
                state.paths.insert((mutating, name), endpoint.path);
            } else {
                state.paths.remove(&(mutating, name));
            }
        }
        (state.written, state.ports) = (objects, ports);
    }

    /// The webhook configurations and CRDs that it has made or changed, without their CA bundles.
    pub fn written(&self) -> Vec<Value> {
        lock(&self.state).written.clone()
    }

    /// The path that the program last registered for `hook`. It may hold a token of that very start.
    pub fn path_of(&self, hook: &Webhook) -> Option<String> {
        lock(&self.state).paths.get(&(hook.mutating, hook.name.clone())).cloned()
    }

    /// The ports in the URLs of its webhooks.
    pub fn ports(&self) -> Vec<u16> {
        lock(&self.state).ports.clone()
    }
}

fn webhooks_in(objects: &[Value]) -> Vec<Webhook> {
    objects.iter().flat_map(|it| Webhook::all_in(it).unwrap_or_default()).collect()
}

fn stored(server: &ApiServer) -> Vec<Value> {
    let objects = RESOURCES.iter().flat_map(|resource| server.list(resource, ""));
    objects.map(|object| essence(&object.to_value())).collect()
}

/// Without what changes at every write.
pub(crate) fn essence(object: &Value) -> Value {
    let mut essence = json!({ "metadata": { "name": object["metadata"]["name"] } });
    for field in ["apiVersion", "kind", "webhooks", "spec"] {
        essence.copy_field(field, object);
    }
    essence
}
