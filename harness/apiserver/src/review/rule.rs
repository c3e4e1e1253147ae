//! Which operations on which resources a webhook asks for.

use crate::review::{Operation, or_default};
use crashloop_manifest::Kind;
use serde::Deserialize;

/// One of a webhook's `rules`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rule {
    /// Groups, or `*`.
    #[serde(deserialize_with = "or_default")]
    pub api_groups: Vec<String>,
    /// Versions, or `*`.
    #[serde(deserialize_with = "or_default")]
    pub api_versions: Vec<String>,
    /// Such as `pods`, `pods/status`, `*` or `*/*`.
    #[serde(deserialize_with = "or_default")]
    pub resources: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    operations: Vec<String>,
    scope: Option<String>,
}

impl Rule {
    /// Whether it covers `operation` on `kind`. The object itself is the empty subresource.
    pub fn covers(&self, operation: Operation, kind: &Kind, subresource: &str) -> bool {
        let fits = |pattern: &str, name: &str| pattern == "*" || pattern == name;
        let lists = |patterns: &[String], name: &str| patterns.iter().any(|it| fits(it, name));
        let in_scope = match self.scope.as_deref() {
            Some("Cluster") => !kind.namespaced,
            Some("Namespaced") => kind.namespaced,
            _ => true,
        };
        in_scope
            && lists(&self.operations, operation.as_str())
            && lists(&self.api_groups, &kind.group)
            && lists(&self.api_versions, &kind.version)
            && self.resources.iter().any(|pattern| {
                let (resource, sub) = pattern.split_once('/').unwrap_or((pattern, ""));
                fits(resource, &kind.plural) && fits(sub, subresource)
            })
    }
}
