//! Who makes a call.

use crashloop_manifest::json::Json;
use serde_json::Value;

/// An authenticated user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    /// Such as `system:serviceaccount:default:builder`.
    pub name: String,
    /// The groups that it is in.
    pub groups: Vec<String>,
    aliases: Vec<String>,
}

impl User {
    /// A user who is in these groups and no others.
    pub fn new(name: &str, groups: Vec<String>) -> Self {
        Self { name: name.to_owned(), groups, aliases: Vec::new() }
    }

    /// The holder of a ServiceAccount's token.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let in_namespace = format!("system:serviceaccounts:{namespace}");
        let groups = ["system:serviceaccounts", &in_namespace, "system:authenticated"];
        Self::new(&account_name(namespace, name), groups.map(String::from).into())
    }

    /// Also gives it what is bound to `other`, for an account whose namespace is not settled.
    #[must_use]
    pub fn also(mut self, other: Self) -> Self {
        self.aliases.push(other.name);
        self.groups.extend(other.groups);
        self
    }

    /// Whether a subject of a binding in `namespace` stands for it.
    pub(super) fn is(&self, subject: &Value, namespace: &str) -> bool {
        let is_called = |name: &str| self.name == name || self.aliases.iter().any(|it| it == name);
        let name = subject["name"].text();
        match (subject["kind"].text(), subject["namespace"].text()) {
            ("User", _) => is_called(name),
            ("Group", _) => self.is_in(name),
            ("ServiceAccount", "") => is_called(&account_name(namespace, name)),
            ("ServiceAccount", own) => is_called(&account_name(own, name)),
            _ => false,
        }
    }

    pub(super) fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|it| it == group)
    }
}

fn account_name(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}
