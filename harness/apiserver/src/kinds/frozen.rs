//! Pods and claims, whose specs hardly change once they exist.

use serde_json::Value;

use crate::status::Cause;
use crashloop_manifest::json::{Json, equal_without};

pub(super) fn pod(new: &Value, old: &Value) -> Option<Cause> {
    let deadline = |spec: &Value| spec["activeDeadlineSeconds"].as_i64().unwrap_or(i64::MAX);
    if deadline(new) > deadline(old) {
        let field = "activeDeadlineSeconds";
        let why = "must not be raised or removed";
        return Some(Cause::invalid(format!("spec.{field}"), &new[field], why));
    }
    let is_kept = |before: &Value| {
        let mut now = new["tolerations"].items().iter();
        now.any(|it| equal_without(it, before, &["tolerationSeconds"]))
    };
    if !old["tolerations"].items().iter().all(is_kept) {
        let why = "existing toleration can not be modified except its tolerationSeconds";
        return Some(Cause::forbidden("spec.tolerations", why));
    }
    let gates = old["schedulingGates"].items();
    if !new["schedulingGates"].items().iter().all(|gate| gates.contains(gate)) {
        return Some(Cause::forbidden("spec.schedulingGates", "only deletion is allowed"));
    }
    let lists = ["containers", "initContainers"];
    let mut free =
        [&lists[..], &["activeDeadlineSeconds", "tolerations", "schedulingGates"]].concat();
    if !gates.is_empty() {
        free.extend(["nodeSelector", "affinity"]);
    }
    let only_images_differ = |list: &&str| {
        let new = new[list].items();
        let old = old[list].items();
        new.len() == old.len() && new.iter().zip(old).all(|(a, b)| equal_without(a, b, &["image"]))
    };
    let why = "pod updates may not change fields other than images, `spec.activeDeadlineSeconds`, \
               `spec.tolerations` (only additions) and `spec.schedulingGates` (only deletions)";
    let is_allowed = equal_without(new, old, &free) && lists.iter().all(only_images_differ);
    (!is_allowed).then(|| Cause::forbidden("spec", why))
}

pub(super) fn claim(new: &Value, old: &Value) -> Option<Cause> {
    let mut free = vec!["volumeName", "storageClassName"];
    free.retain(|field| old["spec"][field].is_null());
    if new["status"]["phase"] == "Bound" {
        free.extend(["resources", "volumeAttributesClassName"]);
    }
    let why = "spec is immutable after creation except resources.requests and \
               volumeAttributesClassName for bound claims";
    (!equal_without(&new["spec"], &old["spec"], &free)).then(|| Cause::forbidden("spec", why))
}
