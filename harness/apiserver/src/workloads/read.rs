//! Questions about objects that several controllers ask.

use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::resources::workload_resource;
use crate::{Key, Object};

pub(crate) const TEMPLATE_HASH: &str = "pod-template-hash";
pub(crate) const REVISION_HASH: &str = "controller-revision-hash";
pub(crate) const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";

/// A count, which is 0 where it is absent.
pub(crate) fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

/// A count, or a percentage of `total`.
pub(crate) fn scaled(value: &Value, total: i64, rounds_up: bool) -> i64 {
    let Some(percent) = value.text().strip_suffix('%') else { return count(value) };
    let hundredths = i64::from(percent.parse::<i32>().unwrap_or(0)).saturating_mul(total);
    hundredths.saturating_add(if rounds_up { 99 } else { 0 }) / 100
}

pub(crate) fn labels(object: &Value) -> &Value {
    &object["metadata"]["labels"]
}

/// The reference to the owner that manages it.
pub(crate) fn controller_of(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].items().iter().find(|it| it["controller"] == true)
}

pub(crate) fn is_controlled_by(object: &Value, owner: &Object) -> bool {
    controller_of(object).is_some_and(|it| it["uid"] == owner.uid())
}

/// Where its controller is, if that is a built-in workload.
pub(crate) fn controller_key(object: &Object) -> Option<Key> {
    let owner = controller_of(object)?;
    let resource = workload_resource(owner["apiVersion"].text(), owner["kind"].text())?;
    Some(Key::new(resource, &object.key().namespace, owner["name"].text()))
}

/// The reference that makes `owner` the controller of an object.
pub(crate) fn reference_to(owner: &Object) -> Value {
    json!({
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.key().name,
        "uid": owner.uid(), "controller": true, "blockOwnerDeletion": true,
    })
}

/// Whether `labels` has each entry of the map `wanted`.
pub(crate) fn has_labels(labels: &Value, wanted: &Value) -> bool {
    wanted.entries().all(|(key, value)| labels[key] == *value)
}

/// `None` for a selector that is absent or malformed, and so selects nothing.
pub(crate) fn selector(selector: &Value) -> Option<LabelSelector> {
    LabelSelector::parse(selector).filter(|_| !selector.is_null())
}

/// The condition of this type in a status, or null.
pub(crate) fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    status["conditions"].items().iter().find(|it| it["type"] == kind).unwrap_or(&Value::Null)
}

pub(crate) fn holds(object: &Value, kind: &str) -> bool {
    condition(&object["status"], kind)["status"] == "True"
}

pub(crate) fn is_ready(pod: &Value) -> bool {
    holds(pod, "Ready")
}

pub(crate) fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed")
}

pub(crate) fn is_active(pod: &Object) -> bool {
    !has_ended(pod) && !pod.is_terminating()
}

pub(crate) fn is_finished(job: &Value) -> bool {
    holds(job, "Complete") || holds(job, "Failed")
}

pub(crate) fn node_of(pod: &Value) -> &str {
    pod["spec"]["nodeName"].text()
}

/// The names of the claims that a Pod mounts.
pub(crate) fn claims_of(pod: &Value) -> impl Iterator<Item = &str> {
    let volumes = pod["spec"]["volumes"].items().iter();
    volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

/// The part of a Pod's name that is the same in every run.
pub(crate) fn stable_name(pod: &Object) -> &str {
    let prefix = pod["metadata"]["generateName"].as_str();
    prefix.filter(|_| !labels(pod).has(POD_NAME)).unwrap_or(&pod.key().name)
}

pub(crate) fn status_of(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

/// Puts `new` in the place of the condition of its type. The time of the transition is `now`, unless
/// the condition had this status already.
pub(crate) fn set_condition(status: &mut Value, mut new: Value, now: &str) {
    let mut conditions = status["conditions"].items().to_vec();
    let old = conditions.iter_mut().find(|it| it["type"] == new["type"]);
    let same = old.as_ref().filter(|old| old["status"] == new["status"]);
    let since = same.and_then(|old| old["lastTransitionTime"].as_str()).unwrap_or(now);
    new.set("lastTransitionTime", since);
    match old {
        Some(old) => *old = new,
        None => conditions.push(new),
    }
    status.set_items("conditions", conditions);
}

pub(crate) fn remove_condition(status: &mut Value, kind: &str) {
    let others = status["conditions"].items().iter().filter(|it| it["type"] != kind);
    status.set_items("conditions", others.cloned().collect());
}
