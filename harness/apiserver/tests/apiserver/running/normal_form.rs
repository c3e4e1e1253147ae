//! A namespace's workloads, without what may differ between two correct clusters.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crashloop_manifest::json::{Json, each_string};
use serde_json::Value;

use crate::support::forget_token_suffix;

/// Fields of which only the presence counts.
const GENERATED: [&str; 19] = [
    "uid",
    "creationTimestamp",
    "deletionTimestamp",
    "lastTransitionTime",
    "lastUpdateTime",
    "startTime",
    "completionTime",
    "startedAt",
    "finishedAt",
    "lastScheduleTime",
    "lastSuccessfulTime",
    "containerID",
    "ip",
    "podIP",
    "hostIP",
    "clusterIP",
    "clusterIPs",
    "nodeName",
    "zone",
];
/// Fields that count writes, or that only the real controllers write.
const DROPPED: [&str; 6] = [
    "resourceVersion",
    "managedFields",
    "generation",
    "lastProbeTime",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "batch.kubernetes.io/cronjob-scheduled-timestamp",
];
/// Lists whose order depends on timing.
const UNORDERED: [&str; 6] =
    ["conditions", "endpoints", "addresses", "notReadyAddresses", "subsets", "finalizers"];

/// Generated text, and what stands for it. It is kept, since one object may name another that has gone.
pub type Aliases = BTreeMap<String, String>;

pub fn normal_form(objects: Vec<Value>, aliases: &mut Aliases) -> Vec<Value> {
    learn_aliases(&objects, aliases);
    // A Pod's name has a hash in it.
    let mut aliases = Vec::from_iter(aliases.iter());
    aliases.sort_by_key(|(from, _)| Reverse(from.len()));
    let mut forms = Vec::from_iter(objects.into_iter().map(|mut object| {
        // The real Deployment controller may take more steps, and so make more generations.
        let is_seen = object["status"]["observedGeneration"] == object["metadata"]["generation"];
        if let Some(seen) = object.pointer_mut("/status/observedGeneration") {
            *seen = is_seen.into();
        }
        forget_token_suffix(&mut object);
        each_string(&mut object, &mut |text| {
            aliases.iter().for_each(|(from, to)| *text = text.replace(*from, to));
        });
        simplify(&mut object);
        object
    }));
    forms.sort_by_cached_key(|it| (title(it), it["status"].to_string(), it.to_string()));
    forms
}

/// The real Deployment controller reports progress when `updatedReplicas` rises. If the new
/// ReplicaSet counts its Pods before the Deployment's status has gone down to 0, nothing rises, and
/// the condition still says that the ReplicaSet was created. The model always sees the rise.
pub fn add_missed_progress(object: &mut Value) {
    if object["kind"] != "Deployment" || !object["status"].has("updatedReplicas") {
        return;
    }
    for condition in object["status"]["conditions"].as_array_mut().into_iter().flatten() {
        if let Some(name) = condition["message"].text().strip_prefix("Created new replica set ") {
            assert_eq!(condition["reason"], "NewReplicaSetCreated");
            condition["message"] = format!("ReplicaSet {name} is progressing.").into();
            condition["reason"] = "ReplicaSetUpdated".into();
        }
    }
}

pub fn title(object: &Value) -> String {
    format!("{} {}", object["kind"].text(), object["metadata"]["name"].text())
}

/// A hash is replaced by what the scenarios change in a template.
fn learn_aliases(objects: &[Value], aliases: &mut Aliases) {
    // The real DaemonSet controller updates its Nodes in any order.
    aliases.extend((1..=3).map(|number| (format!("node-{number}"), "node".into())));
    for object in objects {
        let metadata = &object["metadata"];
        let (name, prefix) = (metadata["name"].text(), metadata["generateName"].text());
        if !prefix.is_empty() && name.len() == prefix.len() + 5 {
            aliases.insert(name.to_owned(), format!("{prefix}xxxxx"));
        }
        aliases.insert(metadata["uid"].text().to_owned(), "uid".to_owned());
        let template = match (object["kind"].text(), metadata["ownerReferences"][0]["kind"].text())
        {
            ("ReplicaSet", "Deployment") => &object["spec"]["template"],
            ("ControllerRevision", _) => &object["data"]["spec"]["template"],
            ("Job", "CronJob") => &object["spec"]["template"],
            _ => continue,
        };
        let spec = &template["spec"];
        let selects = if spec.has("nodeSelector") { "-selecting" } else { "" };
        let alias = format!(
            "{}{}{selects}",
            spec["containers"][0]["image"].text(),
            spec["serviceAccountName"].text()
        );
        aliases.insert(name.rsplit('-').next().unwrap().to_owned(), alias);
    }
}

fn simplify(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(simplify),
        Value::Object(map) => {
            for (key, field) in map.iter_mut() {
                simplify(field);
                let is_address = key == "addresses" && field[0].is_string();
                if GENERATED.contains(&key.as_str()) || is_address {
                    *field = "generated".into();
                } else if let Some(items) =
                    field.as_array_mut().filter(|_| UNORDERED.contains(&key.as_str()))
                {
                    items.sort_by_key(Value::to_string);
                }
            }
            map.retain(|key, field| {
                let is_empty = field.is_null() || (field.is_zero() && key == "annotations");
                !DROPPED.contains(&key.as_str()) && !is_empty
            });
        }
        _ => {}
    }
}
