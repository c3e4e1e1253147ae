//! Writing what a response says of the parent: its status, and a decorator's labels and annotations.

use super::children::Applied;
use super::cluster::{Cluster, METACONTROLLER};
use crate::input::Declaration;
use crate::object::{editable, name_of};
use crate::protocol::Response;
use crate::write::Write;
use crashloop_manifest::json::Json;
use serde_json::{Value, json};

pub(super) fn update_parent(cluster: &mut Cluster, response: &Response, result: &mut Applied) {
    let Some((kind, parent)) = cluster.parent() else { return };
    let declaration = cluster.declaration;
    let mut status = response.status.clone();
    if declaration.is_composite {
        status = composite_status(declaration, status, &parent);
    }
    let is_status_new = !status.is_null() && status != parent["status"];
    let has_subresource = kind.has_status || declaration.is_composite;
    if is_status_new && has_subresource {
        let flaws_before = result.flaws.len();
        write(cluster, "/status", result, |new| new.set("status", status.take()));
        if result.flaws.len() > flaws_before {
            return;
        }
    }

    let changes = [("labels", &response.labels), ("annotations", &response.annotations)];
    // A null value takes its key out.
    let is_metadata_new = changes.iter().any(|(map, changes)| {
        changes.entries().any(|(key, value)| parent["metadata"][map][key] != *value)
    });
    let is_status_left = is_status_new && !has_subresource;
    if is_metadata_new || is_status_left {
        write(cluster, "", result, |new| {
            if is_status_left {
                new.set("status", status);
            }
            for (map, changes) in changes {
                for (key, value) in changes.entries() {
                    new.slot("metadata").slot(map).set(key, value.clone());
                }
            }
        });
    }
}

fn write(
    cluster: &mut Cluster,
    subresource: &str,
    result: &mut Applied,
    edit: impl FnOnce(&mut Value),
) {
    let Some((kind, old)) = cluster.parent() else { return };
    let mut new = editable(&old);
    edit(&mut new);
    match cluster.api.update(kind, subresource, &new, METACONTROLLER) {
        Ok(Some(updated)) => result.writes.push(Write::of_parent(&old, &updated)),
        Ok(None) => {}
        Err(refusal) => result.refused(refusal, &new, &old),
    }
}

/// The hook's status, with what metacontroller adds to it.
fn composite_status(declaration: &Declaration, mut status: Value, parent: &Value) -> Value {
    *status.slot("observedGeneration") = parent["metadata"]["generation"].clone();
    let mut conditions = status["conditions"].items().to_vec();
    if declaration.is_rolling() && conditions.iter().all(|it| it["type"] != "Updated") {
        let message = format!("latest ControllerRevision: {}", name_of(parent));
        conditions.push(json!({
            "type": "Updated", "status": "True", "reason": "OnLatestRevision", "message": message,
        }));
        status.set("conditions", conditions);
    }
    status
}
