//! Rules for metadata that several kinds share.

use crate::resource::{DEFINITIONS, Resource};
use crashloop_manifest::json::Json;
use serde_json::Value;

pub(super) fn add_once(parent: &mut Value, list: &str, item: impl Into<Value>) {
    let item = item.into();
    if !parent[list].items().contains(&item) {
        parent.set_items(list, [parent[list].items(), &[item]].concat());
    }
}

/// A write to the status of a built-in kind may change its metadata, apart from these.
pub(crate) fn metadata_kept_by_status(resource: &Resource) -> &'static [&'static str] {
    match resource.name.as_str() {
        "deployments.apps" => &["labels"],
        "pods" => &["ownerReferences", "deletionTimestamp"],
        DEFINITIONS
        | "resourceclaims.resource.k8s.io"
        | "validatingadmissionpolicies.admissionregistration.k8s.io"
        | "volumeattachments.storage.k8s.io" => {
            &["labels", "annotations", "ownerReferences", "finalizers"]
        }
        _ => &[],
    }
}
