//! `pods/binding`, by which a scheduler puts a Pod on a node.

use bytes::Bytes;
use crashloop_manifest::json::Json;
use http::Response;
use serde_json::json;

use super::posted::{set_condition, success};
use super::{DeleteOptions, Request};
use crate::webhooks::Outcome;
use crate::{ApiServer, Key, Status};

impl ApiServer {
    pub(super) fn serve_binding(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let binding = self.admit_posted(request, "v1", "Binding")?;
        let (metadata, target, key) = (&binding["metadata"], &binding["target"], request.key());
        if metadata["name"] != key.name {
            let why = "name in URL does not match name in Binding object";
            return Err(Status::bad_request(why).into());
        }
        if !matches!(target["kind"].text(), "" | "Node") {
            let why = format!("target.kind: Unsupported value: {}", target["kind"]);
            return Err(Status::unclassified(why).into());
        }
        if target["name"].text().is_empty() {
            return Err(Status::unclassified("target.name: Required value").into());
        }
        let pod = self.get(&key).ok_or_else(|| Status::not_found(&key))?;
        let guards =
            DeleteOptions { raw: json!({"preconditions": metadata}), ..Default::default() };
        guards.check_preconditions(pod)?;
        let obstacle = match pod["spec"]["nodeName"].text() {
            _ if pod.is_terminating() => {
                Some("is being deleted, cannot be assigned to a host".into())
            }
            "" if pod["spec"]["schedulingGates"].items().is_empty() => None,
            "" => Some("has non-empty .spec.schedulingGates".into()),
            node => Some(format!("is already assigned to node {node:?}")),
        };
        if let Some(obstacle) = obstacle {
            let why = format!("pod {} {obstacle}", key.name);
            return Err(
                Status::conflict_because(&Key::new("pods/binding", "", &key.name), &why).into()
            );
        }
        let mut bound = pod.to_value();
        bound.slot("spec").set("nodeName", target["name"].clone());
        for map in ["annotations", "labels"] {
            for (name, value) in metadata[map].entries() {
                bound.slot("metadata").slot(map).set(name, value.clone());
            }
        }
        let scheduled = json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null});
        set_condition(bound.slot("status"), scheduled, &request.attempt.timestamp());
        if !request.is_dry_run {
            self.commit(key, bound);
        }
        Ok(success())
    }
}
