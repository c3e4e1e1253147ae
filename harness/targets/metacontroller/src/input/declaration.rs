//! A CompositeController or a DecoratorController.

use super::{Catalog, Endpoint, Role};
use crate::object::name_of;
use crashloop_manifest::Kind;
use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Declaration {
    pub value: Value,
    /// As each request carries it.
    pub json: String,
    pub is_composite: bool,
    pub parents: Vec<ParentRule>,
    pub children: Vec<ChildRule>,
    pub sync: Option<Endpoint>,
    pub finalize: Option<Endpoint>,
    pub customize: Option<Endpoint>,
}

#[derive(Debug)]
pub(crate) struct ParentRule {
    pub kind: Kind,
    pub labels: LabelSelector,
    pub annotations: LabelSelector,
    /// A change of status alone then causes no sync.
    pub ignores_status: bool,
}

#[derive(Debug)]
pub(crate) struct ChildRule {
    pub kind: Kind,
    pub method: Method,
    pub is_rolling: bool,
}

/// What becomes of a child that differs from the desired one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    OnDelete,
    Recreate,
    InPlace,
}

impl Declaration {
    pub fn parse(value: &Value, catalog: &Catalog) -> Result<Self, String> {
        let spec = &value["spec"];
        let is_composite = value["kind"] == "CompositeController";
        let (parents, children) = match is_composite {
            true => (std::slice::from_ref(&spec["parentResource"]), &spec["childResources"]),
            false => (spec["resources"].items(), &spec["attachments"]),
        };
        if name_of(value).is_empty() {
            return Err("it has no metadata.name".to_owned());
        }
        if parents.first().is_none_or(Value::is_null) {
            let field = if is_composite { "parentResource" } else { "resources" };
            return Err(format!("it has no spec.{field}"));
        }
        if !children.is_array() && !children.is_null() {
            return Err("the resources of its children must be a list".to_owned());
        }
        let parents = parents.iter().map(|rule| ParentRule::parse(rule, catalog));
        let children = children.items().iter().map(|rule| ChildRule::parse(rule, catalog));
        let mut sent = value.clone();
        sent.set("status", serde_json::Map::new());
        let declaration = Self {
            value: value.clone(),
            json: sent.to_string(),
            is_composite,
            parents: parents.collect::<Result<_, _>>()?,
            children: children.collect::<Result<_, _>>()?,
            sync: Endpoint::parse(&spec["hooks"], Role::Sync)?,
            finalize: Endpoint::parse(&spec["hooks"], Role::Finalize)?,
            customize: Endpoint::parse(&spec["hooks"], Role::Customize)?,
        };
        if declaration.sync.is_none() && declaration.finalize.is_none() {
            return Err("it has neither spec.hooks.sync nor spec.hooks.finalize".to_owned());
        }
        Ok(declaration)
    }

    pub fn name(&self) -> &str {
        name_of(&self.value)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        [&self.sync, &self.finalize, &self.customize].into_iter().flatten()
    }

    pub fn finalizer(&self) -> String {
        format!("metacontroller.io/{}-{}", self.value["kind"].text().to_lowercase(), self.name())
    }

    /// Whether a parent's children are those that its `spec.selector` matches.
    pub fn reads_selector(&self) -> bool {
        self.is_composite && self.value["spec"]["generateSelector"] != true
    }

    pub fn is_rolling(&self) -> bool {
        self.is_composite && self.children.iter().any(|rule| rule.is_rolling)
    }

    pub fn is_periodic(&self) -> bool {
        self.value["spec"]["resyncPeriodSeconds"].is_number()
    }

    /// What its requests and responses call the parent and the children.
    pub fn field_names(&self) -> (&'static str, &'static str) {
        if self.is_composite { ("parent", "children") } else { ("object", "attachments") }
    }

    pub fn parent_rule(&self, parent: &Value) -> Option<&ParentRule> {
        self.parents
            .iter()
            .find(|rule| rule.kind.is(parent["apiVersion"].text(), parent["kind"].text()))
    }

    pub fn child_rule(&self, child: &Value) -> Option<&ChildRule> {
        self.children
            .iter()
            .find(|rule| rule.kind.is(child["apiVersion"].text(), child["kind"].text()))
    }

    pub fn selects(&self, parent: &Value) -> bool {
        self.parent_rule(parent).is_some_and(|rule| {
            rule.labels.matches(&parent["metadata"]["labels"])
                && rule.annotations.matches(&parent["metadata"]["annotations"])
        })
    }
}

impl ParentRule {
    fn parse(rule: &Value, catalog: &Catalog) -> Result<Self, String> {
        let selector = |key: &str| {
            LabelSelector::parse(&rule[key])
                .ok_or_else(|| format!("the {key} of {} is malformed", rule["resource"]))
        };
        Ok(Self {
            kind: kind_of(rule, catalog)?,
            labels: selector("labelSelector")?,
            annotations: selector("annotationSelector")?,
            ignores_status: rule["ignoreStatusChanges"] == true,
        })
    }
}

impl ChildRule {
    fn parse(rule: &Value, catalog: &Catalog) -> Result<Self, String> {
        let name = rule["updateStrategy"]["method"].text();
        let method = match name {
            "" | "OnDelete" => Method::OnDelete,
            "Recreate" | "RollingRecreate" => Method::Recreate,
            "InPlace" | "RollingInPlace" => Method::InPlace,
            _ => {
                return Err(format!(
                    "the update method {name:?} is none of OnDelete, Recreate, InPlace, \
                     RollingRecreate and RollingInPlace"
                ));
            }
        };
        Ok(Self { kind: kind_of(rule, catalog)?, method, is_rolling: name.starts_with("Rolling") })
    }
}

/// Requests name kinds, and a declaration only resources. A guess would make correct hooks fail.
fn kind_of(rule: &Value, catalog: &Catalog) -> Result<Kind, String> {
    let (Some(api_version), Some(resource)) =
        (rule["apiVersion"].as_str(), rule["resource"].as_str())
    else {
        return Err(format!("{rule} needs an apiVersion and a resource"));
    };
    catalog.resource(api_version, resource).cloned().ok_or_else(|| {
        format!(
            "the resource {resource} of {api_version} is unknown: give its CRD, or an object of \
             its kind, with -f"
        )
    })
}
