//! The parts of a Kubernetes object that metacontroller reads.

use crashloop_manifest::json::Json;
use crashloop_manifest::{Path, Segment, learn_secrets, mask_secrets};
use serde_json::Value;

/// Where metacontroller keeps what the hook last asked of a child.
pub(crate) const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";

pub(crate) fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].text()
}

pub(crate) fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].text()
}

/// As in `Pod web-0`.
pub(crate) fn title_of(object: &Value) -> String {
    format!("{} {}", object["kind"].text(), name_of(object))
}

/// Tells it from every other object. Saved steps hold these.
pub(crate) fn identity_of(object: &Value) -> String {
    let [kind, api_version] = [&object["kind"], &object["apiVersion"]].map(Json::text);
    format!("{kind}.{api_version} {}/{}", namespace_of(object), name_of(object))
}

pub(crate) fn has_finalizer(object: &Value, name: &str) -> bool {
    object["metadata"]["finalizers"].has_item(name)
}

/// A copy to edit and send back. It lacks the managed fields, which the API server keeps by itself.
pub(crate) fn editable(object: &Value) -> Value {
    let metadata = object["metadata"].entries().filter(|(key, _)| *key != "managedFields");
    let others = object.entries().filter(|(key, _)| *key != "metadata");
    let mut copy: Value = others.map(|(key, value)| (key, value.clone())).collect();
    copy.set("metadata", metadata.map(|(key, value)| (key, value.clone())).collect::<Value>());
    copy
}

/// A number, or a string that spells one.
pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it: &f64| it.is_finite())
}

/// Whether it is a Job, or a Pod that is meant to end.
pub(crate) fn runs_once(object: &Value) -> bool {
    let policy = object["spec"]["restartPolicy"].text();
    object["kind"] == "Job" || object["kind"] == "Pod" && ["Never", "OnFailure"].contains(&policy)
}

/// Whether it is a date with a time of day, in any zone.
pub(crate) fn is_time(value: &Value) -> bool {
    let to_the_second = value.text().get(.."2026-01-01T00:00:00".len());
    to_the_second.is_some_and(|it| humantime::parse_rfc3339_weak(it).is_ok())
}

/// `path` for a signature, which must not depend on the order of a list.
pub(crate) fn without_indices(path: &Path) -> String {
    let keys = path.segments().iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    Vec::from_iter(keys).join(".")
}

/// Whether `test` is true of `value`, or of anything in it.
pub(crate) fn holds(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(value)
        || value.items().iter().any(|item| holds(item, test))
        || value.as_object().is_some_and(|map| map.values().any(|item| holds(item, test)))
}

/// A hook may print the values of the Secrets that it asks for.
pub(crate) fn learn_secrets_in_response(body: &[u8]) {
    // Few responses hold one, and the others need not be parsed twice.
    if String::from_utf8_lossy(body).contains("\"Secret\"")
        && let Ok(response) = serde_json::from_slice(body)
    {
        learn_secrets(&response);
    }
}

/// `value` without the data of any Secret in it, nor metacontroller's copy of that.
pub(crate) fn masked(value: &Value) -> Value {
    fn mask_copies(value: &mut Value) {
        if value["kind"] == "Secret" && value["metadata"]["annotations"][LAST_APPLIED].is_string() {
            value["metadata"]["annotations"][LAST_APPLIED] = "{}".into();
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(mask_copies),
            Value::Object(map) => map.values_mut().for_each(mask_copies),
            _ => {}
        }
    }
    let mut value = value.clone();
    mask_secrets(&mut value);
    mask_copies(&mut value);
    value
}
