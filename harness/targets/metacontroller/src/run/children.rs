//! Making the children what the hook wants them to be.

use super::api::Refusal;
use super::cluster::{Cluster, METACONTROLLER};
use crate::input::{ChildRule, Method};
use crate::object::{LAST_APPLIED, editable, identity_of, name_of, namespace_of, title_of};
use crate::protocol::{BadValue, Flaw, Harm, annotate, applied};
use crate::write::{Verb, Write};
use crashloop_apiserver::Object;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// What came of applying one response. A refused write does not stop the others.
#[derive(Debug, Default)]
pub(super) struct Applied {
    pub writes: Vec<Write>,
    /// The writes that were refused as invalid.
    pub flaws: Vec<Flaw>,
    /// The errors of those that the state of the cluster was in the way of.
    pub blocked: Vec<String>,
}

impl Applied {
    /// `stored` is null unless the write was an update.
    pub fn refused(&mut self, refusal: Refusal, sent: &Value, stored: &Value) {
        match refusal {
            // Metacontroller ignores this error.
            Refusal::AlreadyExists => {}
            Refusal::Invalid(causes) => self.flaws.push(Flaw::unwritable(sent, stored, &causes)),
            Refusal::Blocked(message) => self.blocked.push(message),
        }
    }
}

pub(super) fn manage_children(
    cluster: &mut Cluster,
    parent: &Value,
    observed: &[(&Kind, Object)],
    desired: BTreeMap<String, Value>,
    result: &mut Applied,
) {
    let mut kept = BTreeMap::new();
    for (kind, child) in observed {
        let identity = identity_of(child);
        if desired.contains_key(&identity) {
            kept.insert(identity, child);
        } else if !child.is_terminating() && cluster.api.delete(kind, child.key(), false) {
            result.writes.push(Write::of(Verb::Delete, child));
        }
    }
    for (identity, child) in desired {
        let Some(rule) = cluster.declaration.child_rule(&child) else { continue };
        match kept.get(&identity) {
            Some(stored) => update_child(cluster, rule, stored, child, result),
            None => create_child(cluster, &rule.kind, parent, child, result),
        }
    }
}

fn create_child(
    cluster: &mut Cluster,
    kind: &Kind,
    parent: &Value,
    mut child: Value,
    result: &mut Applied,
) {
    if kind.namespaced && namespace_of(&child).is_empty() {
        let message = format!("gives {} no namespace, and its parent has none", title_of(&child));
        let flaw = Flaw::new(Harm::Unwritable, format!("{} namespace", kind.kind), message);
        result.flaws.push(flaw.unless_passed_on(BadValue::new("namespace", &Value::Null)));
        return;
    }
    let last_applied = child.to_string();
    annotate(&mut child, LAST_APPLIED, last_applied);
    let mut owners = child["metadata"]["ownerReferences"].items().to_vec();
    if owners.iter().all(|owner| owner["uid"] != parent["metadata"]["uid"]) {
        owners.push(json!({
            "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": name_of(parent),
            "uid": parent["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
        }));
        child.slot("metadata").set("ownerReferences", owners);
    }
    match cluster.api.create(kind, &child, METACONTROLLER) {
        Ok(created) => result.writes.push(Write::of(Verb::Create, &created)),
        Err(refusal) => result.refused(refusal, &child, &Value::Null),
    }
}

fn update_child(
    cluster: &mut Cluster,
    rule: &ChildRule,
    stored: &Object,
    desired: Value,
    result: &mut Applied,
) {
    if rule.method == Method::OnDelete || stored.is_terminating() {
        return;
    }
    let old = editable(stored);
    let new = applied(&old, desired);
    if new == old {
        return;
    }
    if rule.method == Method::Recreate {
        if cluster.api.delete(&rule.kind, stored.key(), false) {
            result.writes.push(Write::between(Verb::Replace, &old, &new));
        }
        return;
    }
    match cluster.api.update(&rule.kind, "", &new, METACONTROLLER) {
        Ok(Some(updated)) => {
            result.writes.push(Write::between(Verb::Update, &old, &editable(&updated)))
        }
        Ok(None) => {}
        Err(refusal) => result.refused(refusal, &new, &old),
    }
}
