//! Moving from `kubectl apply` to `kubectl apply --server-side`, which the server itself eases.

use serde_json::Value;

use super::compare::{Difference, claimed};
use super::set::FieldSet;
use crate::layout::Layout;
use crashloop_manifest::json::Json;

pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What kubectl applied last and nobody has changed since. It may take that without a conflict.
pub(super) fn inherited(layout: Layout, live: &Value) -> FieldSet {
    let Ok(last) = live["metadata"]["annotations"][ANNOTATION].text().parse() else {
        return FieldSet::default();
    };
    let mut fields = claimed(layout, &last);
    let since = Difference::between(layout, Some(&last), Some(live));
    fields.subtract(&since.changed);
    fields.subtract(&since.removed);
    fields
}

/// Keeps the annotation true, if the object has it.
pub(super) fn record(object: &mut Value, mut configuration: Value) {
    if object["metadata"]["annotations"][ANNOTATION].is_string() {
        if let Some(annotations) = configuration.pointer_mut("/metadata/annotations") {
            annotations.remove(ANNOTATION);
        }
        object.slot("metadata").slot("annotations").set(ANNOTATION, format!("{configuration}\n"));
    }
}
