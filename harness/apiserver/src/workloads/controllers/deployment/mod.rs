//! The Deployment controller.

mod sets;
mod status;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use self::sets::{DESIRED, MOST, REVISION, Sets, Sizes, annotated, size};
use crate::background::CONTROLLER_MANAGER;
use crate::workloads::read::{
    TEMPLATE_HASH, count, has_ended, is_controlled_by, labels, reference_to,
};
use crate::workloads::resources::{PODS, REPLICA_SETS};
use crate::{ApiServer, Key, Object, names};

const HISTORY: &str = "deployment.kubernetes.io/revision-history";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const HISTORY_BYTES_MAX: usize = 2000;

impl ApiServer {
    pub(super) fn sync_deployment(&mut self, deployment: &Object) {
        let sets = Sets::new(deployment, self.claim(deployment, REPLICA_SETS));
        if !deployment.is_terminating() {
            let revision = self.revision();
            self.move_rollout_on(&sets);
            if self.revision() != revision {
                return self.workloads.wake(deployment.key().clone());
            }
        }
        let status = status::current(&sets, &self.now());
        if status::is_complete(&sets, &status) || deployment["spec"]["paused"] == true {
            self.prune_replica_sets(&sets);
        }
        self.put_deployment_status(&sets, status);
    }

    pub(in crate::workloads) fn time_out_deployment(&mut self, deployment: &Object) {
        let sets = Sets::new(deployment, self.claim(deployment, REPLICA_SETS));
        self.put_status(deployment, status::timed_out(&sets, &self.now()));
    }

    fn move_rollout_on(&mut self, sets: &Sets) {
        let is_scaled =
            |set: &Object| annotated(set, DESIRED).is_some_and(|it| it != sets.wanted());
        if let Some(new) = &sets.new {
            self.edit(new, |set| describe_new(sets, set));
        }
        if sets.deployment["spec"]["paused"] == true || sets.active().any(is_scaled) {
            return self.resize(sets, sets.sizes_after_scaling());
        }
        if !sets.is_rolling() {
            self.resize(sets, sets.old.iter().map(|set| (set, 0)).collect());
            let mut pods = self.list(PODS, &sets.deployment.key().namespace);
            if pods.any(|it| !has_ended(it) && sets.old.iter().any(|set| is_controlled_by(it, set)))
            {
                return;
            }
        }
        match &sets.new {
            None => self.create_replica_set(sets),
            Some(new) if size(new) != sets.next_size_of_new() => {
                self.resize(sets, vec![(new, sets.next_size_of_new())]);
            }
            Some(_) => self.resize(sets, sets.next_sizes_of_old()),
        }
    }

    fn resize(&mut self, sets: &Sets, sizes: Sizes) {
        for (set, replicas) in sizes.into_iter().filter(|(set, to)| size(set) > 0 || *to > 0) {
            self.edit(set, |set| set_size(sets, set, replicas));
        }
    }

    fn create_replica_set(&mut self, sets: &Sets) {
        let deployment = &sets.deployment;
        let (Key { namespace, name, .. }, spec) = (deployment.key(), &deployment["spec"]);
        let named = |hash: &str| format!("{}-{hash}", &name[..name.floor_char_boundary(242)]);
        let is_free =
            |hash: &String| self.get(&Key::new(REPLICA_SETS, namespace, &named(hash))).is_none();
        let Some(hash) = names::template_hashes(&spec["template"]).find(is_free) else { return };
        let (mut template, mut selector) = (spec["template"].clone(), spec["selector"].clone());
        template.slot("metadata").slot("labels").set(TEMPLATE_HASH, hash.as_str());
        selector.slot("matchLabels").set(TEMPLATE_HASH, hash.as_str());
        let mut set = json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {
                "name": named(&hash), "namespace": namespace, "labels": labels(&template),
                "ownerReferences": [reference_to(deployment)],
            },
            "spec": {"selector": selector, "template": template},
        });
        describe_new(sets, &mut set);
        set_size(sets, &mut set, sets.next_size_of_new());
        if self.make(set).is_some() {
            self.put_status(
                deployment,
                status::after_new_set(deployment, &named(&hash), &self.now()),
            );
        }
    }

    fn prune_replica_sets(&mut self, sets: &Sets) {
        let living = Vec::from_iter(sets.old.iter().filter(|set| !set.is_terminating()));
        let kept = count(&sets.deployment["spec"]["revisionHistoryLimit"]) as usize;
        for set in &living[..living.len().saturating_sub(kept)] {
            if size(set) == 0 && count(&set["status"]["replicas"]) == 0 {
                self.discard(set);
            }
        }
    }

    /// The revision is written with the status, and so makes no new generation.
    fn put_deployment_status(&mut self, sets: &Sets, status: Value) {
        let old = &sets.deployment;
        let mut new = old.to_value();
        new.set("status", self.decoded_status(old, status));
        if let Some(revision) = sets.new.as_ref().and_then(|set| annotated(set, REVISION)) {
            new.slot("metadata").slot("annotations").set(REVISION, revision.to_string());
        }
        if new != **old {
            self.write_as(CONTROLLER_MANAGER, "status", old, new);
        }
    }
}

/// Gives the new ReplicaSet the latest revision, and what it inherits from the Deployment.
fn describe_new(sets: &Sets, set: &mut Value) {
    let deployment = &sets.deployment;
    let before = annotated(set, REVISION);
    let latest = sets.old.iter().filter_map(|set| annotated(set, REVISION)).max().unwrap_or(0);
    let annotations = set.slot("metadata").slot("annotations");
    for (key, value) in deployment["metadata"]["annotations"].entries() {
        if ![REVISION, HISTORY, DESIRED, MOST, LAST_APPLIED].contains(&key.as_str()) {
            annotations.set(key, value.clone());
        }
    }
    if before < Some(latest.saturating_add(1)) {
        annotations.set(REVISION, latest.saturating_add(1).to_string());
        if let Some(before) = before {
            let earlier = annotations[HISTORY].as_str().filter(|it| it.len() < HISTORY_BYTES_MAX);
            let history = earlier.map_or(before.to_string(), |it| format!("{it},{before}"));
            annotations.set(HISTORY, history);
        }
    }
    set.slot("spec").copy_field("minReadySeconds", &deployment["spec"]);
}

fn set_size(sets: &Sets, set: &mut Value, replicas: i64) {
    set.slot("spec").set("replicas", replicas.clamp(0, i32::MAX.into()));
    let annotations = set.slot("metadata").slot("annotations");
    annotations.set(DESIRED, sets.wanted().to_string());
    annotations.set(MOST, sets.most().to_string());
}
