//! What the server adds to an object only when it is created.

use serde_json::{Value, json};

use super::fill::fill;
use super::formats::amount;
use crate::json::Json;
use crate::path::Trail;
use crate::schema::Schema;

/// The Priority and DefaultTolerationSeconds admission plugins, which run before any webhook.
pub(crate) fn run_pod_plugins(spec: &mut Value) {
    if !spec.has("priorityClassName") {
        fill(spec, "priority", 0);
        fill(spec, "preemptionPolicy", "PreemptLowerPriority");
    }
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value, field, wanted| !it.has(field) || it[field] == wanted;
        let mut all = spec["tolerations"].items().to_vec();
        if !all.iter().any(|it| covers(it, "key", key) && covers(it, "effect", "NoExecute")) {
            all.push(json!({
                "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300,
            }));
            spec["tolerations"] = all.into();
        }
    }
}

/// Gives a new object the status that the server starts it with.
pub(crate) fn reset_status(kind: &str, schema: &Schema, object: &mut Value) {
    let mut status = match kind {
        "Node" => return,
        "Namespace" => json!({ "phase": "Active" }),
        "PersistentVolume" | "PersistentVolumeClaim" => json!({ "phase": "Pending" }),
        "Pod" => pod_status(object),
        _ => json!({}),
    };
    if schema.prune(&mut status, &Trail::Root, &mut Vec::new()).is_ok() {
        object["status"] = status;
    }
}

fn pod_status(pod: &Value) -> Value {
    // The server keeps a class that the client sent.
    let class = pod["status"]["qosClass"].as_str().unwrap_or_else(|| qos_class(&pod["spec"]));
    let gated = pod["spec"].has("schedulingGates").then(|| {
        json!([{
            "type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        }])
    });
    json!({ "phase": "Pending", "qosClass": class, "conditions": gated })
}

fn qos_class(spec: &Value) -> &'static str {
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let pairs = containers.flat_map(|container| {
        let of = |side: &str, name: &str| amount(container["resources"][side][name].text());
        ["cpu", "memory"]
            .map(|name| [of("requests", name), of("limits", name)].map(Option::unwrap_or_default))
    });
    let pairs: Vec<_> = pairs.collect();
    if pairs.iter().all(|pair| *pair == [0, 0]) {
        "BestEffort"
    } else if pairs.iter().all(|[request, limit]| request == limit && *limit > 0) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
