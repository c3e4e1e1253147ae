//! The stand-in for the workload controllers and the kubelet. It writes the status that a healthy
//! workload ends with, and creates nothing: a Deployment gets no ReplicaSet and no Pods.

use serde_json::{Value, json};

use super::CONTROLLER_MANAGER;
use crate::object::timestamp;
use crate::{ApiServer, Object, names};
use crashloop_manifest::json::Json;

/// Whether it is a workload that has yet to be moved on. A status that someone else wrote is left.
pub(super) fn is_waiting(object: &Object) -> bool {
    match object.key().resource.as_str() {
        "pods" => {
            object["status"]["phase"] == "Pending" && object["spec"]["schedulingGates"].is_null()
        }
        "jobs.batch" => {
            object["spec"]["suspend"] != true && object["status"]["startTime"].is_null()
        }
        "deployments.apps" | "statefulsets.apps" | "replicasets.apps" | "daemonsets.apps" => {
            object["status"]["observedGeneration"] != object["metadata"]["generation"]
        }
        _ => false,
    }
}

impl ApiServer {
    pub(super) fn make_ready(&mut self, object: &Object) {
        let Some(resource) = self.catalog.stored(&object.key().resource) else { return };
        if object.is_terminating() || !is_waiting(object) {
            return;
        }
        let mut new = object.to_value();
        new.set("status", ready_status(object, &timestamp(self.time)));
        // This drops the zero counts that the Go type omits. Nothing here can fail to decode.
        let _ = resource.kind.prune(&mut new);
        let manager = if object.key().resource == "pods" { "kubelet" } else { CONTROLLER_MANAGER };
        self.write_as(manager, "status", object, new);
    }
}

fn ready_status(object: &Object, now: &str) -> Value {
    let (spec, generation) = (&object["spec"], &object["metadata"]["generation"]);
    let condition = |kind: &str, reason: &str| {
        let earlier = object["status"]["conditions"]
            .items()
            .iter()
            .find(|it| it["type"] == kind && it["status"] == "True");
        let fresh =
            || json!({"type": kind, "status": "True", "reason": reason, "lastTransitionTime": now});
        earlier.cloned().unwrap_or_else(fresh)
    };
    let count = &spec["replicas"];
    match object.key().resource.as_str() {
        "pods" => {
            let kinds = [
                "PodReadyToStartContainers",
                "Initialized",
                "Ready",
                "ContainersReady",
                "PodScheduled",
            ];
            running_pod(object, now, kinds.map(|kind| condition(kind, "")))
        }
        "jobs.batch" => json!({
            "startTime": now, "completionTime": now, "ready": 0,
            "succeeded": spec["completions"].as_i64().unwrap_or(1),
            "conditions": (["SuccessCriteriaMet", "Complete"].map(|kind| condition(kind, "CompletionsReached"))),
        }),
        "daemonsets.apps" => json!({
            "observedGeneration": generation, "currentNumberScheduled": 1, "desiredNumberScheduled": 1,
            "numberReady": 1, "numberAvailable": 1, "updatedNumberScheduled": 1, "numberMisscheduled": 0,
        }),
        resource => {
            let mut status = json!({
                "observedGeneration": generation, "replicas": count, "readyReplicas": count,
                "availableReplicas": count, "updatedReplicas": count,
            });
            if resource == "deployments.apps" {
                let available = condition("Available", "MinimumReplicasAvailable");
                status.set(
                    "conditions",
                    [available, condition("Progressing", "NewReplicaSetAvailable")],
                );
            } else if resource == "statefulsets.apps" {
                let hash = spec["template"]
                    .to_string()
                    .bytes()
                    .fold(0, |hash, byte| names::scramble(hash ^ u64::from(byte)));
                let revision = format!("{}-{}", object.key().name, names::suffix(hash, 10));
                status.set("currentReplicas", count.clone());
                status.set("currentRevision", revision.as_str());
                status.set("updateRevision", revision);
            }
            status
        }
    }
}

fn running_pod(pod: &Object, now: &str, conditions: [Value; 5]) -> Value {
    let running = |container: &Value| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": "", "ready": true,
            "started": true, "restartCount": 0, "state": {"running": {"startedAt": now}},
        })
    };
    // A subject may dial the address, so it is one that stays on this machine.
    json!({
        "phase": "Running", "qosClass": pod["status"]["qosClass"], "startTime": now,
        "hostIP": "127.0.0.1", "podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}],
        "conditions": conditions,
        "containerStatuses": Value::from_iter(pod["spec"]["containers"].items().iter().map(running)),
    })
}
