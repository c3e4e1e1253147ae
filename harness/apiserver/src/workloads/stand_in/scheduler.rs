//! The scheduler, with an autoscaler that adds whatever Node a Pod asks for. Resources, spread
//! constraints and preferences are not weighed.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::stage::World;
use crate::bootstrap::objects::zoned_node;
use crate::workloads::placement::{
    REQUIRED, is_met, node_terms, selects_node, tolerates, tolerates_taints,
};
use crate::workloads::read::{HOSTNAME, claims_of, has_ended, labels, node_of, selector};
use crate::workloads::resources::{CLAIMS, DAEMON_SETS, NODES, PODS};
use crate::{Key, Object, names};

const NODES_MAX: usize = 24;

pub(super) enum Placement {
    Existing(Object),
    /// On this Node, which has to be created.
    New(Value),
    /// Nowhere, for this reason.
    Nowhere(&'static str),
}

pub(super) fn place(world: &World, pod: &Object) -> Placement {
    // A claim that does not exist is taken to be one that the user's own cluster has.
    let claim = |name| world.objects.get(&Key::new(CLAIMS, &pod.key().namespace, name));
    if claims_of(pod).filter_map(claim).any(|it| it["status"]["phase"] != "Bound") {
        return Placement::Nowhere("pod has unbound immediate PersistentVolumeClaims");
    }
    let placed = world.objects.all(PODS).filter(|it| !node_of(it).is_empty() && !has_ended(it));
    let placed = Vec::from_iter(placed);
    let repelling = placed.iter().filter(|other| repels(pod, other) || repels(other, pod));
    let avoided = Vec::from_iter(repelling.map(|it| node_of(it)));
    let is_open = |node: &&Object| fits(pod, node) && !avoided.contains(&&*node.key().name);

    // The Pods of one workload are spread evenly, in an order that their name decides.
    let namespace = &pod.key().namespace;
    let prefix = &pod["metadata"]["generateName"];
    let is_sibling = |other: &Object| {
        !prefix.is_null()
            && other["metadata"]["generateName"] == *prefix
            && other.key().namespace == *namespace
            && !other.is_terminating()
    };
    let rank = |node: &&Object| {
        let name = &node.key().name;
        let siblings = placed.iter().filter(|it| node_of(it) == name && is_sibling(it)).count();
        (siblings, names::digest(&[namespace, prefix.as_str().unwrap_or(&pod.key().name), name]))
    };
    if let Some(node) = world.objects.all(NODES).filter(is_open).min_by_key(rank) {
        return Placement::Existing(node.clone());
    }
    let is_daemon = world.controller_of(pod).is_some_and(|it| it.key().resource == DAEMON_SETS);
    let terms = node_terms(&pod["spec"]).iter().chain([&Value::Null]);
    let mut offers = terms.filter_map(|term| new_node(world, pod, term));
    match offers.find(|node| !is_daemon && fits(pod, node)) {
        Some(node) => Placement::New(node),
        None if avoided.is_empty() => {
            Placement::Nowhere("node(s) didn't match Pod's node affinity/selector")
        }
        None => Placement::Nowhere("node(s) didn't match pod anti-affinity rules"),
    }
}

fn fits(pod: &Value, node: &Value) -> bool {
    let spec = &pod["spec"];
    let cordon = || json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
    selects_node(spec, node)
        && tolerates_taints(spec, node, &["NoSchedule", "NoExecute"])
        && (node["spec"]["unschedulable"] != true || tolerates(spec, &cordon()))
}

/// Whether `pod` refuses to share a Node with `other`.
fn repels(pod: &Object, other: &Object) -> bool {
    let namespace = &other.key().namespace;
    pod["spec"]["affinity"]["podAntiAffinity"][REQUIRED].items().iter().any(|term| {
        let is_in_scope = match term["namespaces"].items() {
            _ if term["namespaceSelector"] == json!({}) => true,
            [] => *namespace == pod.key().namespace,
            _ => term["namespaces"].has_item(namespace),
        };
        term["topologyKey"] == HOSTNAME
            && is_in_scope
            && selector(&term["labelSelector"]).is_some_and(|it| it.matches(labels(other)))
    })
}

/// A Node with the name and the labels that the Pod asks for, with this term of its node affinity.
/// `None` if the name is taken, or the cluster is full.
pub(super) fn new_node(world: &World, pod: &Value, term: &Value) -> Option<Value> {
    let mut wanted = pod["spec"]["nodeSelector"].clone();
    for requirement in term["matchExpressions"].items() {
        let key = requirement["key"].text();
        if !is_met(requirement, &wanted[key]) {
            wanted.default_to(key, example(requirement));
        }
    }
    let is_free = |name: &String| world.objects.get(&Key::new(NODES, "", name)).is_none();
    let by_field = term["matchFields"].items().iter().find(|it| it["operator"] == "In");
    let named = [&pod["spec"]["nodeName"], by_field.map_or(&Value::Null, |it| &it["values"][0])];
    let name = match named.into_iter().chain([&wanted[HOSTNAME]]).find_map(Value::as_str) {
        Some(name) => Some(name.to_owned()).filter(is_free)?,
        None => {
            let seeds = names::digest(&[&wanted.to_string()]) >> 1..;
            seeds.map(|seed| names::generated("node-", seed)).find(is_free)?
        }
    };
    let mut node = zoned_node(&name);
    for (key, value) in wanted.entries() {
        node["metadata"]["labels"].set(key, value.clone());
    }
    (world.objects.all(NODES).count() < NODES_MAX).then_some(node)
}

/// A label's value that meets the requirement.
fn example(requirement: &Value) -> String {
    let first = requirement["values"][0].text();
    let bound = first.parse::<i64>().unwrap_or(0);
    match requirement["operator"].text() {
        "Gt" => bound.saturating_add(1).to_string(),
        "Lt" => bound.saturating_sub(1).to_string(),
        _ => first.to_owned(),
    }
}
