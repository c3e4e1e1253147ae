//! What is wrong with a workload, by its own status.

use crashloop_manifest::json::Json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Unhealthy {
    /// It has fewer ready Pods than it asks for.
    Unready {
        ready: i64,
        wanted: i64,
    },
    /// Its old Pods are ready, and the new ones are not.
    StuckRollout,
    JobFailed,
}

impl Unhealthy {
    /// `None` for a healthy workload, and for any other object.
    pub fn of(object: &Value) -> Option<Self> {
        let (spec, status) = (&object["spec"], &object["status"]);
        let count = |field: &str| status[field].as_i64().unwrap_or(0);
        let (ready, wanted, updated) = match (object["apiVersion"].text(), object["kind"].text()) {
            ("batch/v1", "Job") => {
                return has_condition(object, "Failed").then_some(Self::JobFailed);
            }
            ("v1", "Pod") if spec["restartPolicy"] == "Always" => {
                (i64::from(has_condition(object, "Ready")), 1, 1)
            }
            ("apps/v1", "DaemonSet") => (
                count("numberReady"),
                count("desiredNumberScheduled"),
                count("updatedNumberScheduled"),
            ),
            ("apps/v1", "Deployment" | "StatefulSet" | "ReplicaSet") => {
                let wanted = spec["replicas"].as_i64().unwrap_or(1);
                (count("readyReplicas"), wanted, count("updatedReplicas"))
            }
            _ => return None,
        };
        // Old Pods that are ready make up the number, so a new one is among those that are not.
        let has_surplus = count("replicas") > wanted;
        if ready < wanted && (ready == 0 || updated >= wanted) {
            Some(Self::Unready { ready, wanted })
        } else if ready < wanted || has_surplus && ready < count("replicas") {
            Some(Self::StuckRollout)
        } else {
            None
        }
    }
}

fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].items().iter();
    conditions.any(|it| it["type"] == kind && it["status"] == "True")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn deployment(replicas: u8, updated: u8, ready: u8) -> Option<Unhealthy> {
        let status =
            json!({"replicas": replicas, "updatedReplicas": updated, "readyReplicas": ready});
        Unhealthy::of(&json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 2}, "status": status,
        }))
    }

    #[test]
    fn a_rollout_is_stuck_only_while_old_pods_serve() {
        assert_eq!(deployment(2, 2, 2), None);
        assert_eq!(deployment(3, 1, 2), Some(Unhealthy::StuckRollout));
        assert_eq!(deployment(3, 1, 0), Some(Unhealthy::Unready { ready: 0, wanted: 2 }));
        assert_eq!(deployment(2, 2, 1), Some(Unhealthy::Unready { ready: 1, wanted: 2 }));
    }
}
