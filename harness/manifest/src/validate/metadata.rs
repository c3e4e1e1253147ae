//! Rules for an object's own metadata. Those for labels and annotations are in `builtin/rules.txt`.

use serde_json::Value;

use crate::field_error::Errors;
use crate::json::Json;
use crate::names;
use crate::path::Trail;
use crate::schema::format::Format;

/// The keys of `metadata` that only the API server writes.
pub const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// An absent namespace passes, since the request may carry it.
pub(crate) fn validate(
    name_format: &Format,
    object: &Value,
    old: Option<&Value>,
    errors: &mut Errors,
) {
    let metadata = &object["metadata"];
    let at = Trail::Root.key("metadata");
    let name = metadata["name"].text();
    let prefix = metadata["generateName"].text();
    let complaint = format_args!("must be a valid {}", name_format.name);
    if name.is_empty() && prefix.is_empty() {
        errors.required(&at.key("name"), "name or generateName is required");
    } else if !name.is_empty() && !(name_format.admits)(name) {
        errors.invalid(&at.key("name"), &metadata["name"], complaint);
    }
    let unfinished = prefix.strip_suffix('-').map(|start| format!("{start}a"));
    if !prefix.is_empty() && !(name_format.admits)(unfinished.as_deref().unwrap_or(prefix)) {
        errors.invalid(&at.key("generateName"), &metadata["generateName"], complaint);
    }
    if metadata.has("namespace") && !names::is_label(metadata["namespace"].text()) {
        errors.invalid(
            &at.key("namespace"),
            &metadata["namespace"],
            "must be a valid RFC 1123 label",
        );
    }
    let owners = &metadata["ownerReferences"];
    if owners.items().iter().filter(|owner| owner["controller"] == true).count() > 1 {
        let detail = "Only one reference can have Controller set to true";
        errors.invalid(&at.key("ownerReferences"), owners, detail);
    }
    if let Some(old) = old.map(|old| &old["metadata"]).filter(|old| old.has("deletionTimestamp")) {
        let is_new = |finalizer: &&Value| !old["finalizers"].items().contains(finalizer);
        let added: Vec<_> =
            metadata["finalizers"].items().iter().filter(is_new).map(Value::to_string).collect();
        if !added.is_empty() {
            let detail = format_args!(
                "no new finalizers can be added if the object is being deleted, \
                 found new finalizers []string{{{}}}",
                added.join(", ")
            );
            errors.forbidden(&at.key("finalizers"), detail);
        }
    }
}

/// Built-in kinds take only the standard finalizers, and those with a domain.
pub(crate) fn validate_builtin_finalizers(object: &Value, errors: &mut Errors) {
    let metadata = Trail::Root.key("metadata");
    for (index, finalizer) in object["metadata"]["finalizers"].items().iter().enumerate() {
        if !names::is_finalizer(finalizer.text()) {
            let detail = "name is neither a standard finalizer name nor is it fully qualified";
            errors.invalid(&metadata.key("finalizers").index(index), finalizer, detail);
        }
    }
}

pub(super) fn validate_embedded(object: &Value, at: &Trail, errors: &mut Errors) {
    for key in ["name", "generateName"] {
        let name = &object["metadata"][key];
        if !names::is_path_segment(name.text()) {
            errors.invalid(&at.key("metadata").key(key), name, "may not contain '/' or '%'");
        }
    }
    let namespace = &object["metadata"]["namespace"];
    if namespace.is_string() && !names::is_label(namespace.text()) {
        let detail = "must be a valid RFC 1123 label";
        errors.invalid(&at.key("metadata").key("namespace"), namespace, detail);
    }
    if object["apiVersion"].as_str().is_some_and(|it| it.is_empty() || it.matches('/').count() > 1)
    {
        errors.invalid(&at.key("apiVersion"), &object["apiVersion"], "must be a group and version");
    }
    if object["kind"].as_str().is_some_and(|kind| !names::is_service_name(&kind.to_lowercase())) {
        let detail = "may have mixed case, but should otherwise be a DNS-1035 label";
        errors.invalid(&at.key("kind"), &object["kind"], detail);
    }
}
