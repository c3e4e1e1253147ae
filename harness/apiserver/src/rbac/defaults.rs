//! The default bindings that reach ordinary users, and the default Role that programs bind.
//!
//! The model does not store these, so they count whatever the cluster holds.

use serde_json::{Value, json};

const GROUP_BINDINGS: [(&str, &str); 6] = [
    ("system:masters", "cluster-admin"),
    ("system:authenticated", "system:basic-user"),
    ("system:authenticated", "system:discovery"),
    ("system:authenticated", "system:public-info-viewer"),
    ("system:unauthenticated", "system:public-info-viewer"),
    ("system:serviceaccounts", "system:service-account-issuer-discovery"),
];

pub(super) fn objects() -> impl Iterator<Item = Value> {
    let bindings = GROUP_BINDINGS.map(|(group, role)| {
        json!({
            "kind": "ClusterRoleBinding",
            "subjects": [{"kind": "Group", "name": group}],
            "roleRef": {"kind": "ClusterRole", "name": role},
        })
    });
    let reader = json!({
        "kind": "Role",
        "metadata": {"namespace": "kube-system", "name": "extension-apiserver-authentication-reader"},
        "rules": [{
            "apiGroups": [""],
            "resources": ["configmaps"],
            "resourceNames": ["extension-apiserver-authentication"],
            "verbs": ["get", "list", "watch"],
        }],
    });
    bindings.into_iter().chain([reader])
}
