//! The cluster that each case of one controller starts from a clone of.

use super::api::{Api, key_of};
use crate::input::{Declaration, Manifests};
use crashloop_apiserver::{Background, Installation, advance_deletions};
use crashloop_apiserver::{disable_webhooks, store_directly};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Kind, Stage};
use serde_json::{Value, json};

pub(super) fn template(manifests: &Manifests, declaration: &Declaration) -> Api {
    let given = manifests.definitions.iter().cloned();
    let made_up = manifests.catalog.undefined().iter().map(schemaless_definition);
    let definitions: Vec<Value> =
        given.chain(made_up).map(|it| adapted(it, manifests, declaration)).collect();
    // Without a customize hook, the other objects could only get in the way of the children.
    let objects = if declaration.customize.is_some() { &manifests.objects[..] } else { &[] };

    let mut api = Api::new(Installation::new(&[&definitions, objects].concat(), &[]).server);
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
    for object in objects {
        let Some(kind) = manifests.catalog.kind_of(object) else { continue };
        let key = key_of(kind, object);
        if api.server.get(&key).is_some() {
            api.restore_status(&key, object);
        } else if let Err(refusal) = api.put(kind, object.clone(), Stage::Stored) {
            // That was the second try: the first fails if its owner or its class was not given.
            tracing::info!("{key} is left out: {refusal:?}");
        }
    }
    // With no backlog and no history, it is cheap to clone.
    while advance_deletions(&mut api.server, |_| false) {}
    api.server.compact(api.server.revision());
    api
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
