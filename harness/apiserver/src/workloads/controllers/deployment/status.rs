//! The status of a Deployment.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::sets::{REVISION, Sets, annotated};
use crate::workloads::controllers::replica_set::REPLICA_FAILURE;
use crate::workloads::read::{condition, count, remove_condition, set_condition};

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

/// Sets a condition, unless it has this status and reason already.
fn set(status: &mut Value, [kind, holds, reason]: [&str; 3], message: &str, now: &str) {
    let old = condition(status, kind);
    if old["status"] != holds || old["reason"] != reason {
        let new = json!({
            "type": kind, "status": holds, "reason": reason, "message": message,
            "lastUpdateTime": now,
        });
        set_condition(status, new, now);
        // The real order depends on timing. This is the one that it most often ends with.
        status.items_mut("conditions").sort_by(|a, b| a["type"].text().cmp(b["type"].text()));
    }
}

fn has_deadline(deployment: &Value) -> bool {
    deployment["spec"]["progressDeadlineSeconds"] != i32::MAX
}

fn subject(sets: &Sets) -> String {
    let object = sets.new.as_ref().unwrap_or(&sets.deployment);
    format!("{} {:?}", object["kind"].text(), object.key().name)
}

pub(super) fn after_new_set(deployment: &Value, name: &str, now: &str) -> Value {
    let mut status = deployment["status"].clone();
    if has_deadline(deployment) {
        let message = format!("Created new replica set {name:?}");
        set(&mut status, [PROGRESSING, "True", "NewReplicaSetCreated"], &message, now);
    }
    status
}

pub(super) fn timed_out(sets: &Sets, now: &str) -> Value {
    let mut status = sets.deployment["status"].clone();
    let message = format!("{} has timed out progressing.", subject(sets));
    set(&mut status, [PROGRESSING, "False", TIMED_OUT], &message, now);
    status
}

pub(super) fn is_complete(sets: &Sets, status: &Value) -> bool {
    let counts = ["replicas", "updatedReplicas", "availableReplicas"];
    counts.iter().all(|field| count(&status[field]) == sets.wanted())
}

pub(super) fn current(sets: &Sets, now: &str) -> Value {
    let deployment = &sets.deployment;
    let available = sets.total("availableReplicas");
    let mut status = json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": sets.total("replicas"),
        "updatedReplicas": sets.new.as_ref().map_or(0, |set| count(&set["status"]["replicas"])),
        "readyReplicas": sets.total("readyReplicas"),
        "availableReplicas": available,
        "unavailableReplicas": (sets.total_size() - available).clamp(0, i32::MAX.into()),
    });
    for field in ["conditions", "collisionCount"] {
        status.copy_field(field, &deployment["status"]);
    }
    let (holds, reason, verb) = if available >= sets.least() {
        ("True", "MinimumReplicasAvailable", "has")
    } else {
        ("False", "MinimumReplicasUnavailable", "does not have")
    };
    let message = format!("Deployment {verb} minimum availability.");
    set(&mut status, ["Available", holds, reason], &message, now);
    if has_deadline(deployment) {
        note_progress(sets, &mut status, now);
    } else {
        remove_condition(&mut status, PROGRESSING);
    }
    let mut failures = sets.all().rev().map(|set| condition(&set["status"], REPLICA_FAILURE));
    match failures.find(|it| !it.is_null()) {
        Some(failure) => {
            let summary = [REPLICA_FAILURE, "True", failure["reason"].text()];
            set(&mut status, summary, failure["message"].text(), now);
        }
        None => remove_condition(&mut status, REPLICA_FAILURE),
    }
    status
}

fn note_progress(sets: &Sets, status: &mut Value, now: &str) {
    let before = &sets.deployment["status"];
    let reason = condition(before, PROGRESSING)["reason"].text();
    if sets.deployment["spec"]["paused"] == true {
        if reason != TIMED_OUT {
            set(status, [PROGRESSING, "Unknown", "DeploymentPaused"], "Deployment is paused", now);
        }
        return;
    }
    if reason == "DeploymentPaused" {
        set(status, [PROGRESSING, "Unknown", "DeploymentResumed"], "Deployment is resumed", now);
    } else if let ("", Some(new)) = (reason, &sets.new) {
        let message = format!("Found new replica set {:?}", new.key().name);
        set(status, [PROGRESSING, "True", "FoundNewReplicaSet"], &message, now);
    }
    let outdated = |status: &Value| count(&status["replicas"]) - count(&status["updatedReplicas"]);
    // Once a rollout is complete, neither scaling nor the loss of Pods counts as another.
    if reason == COMPLETE && outdated(status) == 0 {
        return;
    }
    let has_grown = |field: &&str| count(&status[field]) > count(&before[field]);
    // Until a new revision is recorded, the count of updated Pods is that of the one before.
    let revision = annotated(&sets.deployment, REVISION);
    let has_begun = sets.new.as_ref().is_some_and(|new| annotated(new, REVISION) != revision)
        && count(&status["updatedReplicas"]) > 0;
    let has_progressed = has_begun
        || outdated(status) < outdated(before)
        || ["updatedReplicas", "readyReplicas", "availableReplicas"].iter().any(has_grown);
    if is_complete(sets, status) {
        let message = format!("{} has successfully progressed.", subject(sets));
        set(status, [PROGRESSING, "True", COMPLETE], &message, now);
    } else if has_progressed {
        // The reason may be the same, with another ReplicaSet in the message.
        let conditions = status.items_mut("conditions").iter_mut();
        conditions.filter(|it| it["type"] == PROGRESSING).for_each(|it| it.set("reason", ""));
        let message = format!("{} is progressing.", subject(sets));
        set(status, [PROGRESSING, "True", "ReplicaSetUpdated"], &message, now);
    }
}
