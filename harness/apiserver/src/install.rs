//! Installing a user's manifests, as `kubectl apply` would in a fresh cluster.
//!
//! They always go to the model first, which decides their order and which of them are valid. A real
//! server then gets the ones that the model accepted.

use std::collections::BTreeSet;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::bootstrap::service_account_of;
use crate::identity::{keep_pod_uid, with_owners};
use crate::{ApiServer, Status};

/// A model with manifests installed.
#[derive(Clone, Debug)]
pub struct Installation {
    /// Holds everything in `installed`.
    pub server: ApiServer,
    /// In the order in which the server accepted them.
    pub installed: Vec<Installed>,
    /// The given objects that are not in the server.
    pub left_out: Vec<LeftOut>,
}

/// An object that the model accepted.
#[derive(Clone, Debug)]
pub struct Installed {
    /// As it was sent, but for the uids of its owners, which differ between servers.
    pub object: Value,
    /// Its place among the given objects. `None` for a Namespace or ServiceAccount that they need.
    pub index: Option<usize>,
    /// The path of its collection.
    pub collection: String,
    /// Whether it replaced an object of the same name.
    pub is_update: bool,
}

/// A given object that was not installed.
#[derive(Clone, Debug)]
pub struct LeftOut {
    /// Its place among the given objects.
    pub index: usize,
    /// The server's error. `None` for an APIService, which is never sent: a real server would dial
    /// the address behind it.
    pub refusal: Option<Status>,
}

/// The order of installation. Within a phase, objects keep their given order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Definitions,
    Namespaces,
    Others,
    /// A Pod needs its ServiceAccount.
    Pods,
    /// These come last so that no other object has to pass a webhook, which is not running yet.
    Webhooks,
}

impl Phase {
    fn of(object: &Value) -> Self {
        match object["kind"].text() {
            "CustomResourceDefinition" => Self::Definitions,
            "Namespace" => Self::Namespaces,
            "Pod" => Self::Pods,
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => Self::Webhooks,
            _ => Self::Others,
        }
    }
}

impl Installation {
    /// Installs `objects` on a fresh model. Of two with one name, the later replaces the earlier.
    ///
    /// `samples` are the objects that a case will create later. Their namespaces are created now,
    /// except for those that are samples themselves.
    pub fn new(objects: &[Value], samples: &[Value]) -> Self {
        let mut it = Self { server: ApiServer::new(), installed: Vec::new(), left_out: Vec::new() };
        it.install_phase(objects, Phase::Definitions);
        it.install_phase(objects, Phase::Namespaces);
        for name in needed_namespaces(objects, samples) {
            let metadata = json!({"name": name});
            it.create_implied(
                json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
            );
        }
        it.install_phase(objects, Phase::Others);
        for account in objects.iter().filter_map(service_account_of) {
            it.create_implied(account);
        }
        it.install_phase(objects, Phase::Pods);
        it.install_phase(objects, Phase::Webhooks);
        it
    }

    fn install_phase(&mut self, objects: &[Value], phase: Phase) {
        for (index, object) in objects.iter().enumerate() {
            if Phase::of(object) != phase {
                continue;
            }
            if object["kind"] == "APIService" {
                self.left_out.push(LeftOut { index, refusal: None });
            } else if let Err(refusal) = self.apply(index, object.clone()) {
                self.left_out.push(LeftOut { index, refusal: Some(refusal) });
            }
        }
    }

    fn apply(&mut self, index: usize, mut object: Value) -> Result<(), Status> {
        // An object exported from a cluster has a version, with which it cannot be created.
        if let Some(metadata) = object.get_mut("metadata") {
            metadata.remove("resourceVersion");
        }
        // Bundles hold a stub for the CA, which something like cert-manager would fill in.
        for client in client_configs(&mut object) {
            client.remove("caBundle");
        }
        let collection = self.server.path_of(&object)?;
        let is_update = self.server.get(&self.server.key_of(&object)?).is_some();
        let find =
            |stub: &Value| Some(self.server.get(&self.server.key_of(stub).ok()?)?.to_value());
        let owned = with_owners(&object, find);
        if is_update {
            self.server.update(&owned)?;
        } else {
            self.server.create(&owned)?;
            keep_pod_uid(&mut self.server, &object);
        }
        self.installed.push(Installed { object, index: Some(index), collection, is_update });
        Ok(())
    }

    /// A failure is not reported. Either it exists already, or the object that needs it is refused,
    /// and that error names something which the user wrote.
    fn create_implied(&mut self, object: Value) {
        if self.server.create(&object).is_ok()
            && let Ok(collection) = self.server.path_of(&object)
        {
            self.installed.push(Installed { object, index: None, collection, is_update: false });
        }
    }
}

fn needed_namespaces<'a>(objects: &'a [Value], samples: &'a [Value]) -> BTreeSet<&'a str> {
    let all = objects.iter().chain(samples);
    let mut names: BTreeSet<_> =
        all.filter_map(|it| it["metadata"]["namespace"].as_str()).collect();
    for namespace in samples.iter().filter(|sample| sample["kind"] == "Namespace") {
        names.remove(namespace["metadata"]["name"].text());
    }
    names
}

/// Each `clientConfig` of a webhook configuration or a CRD.
pub fn client_configs(object: &mut Value) -> Vec<&mut Value> {
    if object["kind"] == "CustomResourceDefinition" {
        return object.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect();
    }
    let webhooks = object.items_mut("webhooks").iter_mut();
    webhooks.filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
}

/// Edits a webhook configuration or a CRD so that the server never calls its webhooks.
pub fn disable_webhooks(object: &mut Value) {
    match Phase::of(object) {
        Phase::Definitions => {
            if let Some(spec) = object.get_mut("spec") {
                spec.remove("conversion");
            }
        }
        Phase::Webhooks => {
            for webhook in object.items_mut("webhooks") {
                webhook.remove("rules");
            }
        }
        _ => {}
    }
}
