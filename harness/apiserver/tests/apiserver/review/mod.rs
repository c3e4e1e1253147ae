//! Reviews, on literal configurations and replies.

mod conversion;
mod matching;
mod replies;

use crashloop_apiserver::review::{Operation, Request, Webhook};
use crashloop_manifest::Kind;
use serde_json::{Value, json};

/// A webhook for every operation on Pods, with `more` laid over it.
fn configuration(kind: &str, more: Value) -> Value {
    let mut webhook = json!({
        "name": "pods.example.com",
        "clientConfig": { "url": "https://webhooks.example.com:8443/pods" },
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["*"] }],
    });
    json_patch::merge(&mut webhook, &more);
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{kind}WebhookConfiguration"),
        "webhooks": [webhook],
    })
}

fn webhook(kind: &str, more: Value) -> Webhook {
    Webhook::all_in(&configuration(kind, more)).unwrap().remove(0)
}

fn create_pod() -> Request {
    let mut request = Request::new(Operation::Create, &Kind::builtin("v1", "Pod").unwrap());
    request.uid = "u".into();
    request.object = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "a", "labels": { "app": "a" } },
        "spec": { "priority": 1, "containers": [{ "name": "main", "image": "main" }] },
    });
    request
}
