//! Whether a Node suits a Pod, as the scheduler and the DaemonSet controller both decide it.

use crashloop_manifest::json::Json;
use serde_json::Value;

use super::read::{has_labels, labels};

pub(crate) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// The terms of the required node affinity in a Pod's spec. One of them must hold.
pub(crate) fn node_terms(spec: &Value) -> &[Value] {
    spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"].items()
}

/// Whether the node selector and the required node affinity allow `node`.
pub(crate) fn selects_node(spec: &Value, node: &Value) -> bool {
    let holds = |term: &Value| {
        let (on_labels, on_name) = (term["matchExpressions"].items(), term["matchFields"].items());
        !(on_labels.is_empty() && on_name.is_empty())
            && on_labels.iter().all(|it| is_met(it, &labels(node)[it["key"].text()]))
            && on_name.iter().all(|it| is_met(it, &node["metadata"]["name"]))
    };
    let terms = node_terms(spec);
    has_labels(labels(node), &spec["nodeSelector"]) && (terms.is_empty() || terms.iter().any(holds))
}

pub(crate) fn is_met(requirement: &Value, value: &Value) -> bool {
    let values = &requirement["values"];
    let numbers = value.text().parse::<i64>().ok().zip(values[0].text().parse::<i64>().ok());
    match requirement["operator"].text() {
        "In" => values.items().contains(value),
        "NotIn" => !values.items().contains(value),
        "Exists" => !value.is_null(),
        "DoesNotExist" => value.is_null(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

/// Whether the Pod tolerates each taint of `node` that has one of these effects.
pub(crate) fn tolerates_taints(spec: &Value, node: &Value, effects: &[&str]) -> bool {
    let taints = node["spec"]["taints"].items().iter();
    taints.filter(|it| effects.contains(&it["effect"].text())).all(|it| tolerates(spec, it))
}

pub(crate) fn tolerates(spec: &Value, taint: &Value) -> bool {
    spec["tolerations"].items().iter().any(|it| {
        let covers = |field: &str| it[field].is_zero() || it[field] == taint[field];
        covers("key")
            && covers("effect")
            && (it["operator"] == "Exists" || it["value"].text() == taint["value"].text())
    })
}
