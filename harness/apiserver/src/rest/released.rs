//! When a terminating object is finally removed.

use crashloop_manifest::json::Json;
use serde_json::Value;

use crate::Key;
use crate::resource::NAMESPACES;

/// Whether it is being deleted, and nothing holds it any more.
pub(crate) fn is_released(key: &Key, object: &Value) -> bool {
    let metadata = &object["metadata"];
    !metadata["deletionTimestamp"].is_null()
        && metadata["finalizers"].items().is_empty()
        && metadata["deletionGracePeriodSeconds"].as_i64().unwrap_or(0) == 0
        && (key.resource != NAMESPACES || object["spec"]["finalizers"].items().is_empty())
}
