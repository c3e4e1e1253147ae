//! The status that the kubelet or a built-in controller gives an object as it starts, fails or ends.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Object, names};
use crashloop_manifest::json::Json;

/// A subject may dial any address in a status, so it is one that stays on this machine.
const ADDRESS: &str = "127.0.0.1";

/// How far a Pod, a workload, a claim or a load balancer has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// No controller has seen it since it was written.
    Fresh,
    /// Its controller has seen it, and it is not ready yet.
    Starting,
    /// It is running, bound, or has an address.
    Ready,
    /// It has failed, is in a crash loop, or has passed its progress deadline.
    Failed,
    /// A Job, or a Pod that is not restarted, has run to its end.
    Succeeded,
}

impl Phase {
    /// The phase that follows in a healthy cluster.
    pub fn next(self) -> Option<Self> {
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

/// An object's move to a phase.
pub(super) struct Transition<'a> {
    pub object: &'a Object,
    pub phase: Phase,
    pub now: &'a str,
    /// Conditions that stay as they are, if they still have the right status.
    pub kept_conditions: &'a [Value],
}

impl Transition<'_> {
    /// The object's new status. `None` if its kind has no such phase.
    pub fn status(&self) -> Option<Value> {
        let spec = &self.object["spec"];
        let balancer = || json!({"loadBalancer": {"ingress": [{"ip": ADDRESS}]}});
        match (self.object.key().resource.as_str(), self.phase) {
            (_, Phase::Fresh) => None,
            ("pods", _) => self.pod(),
            ("jobs.batch", _) => Some(self.job()),
            (_, Phase::Succeeded) => None,
            ("daemonsets.apps", _) => Some(self.daemon_set()),
            ("deployments.apps", _) => Some(self.deployment()),
            ("statefulsets.apps", _) => Some(self.stateful_set()),
            ("replicasets.apps" | "replicationcontrollers", _) => Some(self.replicas()),
            ("persistentvolumeclaims", Phase::Ready) => Some(json!({
                "phase": "Bound",
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
            })),
            ("services", Phase::Ready) if spec["type"] == "LoadBalancer" => Some(balancer()),
            ("ingresses.networking.k8s.io", Phase::Ready) => Some(balancer()),
            _ => None,
        }
    }

    fn is_ready(&self) -> bool {
        self.phase == Phase::Ready
    }

    fn condition(&self, kind: &str, holds: bool, reason: &str) -> Value {
        let status = if holds { "True" } else { "False" };
        match self.kept_conditions.iter().find(|it| it["type"] == kind && it["status"] == status) {
            Some(kept) => kept.clone(),
            None => json!({
                "type": kind, "status": status, "reason": reason, "lastTransitionTime": self.now,
            }),
        }
    }

    fn pod(&self) -> Option<Value> {
        let spec = &self.object["spec"];
        let is_ready = self.is_ready();
        let is_restarted = self.phase == Phase::Failed && spec["restartPolicy"] != "Never";
        let ended = |code: u8, reason: &str| {
            json!({"terminated": {
                "exitCode": code, "reason": reason, "startedAt": self.now, "finishedAt": self.now,
            }})
        };
        let (name, state) = match self.phase {
            Phase::Succeeded if spec["restartPolicy"] == "Always" => return None,
            Phase::Succeeded => ("Succeeded", ended(0, "Completed")),
            Phase::Failed if is_restarted => {
                ("Running", json!({"waiting": {"reason": "CrashLoopBackOff"}}))
            }
            Phase::Failed => ("Failed", ended(1, "Error")),
            Phase::Ready => ("Running", json!({"running": {"startedAt": self.now}})),
            _ => ("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
        };
        let containers = spec["containers"].items().iter().map(|container| {
            json!({
                "name": container["name"], "image": container["image"], "imageID": "",
                "ready": is_ready, "started": is_ready, "restartCount": u8::from(is_restarted),
                "state": state,
            })
        });
        let reason = if is_ready { "" } else { "ContainersNotReady" };
        let conditions = [
            self.condition("PodReadyToStartContainers", name == "Running", ""),
            self.condition("Initialized", true, ""),
            self.condition("Ready", is_ready, reason),
            self.condition("ContainersReady", is_ready, reason),
            self.condition("PodScheduled", true, ""),
        ];
        let mut status = json!({
            "phase": name, "qosClass": self.object["status"]["qosClass"], "startTime": self.now,
            "hostIP": ADDRESS,
        });
        status.set("conditions", conditions);
        status.set("containerStatuses", Value::from_iter(containers));
        if name != "Pending" {
            status.set("podIP", ADDRESS);
            status.set("podIPs", json!([{"ip": ADDRESS}]));
        }
        Some(status)
    }

    fn job(&self) -> Value {
        let spec = &self.object["spec"];
        let conditions = |kinds: [&str; 2], why| kinds.map(|kind| self.condition(kind, true, why));
        let mut status = match self.phase {
            Phase::Succeeded => json!({
                "succeeded": spec["completions"].as_i64().unwrap_or(1),
                "completionTime": self.now,
                "conditions": conditions(["SuccessCriteriaMet", "Complete"], "CompletionsReached"),
            }),
            Phase::Failed => json!({
                "failed": spec["backoffLimit"].as_u64().unwrap_or(6).min(100) + 1,
                "conditions": conditions(["FailureTarget", "Failed"], "BackoffLimitExceeded"),
            }),
            _ => json!({"active": 1}),
        };
        status.set("ready", u8::from(self.is_ready()));
        status.set("startTime", self.now);
        status
    }

    /// The cluster has one node.
    fn daemon_set(&self) -> Value {
        let ready = u8::from(self.is_ready());
        json!({
            "observedGeneration": self.object["metadata"]["generation"],
            "currentNumberScheduled": 1, "desiredNumberScheduled": 1, "updatedNumberScheduled": 1,
            "numberReady": ready, "numberAvailable": ready, "numberUnavailable": 1 - ready,
            "numberMisscheduled": 0,
        })
    }

    /// The counts that all kinds with `spec.replicas` share. Pruning drops those that a kind lacks.
    fn replicas(&self) -> Value {
        let wanted = self.object["spec"]["replicas"].as_i64().unwrap_or(1);
        let ready = if self.is_ready() { wanted } else { 0 };
        json!({
            "observedGeneration": self.object["metadata"]["generation"],
            "replicas": wanted, "updatedReplicas": wanted, "readyReplicas": ready,
            "availableReplicas": ready, "unavailableReplicas": wanted - ready,
        })
    }

    fn deployment(&self) -> Value {
        let available = if self.is_ready() || self.object["spec"]["replicas"] == 0 {
            self.condition("Available", true, "MinimumReplicasAvailable")
        } else {
            self.condition("Available", false, "MinimumReplicasUnavailable")
        };
        let progressing = match self.phase {
            Phase::Ready => self.condition("Progressing", true, "NewReplicaSetAvailable"),
            Phase::Failed => self.condition("Progressing", false, "ProgressDeadlineExceeded"),
            _ => self.condition("Progressing", true, "ReplicaSetUpdated"),
        };
        let mut status = self.replicas();
        status.set("conditions", [available, progressing]);
        status
    }

    fn stateful_set(&self) -> Value {
        let spec = &self.object["spec"];
        let template = spec["template"].to_string();
        let hash = template.bytes().fold(0, |hash, byte| names::scramble(hash ^ u64::from(byte)));
        let revision = format!("{}-{}", self.object.key().name, names::suffix(hash, 10));
        let mut status = self.replicas();
        status.set("currentReplicas", spec["replicas"].clone());
        status.set("currentRevision", revision.as_str());
        status.set("updateRevision", revision);
        status
    }
}
