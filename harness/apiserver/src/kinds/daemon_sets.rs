//! A DaemonSet counts the changes to its template in an annotation, which only the server can move.

use serde_json::Value;

use crashloop_manifest::json::Json;

const COUNT: &str = "deprecated.daemonset.template.generation";

fn count(daemon_set: &Value) -> u64 {
    daemon_set["metadata"]["annotations"][COUNT].text().parse().unwrap_or(0)
}

/// Decoding adds it, so whoever leaves it out comes to own it.
pub(super) fn decoded(daemon_set: &mut Value) {
    daemon_set.slot("metadata").slot("annotations").default_to(COUNT, "0");
}

pub(super) fn prepare(new: &mut Value, old: Option<&Value>) {
    let next = old.map_or(count(new).max(1), |old| {
        count(old).saturating_add((old["spec"]["template"] != new["spec"]["template"]).into())
    });
    new.slot("metadata").slot("annotations").set(COUNT, next.to_string());
}

/// Inside the server it is not an annotation, so a metadata-only response lacks it.
pub(crate) fn hide_template_count(metadata: &mut Value) {
    let annotations = metadata.slot("annotations");
    annotations.remove(COUNT);
    if annotations.entries().next().is_none() {
        metadata.remove("annotations");
    }
}
