//! What the API server adds to a CustomResourceDefinition.

use crate::object::Object;
use crashloop_manifest::Kind;
use serde_json::{Value, json};

pub(crate) fn is_definition(kind: &Kind) -> bool {
    kind.is("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

pub(super) fn fill_defaults(definition: &mut Value) {
    let spec = definition.map_at("spec");
    let kind = spec["names"]["kind"].text().to_owned();
    for (map, key, default) in [
        ("names", "singular", kind.to_lowercase()),
        ("names", "listKind", format!("{kind}List")),
        ("conversion", "strategy", "None".to_owned()),
    ] {
        if spec[map][key].text().is_empty() {
            spec.map_at(map)[key] = default.into();
        }
    }
}

/// Gives it the status that it has a moment after it is created.
pub(super) fn establish(definition: &mut Value) {
    let (spec, time) = (&definition["spec"], &definition["metadata"]["creationTimestamp"]);
    let stored = spec["versions"].list().iter().filter(|version| version["storage"] == true);
    let stored: Vec<&Value> = stored.map(|version| &version["name"]).collect();
    let conditions = [
        ("NamesAccepted", "NoConflicts", "no conflicts found"),
        ("Established", "InitialNamesAccepted", "the initial names have been accepted"),
    ];
    let conditions = conditions.map(|(name, reason, message)| {
        json!({
            "type": name, "status": "True", "reason": reason, "message": message,
            "lastTransitionTime": time,
        })
    });
    definition["status"] = json!({
        "acceptedNames": spec["names"], "conditions": conditions, "storedVersions": stored,
    });
}
