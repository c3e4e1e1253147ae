//! The cluster that each case of one controller starts from a clone of.

use super::api::{Api, key_of};
use crate::input::{Declaration, Manifests};
use crashloop_apiserver::{Background, Installation, advance_deletions, advance_workloads};
use crashloop_apiserver::{disable_webhooks, run_workloads, store_directly};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Kind, Stage};
use serde_json::{Value, json};

pub(super) fn template(manifests: &Manifests, declaration: &Declaration) -> Api {
    let given = manifests.definitions.iter().cloned();
    let made_up = manifests.catalog.undefined().iter().map(schemaless_definition);
    let definitions: Vec<Value> =
        given.chain(made_up).map(|it| adapted(it, manifests, declaration)).collect();
    // Without a customize hook, the other objects could only get in the way of the children.
    let is_needed = |object: &&Value| {
        let mut read = manifests.invariants.iter().flat_map(|it| it.kinds());
        declaration.customize.is_some()
            || declaration.child_rule(object).is_none() && read.any(|it| object["kind"] == it.kind)
    };
    let objects = &Vec::from_iter(manifests.objects.iter().filter(is_needed).cloned());

    // A workload runs only if it is created later. One that is given with a status keeps that.
    let is_to_run = |object: &Value| {
        let is_workload = ["apps/v1", "batch/v1"].contains(&object["apiVersion"].text())
            || object["kind"] == "Pod";
        manifests.has_workloads
            && is_workload
            && !has_status(object)
            && declaration.parent_rule(object).is_none()
    };
    let installed = definitions.iter().chain(objects.iter().filter(|it| !is_to_run(it)));
    let mut api = Api::new(Installation::new(&Vec::from_iter(installed.cloned()), &[]).server);
    api.server.set_background(Background::Manual);
    api.update_clock(&Default::default());
    for (index, definition) in definitions.into_iter().enumerate() {
        let Ok(key) = api.server.key_of(&definition) else { continue };
        // A kind is served even if a real server would object to its group or its plural.
        if api.server.get(&key).is_none() {
            store_directly(&mut api.server, &key, definition);
        }
        if index >= manifests.definitions.len() {
            api.assumed.insert(key);
        }
    }
    let (running, others): (Vec<_>, Vec<_>) = objects.iter().partition(|it| is_to_run(it));
    add(&mut api, manifests, others);
    if manifests.has_workloads {
        run_workloads(&mut api.server);
        add(&mut api, manifests, running);
    }
    // With no backlog and no history, it is cheap to clone.
    while advance_deletions(&mut api.server, |_| false) || advance_workloads(&mut api.server) {}
    api.server.compact(api.server.revision());
    api
}

/// Creates those of `objects` that are not installed, and gives each its status.
fn add(api: &mut Api, manifests: &Manifests, objects: Vec<&Value>) {
    for object in objects {
        let Some(kind) = manifests.catalog.kind_of(object) else { continue };
        let key = key_of(kind, object);
        if api.server.get(&key).is_some() {
            api.restore_status(&key, object);
        } else if let Err(refusal) = api.put(kind, object.clone(), Stage::Stored) {
            // Unlike the installer, `put` makes do without an owner or a class that was not given.
            tracing::info!("{key} is left out: {refusal:?}");
        }
    }
}

/// The CRD with the version that the hook sees as its storage version, so that nothing is converted.
fn adapted(mut definition: Value, manifests: &Manifests, declaration: &Declaration) -> Value {
    disable_webhooks(&mut definition);
    let spec = &definition["spec"];
    let parents = declaration.parents.iter().map(|rule| &rule.kind);
    let children = declaration.children.iter().map(|rule| &rule.kind);
    let others = manifests.objects.iter().filter_map(|object| manifests.catalog.kind_of(object));
    let is_defined =
        |kind: &&Kind| spec["group"] == kind.group && spec["names"]["kind"] == kind.kind;
    let Some(seen) = parents.chain(children).chain(others).find(is_defined) else {
        return definition;
    };
    let is_composite_parent =
        declaration.is_composite && declaration.parents[0].kind.is(&seen.api_version(), &seen.kind);
    for version in definition.slot("spec").items_mut("versions") {
        let is_seen = version["name"] == seen.version;
        version.set("storage", is_seen);
        if is_seen {
            version.set("served", true);
        }
        // A note has told the user that metacontroller needs this.
        if is_seen && is_composite_parent {
            version.slot("subresources").set("status", json!({}));
        }
    }
    definition
}

fn schemaless_definition(kind: &Kind) -> Value {
    let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{}", kind.plural, kind.group) },
        "spec": {
            "group": kind.group,
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "names": { "kind": kind.kind, "plural": kind.plural },
            "versions": [{
                "name": kind.version, "served": true, "storage": true,
                "subresources": { "status": {} },
                "schema": { "openAPIV3Schema": schema },
            }],
        },
    })
}

/// Whether the user gave it a status. Admission gives each built-in object a blank one.
fn has_status(object: &Value) -> bool {
    let status = &object["status"];
    status.has("conditions") || status.has("observedGeneration")
}
