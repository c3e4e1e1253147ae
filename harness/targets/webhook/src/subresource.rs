//! The requests that a kind can get, and what those for a subresource bring in place of the object.

use crashloop_apiserver::review::Operation;
use crashloop_apiserver::review::Operation::{Connect, Create, Delete, Update};
use crashloop_manifest::Kind;
use serde_json::{Value, json};

/// An operation, and a subresource that is empty for the object itself.
pub(crate) type Form = (Operation, &'static str);

const OF_PODS: [Form; 8] = [
    (Create, "binding"),
    (Create, "eviction"),
    (Update, "ephemeralcontainers"),
    (Update, "resize"),
    (Connect, "attach"),
    (Connect, "exec"),
    (Connect, "portforward"),
    (Connect, "proxy"),
];

pub(crate) fn forms(kind: &Kind) -> impl Iterator<Item = Form> {
    let is = |name: &str| kind.is_builtin() && kind.kind == name;
    let optional = [
        (kind.has_status, (Update, "status")),
        (kind.scale.is_some(), (Update, "scale")),
        (is("Namespace"), (Update, "finalize")),
        (is("ServiceAccount"), (Create, "token")),
        (is("Node") || is("Service"), (Connect, "proxy")),
    ];
    let optional = optional.into_iter().chain(OF_PODS.map(|form| (is("Pod"), form)));
    let optional = optional.filter_map(|(has, form)| has.then_some(form));
    [(Create, ""), (Update, ""), (Delete, "")].into_iter().chain(optional)
}

/// Whether its request brings the object itself, which a client is free to edit.
pub(crate) fn brings_the_object(subresource: &str) -> bool {
    matches!(subresource, "" | "status")
}

/// The `object` and `oldObject` of a request for a subresource of `stored`.
pub(crate) fn objects(kind: &Kind, subresource: &str, stored: Value) -> (Value, Value) {
    let metadata = &stored["metadata"];
    let named = json!({ "name": metadata["name"], "namespace": metadata["namespace"] });
    let container = &stored["spec"]["containers"][0]["name"];
    let core = |kind: &str, mut fields: Value| {
        (fields["apiVersion"], fields["kind"]) = ("v1".into(), kind.into());
        fields
    };
    let object = match subresource {
        "scale" => return scales(kind, &stored),
        "ephemeralcontainers" => {
            let mut pod = stored.clone();
            pod["spec"]["ephemeralContainers"] =
                json!([{ "name": "debugger", "image": "busybox:1" }]);
            let pod = kind.admit(pod, crashloop_manifest::Stage::Mutating);
            return (pod.unwrap_or_else(|_| stored.clone()), stored);
        }
        "resize" | "finalize" => return (stored.clone(), stored),
        "binding" => {
            core("Binding", json!({ "metadata": named, "target": { "kind": "Node", "name": "a" } }))
        }
        "eviction" => json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": named }),
        "token" => json!({
            "apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": named,
            "spec": { "audiences": null, "expirationSeconds": 3600, "boundObjectRef": null },
        }),
        "attach" => core("PodAttachOptions", json!({ "stdout": true, "container": container })),
        "exec" => core(
            "PodExecOptions",
            json!({ "stdout": true, "stderr": true, "container": container, "command": ["ls"] }),
        ),
        "portforward" => core("PodPortForwardOptions", json!({})),
        _ => core(&format!("{}ProxyOptions", kind.kind), json!({})),
    };
    (object, Value::Null)
}

/// From the replicas that it has to none, or from none to one. Go leaves a zero out.
fn scales(kind: &Kind, stored: &Value) -> (Value, Value) {
    let mut metadata = stored["metadata"].as_object().cloned().unwrap_or_default();
    let kept = ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"];
    metadata.retain(|key, _| kept.contains(&key.as_str()));
    let replicas = kind.scale.as_ref().and_then(|it| it.spec_replicas.get(stored)?.as_u64());
    let scale = |replicas: u64| {
        json!({
            "apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata,
            "spec": if replicas == 0 { json!({}) } else { json!({ "replicas": replicas }) },
            "status": { "replicas": 0 },
        })
    };
    let replicas = replicas.unwrap_or(0);
    (scale(u64::from(replicas == 0)), scale(replicas))
}
