//! Installing the manifests, on the model first.

use std::collections::BTreeSet;

use crashloop_apiserver::{ApiServer, delete_default};
use crashloop_reconcile::ObjectName;
use serde_json::{Value, json};

use crate::manifests::{Manifest, fill};
use crate::{Error, Manifests};

/// A real API server would dial the addresses behind these.
const NEVER_INSTALLED: [&str; 2] = ["APIService", "Service"];

pub(crate) struct Installation {
    /// With everything installed.
    pub server: ApiServer,
    /// In the order in which the model took them.
    pub installed: Vec<Manifest>,
    /// The objects of the subject's installation that it did not.
    pub left_out: Vec<ObjectName>,
}

impl Installation {
    pub fn new(manifests: &Manifests, upstreams: &[(String, String)]) -> Result<Self, Error> {
        let mut it = Self { server: ApiServer::new(), installed: Vec::new(), left_out: Vec::new() };
        let is_namespace = |manifest: &&Manifest| manifest.object["kind"] == "Namespace";
        let (namespaces, others): (Vec<_>, Vec<_>) =
            manifests.others.iter().partition(is_namespace);
        for manifest in manifests.crds.iter().chain(namespaces) {
            it.install(manifest.clone())?;
        }
        let sampled = manifests.samples.iter().filter(is_namespace);
        let sampled: BTreeSet<_> = sampled.map(|it| ObjectName::of(&it.object).name).collect();
        for manifest in others.iter().copied().chain(&manifests.samples) {
            let name = ObjectName::of(&manifest.object).namespace;
            if !name.is_empty() && !sampled.contains(&name) {
                let object =
                    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
                // It may exist already. If it is invalid, the object in it is refused by name.
                let _ = it.install(Manifest { object, place: manifest.place.clone() });
            }
        }
        for mut manifest in others.into_iter().cloned() {
            fill(&mut manifest.object, upstreams);
            let name = ObjectName::of(&manifest.object);
            if NEVER_INSTALLED.contains(&name.kind.as_str()) || it.install(manifest).is_err() {
                it.left_out.push(name);
            }
        }
        for manifest in &manifests.webhooks {
            it.install(manifest.clone())?;
        }
        Ok(it)
    }

    fn install(&mut self, mut manifest: Manifest) -> Result<(), Error> {
        // As exported from a cluster, an object has a version, with which it cannot be created.
        if let Some(metadata) = manifest.object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("resourceVersion");
        }
        // Bundles hold a stub for the authority, which something in the cluster would fill in.
        for client in clients(&mut manifest.object).into_iter().filter_map(Value::as_object_mut) {
            client.remove("caBundle");
        }
        let collection = self.server.path_of(&manifest.object).unwrap_or_default();
        if let Some(call) = delete_default(&collection, &manifest.object) {
            self.server.handle(&call);
        }
        let refused = |why| manifest.refused(format!("the API server refuses this: {why}"));
        self.server.create(&manifest.object).map_err(refused)?;
        self.installed.push(manifest);
        Ok(())
    }
}

/// Each `clientConfig` of a webhook configuration or a CRD.
pub(super) fn clients(object: &mut Value) -> Vec<&mut Value> {
    if object["kind"] == "CustomResourceDefinition" {
        return object.pointer_mut("/spec/conversion/webhook/clientConfig").into_iter().collect();
    }
    let webhooks = object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
    webhooks.filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
}

/// Moves the server's counters on, and leaves nothing behind. No webhook is asked about this kind.
pub(super) fn pass_a_write(server: &mut ApiServer) {
    let filler = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"generateName": "filler-"},
    });
    if let Ok(filler) = server.create(&filler) {
        let _ = server.delete(filler.key());
    }
}
