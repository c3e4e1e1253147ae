//! One thing that a user may or may not do.

use std::fmt;

use crashloop_manifest::json::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Call, Verb};

/// One verb on one resource or path. A part that it lacks is the empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Permission {
    /// The API group; empty for the core group.
    pub group: String,
    /// The plural, with any subresource: `deployments/scale`.
    pub resource: String,
    /// The URL path, if it is not about a resource.
    pub path: String,
    /// The object's name.
    pub name: String,
    /// Such as `list`, or `bind`.
    pub verb: String,
    /// Empty at the cluster scope.
    pub namespace: String,
}

impl Permission {
    /// What the server asks for before it looks at the body of `call`.
    pub fn of(call: &Call) -> Self {
        let method = call.request().method().as_str().to_lowercase();
        if call.resource.is_empty() {
            return Self { verb: method, path: call.path().to_owned(), ..Self::default() };
        }
        let verb = match (call.verb, method.as_str(), call.name.as_str()) {
            (Verb::Other, "head", "") => "list".to_owned(),
            (Verb::Other, "head", _) => "get".to_owned(),
            (Verb::Other, ..) => method,
            (verb, ..) => verb.to_string(),
        };
        let name = match call.verb {
            Verb::List | Verb::Watch if call.name.is_empty() => selected_name(call),
            _ => &call.name,
        };
        // A Namespace counts as being inside itself, so a RoleBinding there can grant it.
        let is_namespace = call.resource == "namespaces" && call.namespace.is_empty();
        Self {
            verb,
            group: call.group.clone(),
            resource: joined(&call.resource, call.subresource.split('/').next().unwrap_or("")),
            name: name.to_owned(),
            namespace: if is_namespace { &call.name } else { &call.namespace }.clone(),
            path: String::new(),
        }
    }

    /// Each single thing that a PolicyRule grants. A wildcard stays one.
    pub fn all_in(rule: &Value) -> Vec<Self> {
        let mut names = rule["resourceNames"].strings();
        if names.is_empty() {
            names.push(String::new());
        }
        let mut all = Vec::new();
        for verb in rule["verbs"].strings() {
            let blank = Self { verb, ..Self::default() };
            for group in rule["apiGroups"].strings() {
                for resource in rule["resources"].strings() {
                    let any = Self { group: group.clone(), resource, ..blank.clone() };
                    all.extend(names.iter().map(|it| Self { name: it.clone(), ..any.clone() }));
                }
            }
            let paths = rule["nonResourceURLs"].strings().into_iter();
            all.extend(paths.map(|path| Self { path, ..blank.clone() }));
        }
        all
    }

    /// Whether whoever holds this also holds `wanted`. An empty name or namespace means any.
    pub fn covers(&self, wanted: &Self) -> bool {
        let fits = |held: &str, wanted: &str| held == "*" || held == wanted;
        let fits_or_any = |held: &str, wanted: &str| held.is_empty() || held == wanted;
        if !fits(&self.verb, &wanted.verb)
            || !fits_or_any(&self.namespace, &wanted.namespace)
            || self.path.is_empty() != wanted.path.is_empty()
        {
            return false;
        }
        if !self.path.is_empty() {
            return self.path == wanted.path
                || self.path.ends_with('*')
                    && wanted.path.starts_with(self.path.trim_end_matches('*'));
        }
        let subresource = wanted.resource.split_once('/').map(|(_, it)| it);
        let is_its_subresource =
            subresource.is_some() && self.resource.strip_prefix("*/") == subresource;
        fits(&self.group, &wanted.group)
            && (fits(&self.resource, &wanted.resource) || is_its_subresource)
            && fits_or_any(&self.name, &wanted.name)
    }

    /// The PolicyRule that grants just this, wherever it is bound.
    pub fn to_rule(&self) -> Value {
        if !self.path.is_empty() {
            return json!({"nonResourceURLs": [self.path], "verbs": [self.verb]});
        }
        let mut rule = json!({"apiGroups": [self.group], "resources": [self.resource]});
        rule.set("resourceNames", (!self.name.is_empty()).then(|| json!([self.name])));
        rule.set("verbs", json!([self.verb]));
        rule
    }

    /// The resource without its subresource.
    pub fn plural(&self) -> &str {
        self.resource.split('/').next().unwrap_or_default()
    }

    /// The path, or the resource as kubectl writes it: `deployments.apps/scale`.
    pub fn target(&self) -> String {
        let (plural, rest) = self.resource.split_at(self.plural().len());
        let dot = if self.group.is_empty() { "" } else { "." };
        format!("{}{plural}{dot}{}{rest}", self.path, self.group)
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.target())?;
        if !self.name.is_empty() {
            write!(f, " {:?}", self.name)?;
        }
        if !self.namespace.is_empty() {
            write!(f, " in {}", self.namespace)?;
        }
        Ok(())
    }
}

pub(super) fn joined(resource: &str, subresource: &str) -> String {
    if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") }
}

/// The one name that a list or a watch is narrowed to, or "".
fn selected_name(call: &Call) -> &str {
    let mut terms = call.query("fieldSelector").unwrap_or("").split(',');
    let name = terms.find_map(|term| term.strip_prefix("metadata.name="));
    name.map_or("", |it| it.strip_prefix('=').unwrap_or(it))
}
