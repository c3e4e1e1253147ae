//! What stands for the workload controllers and the kubelet where workloads do not run. It writes
//! statuses, and creates nothing: a Deployment gets no ReplicaSet and no Pods.

use serde_json::Value;

use super::CONTROLLER_MANAGER;
use super::phase::{Phase, Transition};
use crate::object::timestamp;
use crate::{ApiServer, Key, Object};
use crashloop_manifest::json::Json;

/// Where [`enter_phase`] schedules a Pod.
const NODE: &str = "node-1";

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

/// Gives an object the status of `phase`, and schedules a Pod that is on no node yet. False if the
/// object is absent, its kind has no such phase, or nothing changes.
///
/// This is for a server in [`Background::Manual`](super::Background::Manual), whose user chooses
/// when each workload starts, fails or ends.
pub fn enter_phase(server: &mut ApiServer, key: &Key, phase: Phase) -> bool {
    let Some(mut object) = server.get(key).cloned() else { return false };
    let now = timestamp(server.time);
    let transition = Transition { object: &object, phase, now: &now, kept_conditions: &[] };
    let Some(mut status) = transition.status() else { return false };
    add_details(&mut status, &now);
    let revision = server.revision();
    if key.resource == "pods" && !object["spec"].has("nodeName") {
        // A binding has no field manager.
        let mut bound = object.to_value();
        bound.slot("spec").set("nodeName", NODE);
        object = server.commit(key.clone(), bound);
    }
    server.write_status(&object, status);
    server.revision() != revision
}

/// From now on a Job starts and does not complete, unless it has a deadline.
pub fn keep_jobs_running(server: &mut ApiServer) {
    server.backlog.has_long_jobs = true;
}

/// Fields that real controllers always write, and that [`Background`](super::Background) leaves
/// out. Pruning drops them from the kinds that lack them.
fn add_details(status: &mut Value, now: &str) {
    status.set("fullyLabeledReplicas", status["replicas"].clone());
    for condition in status.items_mut("conditions") {
        condition.set("message", condition["reason"].clone());
        condition.set("lastUpdateTime", now);
    }
}

impl ApiServer {
    /// Goes straight to the status that a healthy workload ends with.
    pub(super) fn make_ready(&mut self, object: &Object) {
        if self.workloads.is_on || object.is_terminating() || !is_waiting(object) {
            return;
        }
        let keeps_running =
            self.backlog.has_long_jobs && !object["spec"].has("activeDeadlineSeconds");
        let completes = object.key().resource == "jobs.batch" && !keeps_running;
        let transition = Transition {
            object,
            phase: if completes { Phase::Succeeded } else { Phase::Ready },
            now: &timestamp(self.time),
            kept_conditions: object["status"]["conditions"].items(),
        };
        if let Some(status) = transition.status() {
            self.write_status(object, status);
        }
    }

    /// `status` without the zero counts that the Go type omits. Nothing here can fail to decode.
    pub(crate) fn decoded_status(&self, object: &Object, status: Value) -> Value {
        let mut decoded = Value::Null;
        decoded.set("status", status);
        if let Some(resource) = self.catalog.stored(&object.key().resource) {
            let _ = resource.kind.prune(&mut decoded);
        }
        decoded.remove("status").unwrap_or_default()
    }

    fn write_status(&mut self, object: &Object, status: Value) {
        let mut new = object.to_value();
        new.set("status", self.decoded_status(object, status));
        let manager = if object.key().resource == "pods" { "kubelet" } else { CONTROLLER_MANAGER };
        self.write_as(manager, "status", object, new);
    }
}
