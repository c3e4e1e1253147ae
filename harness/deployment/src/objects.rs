//! The Pod and the ReplicaSet that a workload's controller would make.
//!
//! Their owner references have no uid, which the installer fills in.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

/// The cluster's one Node.
const NODE: &str = "node-1";
/// These are random in a real cluster. Here they are fixed, so that a replay meets the same Pod.
const TEMPLATE_HASH: &str = "5c7d9f8b64";
const POD_SUFFIX: &str = "x2k4q";
const POD_UID: &str = "c4a5100b-0000-4000-8000-000000000001";
/// The API server cuts the prefix of a generated name to this.
const PREFIX_CHARS_MAX: usize = 58;

pub(crate) fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default")
}

pub(crate) fn pod(workload: &Value) -> Value {
    let name = workload["metadata"]["name"].text();
    let owner = replica_set(workload).unwrap_or_else(|| workload.clone());
    let template = &owner["spec"]["template"];
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": template["spec"]});
    let metadata = pod.slot("metadata");
    metadata.copy_field("labels", &template["metadata"]);
    metadata.copy_field("annotations", &template["metadata"]);
    metadata.set("namespace", namespace(workload));
    metadata.set("uid", POD_UID);
    metadata.set("ownerReferences", json!([reference_to(&owner)]));
    if workload["kind"] == "StatefulSet" {
        let ordinal = workload["spec"]["ordinals"]["start"].as_u64().unwrap_or(0);
        let own_name = format!("{name}-{ordinal}");
        metadata.set("name", own_name.as_str());
        metadata.slot("labels").set("statefulset.kubernetes.io/pod-name", own_name.as_str());
        metadata.slot("labels").set("apps.kubernetes.io/pod-index", ordinal.to_string());
        add_claims(&mut pod["spec"], workload, &own_name);
    } else {
        let prefix = format!("{}-", owner["metadata"]["name"].text());
        let prefix: String = prefix.chars().take(PREFIX_CHARS_MAX).collect();
        metadata.set("name", prefix + POD_SUFFIX);
    }
    let spec = pod.slot("spec");
    spec.set("nodeName", NODE);
    let accounts = ["serviceAccountName", "serviceAccount"].map(|field| &spec[field]);
    let account = accounts.into_iter().find(|it| !it.is_zero()).cloned();
    spec.set("serviceAccountName", account.unwrap_or_else(|| "default".into()));
    pod
}

/// Only a Deployment has one.
pub(crate) fn replica_set(workload: &Value) -> Option<Value> {
    if workload["kind"] != "Deployment" {
        return None;
    }
    let [mut selector, mut template] =
        ["selector", "template"].map(|it| workload["spec"][it].clone());
    selector.slot("matchLabels").set("pod-template-hash", TEMPLATE_HASH);
    template.slot("metadata").slot("labels").set("pod-template-hash", TEMPLATE_HASH);
    Some(json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "name": format!("{}-{TEMPLATE_HASH}", workload["metadata"]["name"].text()),
            "namespace": namespace(workload),
            "labels": template["metadata"]["labels"],
            "ownerReferences": [reference_to(workload)],
        },
        "spec": {"replicas": 1, "selector": selector, "template": template},
    }))
}

fn reference_to(owner: &Value) -> Value {
    json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "controller": true,
        "blockOwnerDeletion": true,
    })
}

/// Each claim template of a StatefulSet becomes a volume, in place of any of the same name.
fn add_claims(spec: &mut Value, workload: &Value, pod_name: &str) {
    for claim in workload["spec"]["volumeClaimTemplates"].items() {
        let name = claim["metadata"]["name"].text();
        let mut volumes = spec["volumes"].items().to_vec();
        volumes.retain(|volume| volume["name"] != name);
        let source = json!({"claimName": format!("{name}-{pod_name}")});
        volumes.push(json!({"name": name, "persistentVolumeClaim": source}));
        spec.set_items("volumes", volumes);
    }
}
