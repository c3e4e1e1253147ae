//! Nobody may grant what they do not hold, unless they may `escalate` the role or `bind` it.

use crashloop_manifest::json::{Json, equal_without};
use serde_json::Value;

use super::{GROUP, Permission, Policy};

/// What a write of a role or a binding takes beyond its verb: `licence`, or all of `granted`.
pub(super) struct Escalation {
    pub licence: Permission,
    pub granted: Vec<Permission>,
}

impl Escalation {
    /// For the write `asked`, which turns `old` into `new`. A binding of a role that does not exist
    /// grants nothing here, where a real server answers 404.
    pub fn of(asked: &Permission, old: Option<&Value>, new: &Value, policy: &Policy) -> Self {
        let namespace = &asked.namespace;
        let (licence, mut granted);
        if asked.resource.ends_with("bindings") {
            let role = &new["roleRef"];
            licence = Permission {
                verb: "bind".to_owned(),
                group: GROUP.to_owned(),
                resource: role["kind"].text().to_lowercase() + "s",
                name: role["name"].text().to_owned(),
                ..asked.clone()
            };
            let grants = policy.granted_by(role, namespace).unwrap_or_default();
            granted = Vec::from_iter(grants.into_iter().map(|grant| grant.permission));
        } else {
            licence = Permission { verb: "escalate".to_owned(), ..asked.clone() };
            let rules = new["rules"].items().iter().flat_map(Permission::all_in);
            granted =
                Vec::from_iter(rules.map(|it| Permission { namespace: namespace.clone(), ..it }));
            // An aggregated role can come to hold anything.
            if old.into_iter().chain([new]).any(|role| role.has("aggregationRule")) {
                granted.extend(everything());
            }
        }
        if old.is_some_and(|old| is_only_for_the_collector(old, new)) {
            granted.clear();
        }
        Self { licence, granted }
    }
}

fn everything() -> [Permission; 2] {
    let any = || "*".to_owned();
    let verb = Permission { verb: any(), ..Permission::default() };
    [
        Permission { group: any(), resource: any(), ..verb.clone() },
        Permission { path: any(), ..verb },
    ]
}

/// Whether an update changes nothing but owners and finalizers.
fn is_only_for_the_collector(old: &Value, new: &Value) -> bool {
    let unjudged = ["ownerReferences", "finalizers", "managedFields", "resourceVersion"];
    equal_without(old, new, &["metadata"])
        && equal_without(&old["metadata"], &new["metadata"], &unjudged)
}
