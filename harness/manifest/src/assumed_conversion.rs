//! A conversion webhook that the manifests do not name.
//!
//! kubebuilder adds `spec.conversion` to a CRD with a patch, which `-f` does not apply.

use serde_json::{Value, json};

use crate::json::Json;

/// Where controller-runtime serves conversions.
pub const ASSUMED_CONVERSION_PATH: &str = "/convert";

/// The `spec.conversion` to try for `crd`, if that has several versions in use and names none.
pub fn assumed_conversion(crd: &Value) -> Option<Value> {
    let is_used = |version: &&Value| version["served"] == true || version["storage"] == true;
    let versions = crd["spec"]["versions"].items().iter().filter(is_used).count();
    if versions < 2 || !crd["spec"]["conversion"].is_null() {
        return None;
    }
    let service =
        json!({"namespace": "default", "name": "webhook", "path": ASSUMED_CONVERSION_PATH});
    Some(json!({
        "strategy": "Webhook",
        "webhook": {"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]},
    }))
}
