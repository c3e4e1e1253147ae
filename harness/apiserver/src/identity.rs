//! The uids that installed objects need, and that no manifest can know.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::ApiServer;
use crate::background::store_directly;

/// `object`, with a uid in each owner reference that has none. `find` gets a stub with the owner's
/// name. A reference to an absent owner is dropped, or the object would be garbage.
pub(crate) fn with_owners(object: &Value, mut find: impl FnMut(&Value) -> Option<Value>) -> Value {
    let (metadata, mut object) = (&object["metadata"], object.clone());
    let mut references = metadata["ownerReferences"].items().to_vec();
    if references.iter().all(|reference| !reference["uid"].is_zero()) {
        return object;
    }
    references.retain_mut(|reference| {
        if reference["uid"].is_zero() {
            let stub = json!({
                "apiVersion": reference["apiVersion"],
                "kind": reference["kind"],
                "metadata": {"name": reference["name"], "namespace": metadata["namespace"]},
            });
            reference.set("uid", find(&stub).map(|owner| owner["metadata"]["uid"].clone()));
        }
        reference.has("uid")
    });
    object.slot("metadata").set_items("ownerReferences", references);
    object
}

/// Gives a Pod that was just installed the uid that it was `given` with, since a program may have
/// that in a variable.
pub(crate) fn keep_pod_uid(server: &mut ApiServer, given: &Value) {
    if given["kind"] == "Pod"
        && let Some(uid) = given["metadata"]["uid"].as_str().filter(|uid| !uid.is_empty())
        && let Ok(key) = server.key_of(given)
        && let Some(mut pod) = server.get(&key).map(|stored| stored.to_value())
    {
        pod["metadata"]["uid"] = uid.into();
        store_directly(server, &key, pod);
    }
}
