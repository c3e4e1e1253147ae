//! The status that Kubernetes' own controllers give an object as it comes up, fails or finishes.

use super::server::now;
use crate::object::Object;
use crashloop_manifest::Kind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Nobody has looked at it since it was written.
    Fresh,
    Starting,
    Ready,
    Failed,
    Succeeded,
}

impl Phase {
    /// What follows by itself.
    pub(crate) fn next(self) -> Option<Self> {
        match self {
            Self::Fresh => Some(Self::Starting),
            Self::Starting => Some(Self::Ready),
            _ => None,
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fresh => "is new",
            Self::Starting => "is not ready",
            Self::Ready => "is ready",
            Self::Failed => "fails",
            Self::Succeeded => "completes",
        })
    }
}

/// `None` where `object` has no such phase, or we do not know what it looks like. `example` is the
/// status of a sample of a custom kind.
pub(super) fn status(
    kind: &Kind,
    object: &Value,
    phase: Phase,
    example: Option<&Value>,
) -> Option<Value> {
    let is_ready = phase == Phase::Ready;
    match kind.kind.as_str() {
        _ if !kind.is_builtin() => example.filter(|_| is_ready).cloned(),
        "Pod" => pod(object, phase),
        "Job" => Some(job(object, phase)),
        _ if phase == Phase::Succeeded => None,
        "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet" | "DaemonSet" => {
            Some(workload(object, phase))
        }
        "PersistentVolumeClaim" if is_ready => Some(json!({
            "phase": "Bound",
            "accessModes": object["spec"]["accessModes"],
            "capacity": object["spec"]["resources"]["requests"],
        })),
        "Service" | "Ingress" if is_ready => {
            let is_balanced = kind.kind == "Ingress" || object["spec"]["type"] == "LoadBalancer";
            is_balanced.then(|| json!({ "loadBalancer": { "ingress": [{ "ip": "192.0.2.1" }] } }))
        }
        _ => None,
    }
}

fn condition(name: &str, holds: bool, reason: Option<&str>) -> Value {
    let status = if holds { "True" } else { "False" };
    let time = now();
    json!({
        "type": name, "status": status, "reason": reason, "message": reason,
        "lastTransitionTime": time, "lastUpdateTime": time,
    })
}

fn pod(pod: &Value, phase: Phase) -> Option<Value> {
    let (is_ready, time) = (phase == Phase::Ready, now());
    let restarts = pod["spec"]["restartPolicy"] != "Never" && phase == Phase::Failed;
    let ended = |code, reason| {
        let times =
            json!({ "exitCode": code, "reason": reason, "startedAt": time, "finishedAt": time });
        json!({ "terminated": times })
    };
    let (name, state) = match phase {
        Phase::Succeeded if pod["spec"]["restartPolicy"] == "Always" => return None,
        Phase::Succeeded => ("Succeeded", ended(0, "Completed")),
        Phase::Failed if restarts => {
            ("Running", json!({ "waiting": { "reason": "CrashLoopBackOff" } }))
        }
        Phase::Failed => ("Failed", ended(1, "Error")),
        Phase::Ready => ("Running", json!({ "running": { "startedAt": time } })),
        _ => ("Pending", json!({ "waiting": { "reason": "ContainerCreating" } })),
    };
    let containers = pod["spec"]["containers"].list().iter().map(|container| {
        json!({
            "name": container["name"], "image": container["image"], "state": state,
            "ready": is_ready, "started": is_ready, "restartCount": u8::from(restarts),
        })
    });
    let reason = (!is_ready).then_some("ContainersNotReady");
    let address = (name != "Pending").then_some("10.244.0.5");
    Some(json!({
        "phase": name,
        "conditions": [
            condition("Initialized", true, None),
            condition("Ready", is_ready, reason),
            condition("ContainersReady", is_ready, reason),
            condition("PodScheduled", true, None),
        ],
        "containerStatuses": Vec::from_iter(containers),
        "hostIP": "192.0.2.10",
        "podIP": address,
        "podIPs": address.map(|ip| json!([{ "ip": ip }])),
        "qosClass": pod["status"]["qosClass"],
        "startTime": time,
    }))
}

fn job(job: &Value, phase: Phase) -> Value {
    let mut status = match phase {
        Phase::Succeeded => json!({
            "succeeded": job["spec"]["completions"].as_u64().unwrap_or(1),
            "completionTime": now(),
            "conditions": [
                condition("SuccessCriteriaMet", true, Some("CompletionsReached")),
                condition("Complete", true, Some("CompletionsReached")),
            ],
        }),
        Phase::Failed => json!({
            "failed": job["spec"]["backoffLimit"].as_u64().unwrap_or(6).min(100) + 1,
            "conditions": [
                condition("FailureTarget", true, Some("BackoffLimitExceeded")),
                condition("Failed", true, Some("BackoffLimitExceeded")),
            ],
        }),
        _ => json!({ "active": 1 }),
    };
    status["ready"] = u8::from(phase == Phase::Ready).into();
    status["startTime"] = now().into();
    status
}

/// The fields of all the workloads. The server drops those of other kinds, and most zeros.
fn workload(workload: &Value, phase: Phase) -> Value {
    let wanted = workload["spec"]["replicas"].as_u64().unwrap_or(1);
    let ready = if phase == Phase::Ready { wanted } else { 0 };
    let (is_available, progress) = match phase {
        Phase::Ready => (true, "NewReplicaSetAvailable"),
        Phase::Failed => (wanted == 0, "ProgressDeadlineExceeded"),
        _ => (wanted == 0, "ReplicaSetUpdated"),
    };
    let availability = format!("MinimumReplicas{}vailable", if is_available { "A" } else { "Una" });
    let conditions = json!([
        condition("Available", is_available, Some(&availability)),
        condition("Progressing", phase != Phase::Failed, Some(progress)),
    ]);
    let revision = format!("{}-{}", workload.name(), workload["metadata"]["generation"]);
    json!({
        "observedGeneration": workload["metadata"]["generation"],
        "conditions": (workload.kind() == "Deployment").then_some(conditions),
        "replicas": wanted, "updatedReplicas": wanted, "currentReplicas": wanted,
        "fullyLabeledReplicas": wanted, "readyReplicas": ready, "availableReplicas": ready,
        "unavailableReplicas": wanted - ready,
        "currentRevision": revision, "updateRevision": revision,
        "desiredNumberScheduled": wanted, "currentNumberScheduled": wanted,
        "updatedNumberScheduled": wanted, "numberReady": ready, "numberAvailable": ready,
        "numberUnavailable": wanted - ready,
    })
}
