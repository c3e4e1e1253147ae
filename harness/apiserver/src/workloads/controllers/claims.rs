//! The claims of a StatefulSet's Pods, and what keeps a claim or a volume from being deleted.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::workloads::read::{claims_of, controller_of, node_of, reference_to};
use crate::workloads::resources::{CLAIMS, PODS, VOLUMES};
use crate::{ApiServer, Key, Object};

fn templates(set: &Value) -> &[Value] {
    set["spec"]["volumeClaimTemplates"].items()
}

fn claim_key(set: &Object, template: &Value, pod: &str) -> Key {
    Key::new(
        CLAIMS,
        &set.key().namespace,
        &format!("{}-{pod}", template["metadata"]["name"].text()),
    )
}

/// Gives the Pod called `name` a volume for each of its claims.
pub(super) fn mount_claims(set: &Object, name: &str, spec: &mut Value) {
    let claimed = Vec::from_iter(templates(set).iter().map(|template| {
        let source = json!({"claimName": claim_key(set, template, name).name});
        json!({"name": template["metadata"]["name"], "persistentVolumeClaim": source})
    }));
    let is_kept = |volume: &&Value| claimed.iter().all(|it| it["name"] != volume["name"]);
    let others = spec["volumes"].items().iter().filter(is_kept);
    spec.set_items("volumes", claimed.iter().chain(others).cloned().collect());
}

impl ApiServer {
    /// Creates the claims that the Pod called `pod` lacks. False unless all of them can be used.
    pub(super) fn create_claims(&mut self, set: &Object, pod: &str) -> bool {
        templates(set).iter().all(|template| {
            let key = claim_key(set, template, pod);
            if let Some(claim) = self.get(&key) {
                // One that belongs to an earlier Pod of this name is about to be collected.
                let owner =
                    controller_of(claim).filter(|it| it["kind"] == "Pod" && it["name"] == pod);
                let holder = self.get(&Key::new(PODS, &key.namespace, pod)).map(Object::uid);
                return !claim.is_terminating()
                    && owner.is_none_or(|it| it["uid"].as_str() == holder);
            }
            let mut metadata = template["metadata"].clone();
            metadata.set("name", key.name);
            metadata.set("namespace", key.namespace);
            for (label, value) in set["spec"]["selector"]["matchLabels"].entries() {
                metadata.slot("labels").set(label, value.clone());
            }
            let claim = json!({
                "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata,
                "spec": template["spec"],
            });
            self.request_creation(set, &claim, 0)
        })
    }

    /// Gives a Pod's claims the owner that the retention policy asks for.
    pub(super) fn apply_retention(&mut self, set: &Object, pod: &Object, is_condemned: bool) {
        let policy = &set["spec"]["persistentVolumeClaimRetentionPolicy"];
        let owner = if is_condemned && policy["whenScaled"] == "Delete" {
            Some(pod)
        } else {
            (policy["whenDeleted"] == "Delete").then_some(set)
        };
        let is_ours = |reference: &Value| {
            let names = |it: &&Object| {
                reference["kind"] == it["kind"] && reference["name"] == it.key().name
            };
            [set, pod].iter().any(names)
        };
        for template in templates(set) {
            let Some(claim) = self.get(&claim_key(set, template, &pod.key().name)).cloned() else {
                continue;
            };
            let has_other_controller = controller_of(&claim).is_some_and(|it| !is_ours(it));
            let wanted = owner.filter(|_| !has_other_controller).map(reference_to);
            let references = claim["metadata"]["ownerReferences"].items();
            if references.iter().filter(|it| is_ours(it)).ne(&wanted) {
                let others = references.iter().filter(|it| !is_ours(it)).cloned();
                let references = others.chain(wanted).collect();
                self.edit(&claim, |it| {
                    it.slot("metadata").set_items("ownerReferences", references)
                });
            }
        }
    }

    /// Whether it is a claim that a scheduled Pod mounts, or a volume that is bound.
    pub(crate) fn is_storage_in_use(&self, object: &Object) -> bool {
        let key = object.key();
        let mounts =
            |pod: &Object| !node_of(pod).is_empty() && claims_of(pod).any(|it| it == key.name);
        match key.resource.as_str() {
            _ if !self.workloads.is_on => false,
            CLAIMS => self.list(PODS, &key.namespace).any(mounts),
            VOLUMES => object["status"]["phase"] == "Bound",
            _ => false,
        }
    }
}
