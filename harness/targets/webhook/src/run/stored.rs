//! What the API server does to an object between the webhooks.

use crashloop_apiserver::record_managed_fields;
use crashloop_manifest::{Kind, Stage};
use serde_json::{Value, json};

const MANAGER: &str = "crashloop";
const CREATED: &str = "2026-01-01T00:00:00Z";
const FINALIZER: &str = "example.com/cleanup";
/// The server cuts `generateName` to this before it adds five characters.
const PREFIX_CHARS_MAX: usize = 58;

/// What a client wrote over `old`, as the first mutating webhook gets it, unless it does not decode.
pub(super) fn written(
    kind: &Kind,
    subresource: &str,
    old: Option<&Value>,
    mut new: Value,
) -> Option<Value> {
    kind.prune(&mut new).ok()?;
    kind.default(&mut new);
    new["metadata"].as_object_mut()?.remove("managedFields");
    record_managed_fields(kind, (MANAGER, subresource), CREATED, old, &mut new);
    kind.admit(new, Stage::Mutating).ok()
}

/// Fills in what a new object gets from the server. `serial` tells objects apart.
pub(super) fn stamp(object: &mut Value, serial: usize) {
    let metadata = &mut object["metadata"];
    if let (Value::Null, Some(prefix)) = (&metadata["name"], metadata["generateName"].as_str()) {
        let prefix: String = prefix.chars().take(PREFIX_CHARS_MAX).collect();
        metadata["name"] = format!("{prefix}x7k2p").into();
    }
    metadata["uid"] = format!("9c1e52d0-41b7-4f3a-8d25-{serial:012x}").into();
    metadata["creationTimestamp"] = CREATED.into();
    if object.get("spec").is_some() {
        object["metadata"]["generation"] = 1.into();
    }
}

/// `object` as it is read back, unless it is invalid.
pub(super) fn stored(kind: &Kind, object: Value, serial: usize) -> Option<Value> {
    // A built-in kind with no status of the sample's has the one that it was created with.
    let has_status = object["status"].as_object().is_some_and(|it| !it.is_empty());
    let stage = if kind.is_builtin() && !has_status { Stage::Created } else { Stage::Stored };
    let mut object = kind.admit(object, stage).ok()?;
    stamp(&mut object, serial);
    object["metadata"]["resourceVersion"] = "1000".into();
    Some(object)
}

/// Starts the deletion of a stored object, which a finalizer holds up if `is_held`.
pub(super) fn terminate(object: &mut Value, is_held: bool) {
    let metadata = &mut object["metadata"];
    metadata["deletionTimestamp"] = "2026-01-02T00:00:00Z".into();
    metadata["deletionGracePeriodSeconds"] = 0.into();
    match &mut metadata["finalizers"] {
        Value::Array(finalizers) if is_held => finalizers.push(FINALIZER.into()),
        none if is_held => *none = json!([FINALIZER]),
        _ => {}
    }
    metadata.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
}

/// The new object of an update as the validating webhooks get it, unless it is invalid.
pub(super) fn updated(kind: &Kind, subresource: &str, new: Value, old: &Value) -> Option<Value> {
    let (mut object, status) = match subresource {
        "status" => (old.clone(), new.get("status").cloned()),
        _ if kind.has_status => (new, old.get("status").cloned()),
        _ => (new.clone(), new.get("status").cloned()),
    };
    let map = object.as_object_mut()?;
    map.remove("status");
    map.extend(status.map(|status| ("status".to_owned(), status)));
    if object["spec"] != old["spec"] && old["metadata"]["generation"].is_number() {
        object["metadata"]["generation"] = 2.into();
    }
    kind.validate(&object, Some(old)).is_empty().then_some(object)
}
