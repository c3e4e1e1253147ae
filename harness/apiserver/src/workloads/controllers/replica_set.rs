//! The ReplicaSet controller, which also serves ReplicationControllers.

use std::cmp::Reverse;

use crashloop_manifest::json::Json;
use serde_json::json;

use super::creation::pod_from;
use crate::workloads::read::{
    condition, count, has_labels, is_active, is_ready, labels, node_of, remove_condition,
    set_condition,
};
use crate::workloads::resources::PODS;
use crate::{ApiServer, Object};

pub(super) const REPLICA_FAILURE: &str = "ReplicaFailure";

/// Sorts Pods so that those which are missed least come first.
pub(super) fn sort_for_deletion(pods: &mut [Object]) {
    pods.sort_by_cached_key(|pod| {
        let cost = &pod["metadata"]["annotations"]["controller.kubernetes.io/pod-deletion-cost"];
        let progress =
            (!node_of(pod).is_empty(), pod["status"]["phase"] == "Running", is_ready(pod));
        (progress, cost.text().parse().unwrap_or(0), Reverse(pod.key().clone()))
    });
}

impl ApiServer {
    pub(super) fn sync_replica_set(&mut self, set: &Object) {
        let revision = self.revision();
        let mut pods = self.claim(set, PODS);
        pods.retain(is_active);
        let template = &set["spec"]["template"];
        let wanted = count(&set["spec"]["replicas"]) as usize;
        if !set.is_terminating() {
            sort_for_deletion(&mut pods);
            pods.iter().take(pods.len().saturating_sub(wanted)).for_each(|pod| self.discard(pod));
            (pods.len()..wanted).all(|_| self.create_pod(set, &pod_from(template, set)));
        }
        if self.revision() != revision {
            return self.workloads.wake(set.key().clone());
        }
        let counted = |holds: &dyn Fn(&Object) -> bool| pods.iter().filter(|it| holds(it)).count();
        let mut status = json!({
            "observedGeneration": set["metadata"]["generation"],
            "replicas": pods.len(),
            "fullyLabeledReplicas": counted(&|pod| has_labels(labels(pod), labels(template))),
            "readyReplicas": counted(&|pod| is_ready(pod)),
            "availableReplicas": counted(&|pod| self.is_available(pod, set)),
        });
        status.copy_field("conditions", &set["status"]);
        if pods.len() >= wanted {
            self.workloads.holds.remove(set.key());
        }
        match self.refusal_of(set) {
            None => remove_condition(&mut status, REPLICA_FAILURE),
            Some(message) if condition(&status, REPLICA_FAILURE).is_null() => {
                let failure = json!({
                    "type": REPLICA_FAILURE, "status": "True", "reason": "FailedCreate",
                    "message": message,
                });
                set_condition(&mut status, failure, &self.now());
            }
            Some(_) => {}
        }
        self.put_status(set, status);
    }
}
