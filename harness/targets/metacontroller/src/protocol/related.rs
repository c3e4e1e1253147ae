//! The response of a customize hook, and the objects that it selects.

use super::decode::{self, Type};
use super::{BadValue, Flaw, Harm};
use crate::input::{Catalog, Endpoint};
use crate::object::{name_of, namespace_of};
use crashloop_manifest::Kind;
use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;
use serde_json::Value;

const RESPONSE: [(&str, Type); 1] = [("relatedResources", Type::Maps)];
const RULE: [(&str, Type); 6] = [
    ("apiVersion", Type::String),
    ("resource", Type::String),
    ("labelSelector", Type::Map),
    ("namespaceSelector", Type::Map),
    ("namespace", Type::String),
    ("names", Type::Strings),
];
const SELECTOR: [(&str, Type); 2] =
    [("matchLabels", Type::StringMap), ("matchExpressions", Type::Maps)];

/// One item of `relatedResources`.
#[derive(Clone, Debug)]
pub(crate) struct RelatedRule {
    /// `Err` names a resource that is neither built in nor in the manifests.
    pub kind: Result<Kind, String>,
    labels: LabelSelector,
    namespaces: Option<LabelSelector>,
    /// Empty for any.
    namespace: String,
    names: Vec<Value>,
}

impl RelatedRule {
    pub fn decode_all(
        catalog: &Catalog,
        endpoint: &Endpoint,
        parent: &Value,
        bytes: &[u8],
    ) -> Result<Vec<Self>, Flaw> {
        let body = decode::body(bytes, &RESPONSE, endpoint.is_strict)?;
        let rules = body["relatedResources"].items().iter();
        rules.map(|rule| Self::decode(catalog, endpoint, parent, rule)).collect()
    }

    fn decode(
        catalog: &Catalog,
        endpoint: &Endpoint,
        parent: &Value,
        rule: &Value,
    ) -> Result<Self, Flaw> {
        if rule.is_null() {
            let words = "has a null in relatedResources, which crashes metacontroller";
            return Err(Flaw::new(Harm::Fatal, "null rule", words));
        }
        decode::check(rule, &RULE, endpoint.is_strict, "relatedResources[].")
            .map_err(|flaw| flaw.unless_passed_on(BadValue::set("", rule)))?;
        let api_version = rule["apiVersion"].text();
        let resource = rule["resource"].text();
        let kind = catalog.resource(api_version, resource);
        let has = |key: &str| !rule[key].is_null();
        let namespace = rule["namespace"].text();
        let names = rule["names"].items();
        let is_namespaced = kind.is_none_or(|kind| kind.namespaced);
        let home = if endpoint.is_v2 || !is_namespaced { "" } else { namespace_of(parent) };
        let by_namespace = has("namespaceSelector");
        let faults = [
            (api_version.is_empty() || resource.is_empty(), "lacks an apiVersion or a resource"),
            (
                resource.contains(char::is_uppercase),
                "names a kind where the resource, in lower case and plural, belongs",
            ),
            (
                !names.is_empty() && (by_namespace || has("labelSelector")),
                "has both names and a selector",
            ),
            (by_namespace && !namespace.is_empty(), "has both a namespace and a namespaceSelector"),
            (by_namespace && !is_namespaced, "has a namespaceSelector for a cluster-wide resource"),
            (
                !home.is_empty() && (by_namespace || !["", home].contains(&namespace)),
                "looks outside the parent's namespace, which takes hook version v2",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
            let flaw = Flaw::refused(fault, format!("has a rule that {fault}"));
            return Err(flaw.unless_passed_on(BadValue::set("", rule)));
        }
        Ok(Self {
            kind: kind.cloned().ok_or_else(|| format!("{resource} of {api_version}")),
            labels: selector(&rule["labelSelector"], endpoint)?,
            namespaces: (by_namespace.then(|| selector(&rule["namespaceSelector"], endpoint)))
                .transpose()?,
            namespace: if namespace.is_empty() { home } else { namespace }.to_owned(),
            names: names.to_vec(),
        })
    }

    /// `namespace` is the Namespace that `object` is in, or null.
    pub fn selects(&self, object: &Value, namespace: &Value) -> bool {
        self.kind.as_ref().is_ok_and(|kind| {
            kind.is(object["apiVersion"].text(), object["kind"].text())
                && (!kind.namespaced
                    || ["", namespace_of(object)].contains(&self.namespace.as_str()))
        }) && (self.names.is_empty() || self.names.iter().any(|name| name == name_of(object)))
            && self.labels.matches(&object["metadata"]["labels"])
            && self
                .namespaces
                .as_ref()
                .is_none_or(|it| it.matches(&namespace["metadata"]["labels"]))
    }
}

fn selector(value: &Value, endpoint: &Endpoint) -> Result<LabelSelector, Flaw> {
    let malformed = || Flaw::refused("malformed selector", "has a rule with a malformed selector");
    decode::check(value, &SELECTOR, endpoint.is_strict, "a selector's ")
        .and_then(|()| LabelSelector::parse(value).ok_or_else(malformed))
        .map_err(|flaw| flaw.unless_passed_on(BadValue::new("selector", value)))
}
