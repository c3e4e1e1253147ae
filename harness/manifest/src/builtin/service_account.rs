//! The ServiceAccount admission plugin, which runs on a new Pod before any webhook.

use serde_json::{Value, json};

use super::fill::{fill, items};
use crate::json::Json;

/// The name of a Pod's token volume is this and five random characters.
pub const TOKEN_VOLUME_PREFIX: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const MIRROR: &str = "kubernetes.io/config.mirror";

/// Gives a decoded Pod what it gets from its ServiceAccount: the account's name, its pull secrets
/// and a volume with its token. A null `account` stands for one with no settings.
pub fn apply_service_account(pod: &mut Value, account: &Value, volume_suffix: &str) {
    // The kubelet's copy of a static Pod is left as it is.
    if pod["metadata"]["annotations"].has(MIRROR) {
        return;
    }
    let spec = &mut pod["spec"];
    fill(spec, "serviceAccountName", "default");
    fill(spec, "serviceAccount", "default");
    if account.has("imagePullSecrets") {
        fill(spec, "imagePullSecrets", account["imagePullSecrets"].clone());
    }
    let wish = |owner: &Value| owner["automountServiceAccountToken"].as_bool();
    if wish(spec).or(wish(account)).unwrap_or(true) {
        mount_token(spec, volume_suffix);
    }
}

fn mount_token(spec: &mut Value, volume_suffix: &str) {
    let mut names = spec["volumes"].items().iter().map(|volume| volume["name"].text());
    let existing = names.find(|name| name.starts_with(TOKEN_VOLUME_PREFIX)).map(String::from);
    let has_volume = existing.is_some();
    let name = existing.unwrap_or_else(|| format!("{TOKEN_VOLUME_PREFIX}{volume_suffix}"));
    let mut is_needed = false;
    for list in ["initContainers", "containers"] {
        for container in items(spec, list) {
            if container["volumeMounts"].items().iter().all(|it| it["mountPath"] != TOKEN_PATH) {
                let mount = json!({ "name": name, "readOnly": true, "mountPath": TOKEN_PATH });
                append(container, "volumeMounts", mount);
                is_needed = true;
            }
        }
    }
    if is_needed && !has_volume {
        let namespace = json!({ "apiVersion": "v1", "fieldPath": "metadata.namespace" });
        let sources = json!([
            { "serviceAccountToken": { "expirationSeconds": 3607, "path": "token" } },
            { "configMap": { "name": "kube-root-ca.crt", "items": [{ "key": "ca.crt", "path": "ca.crt" }] } },
            { "downwardAPI": { "items": [{ "path": "namespace", "fieldRef": namespace }] } },
        ]);
        let projected = json!({ "sources": sources, "defaultMode": 420 });
        append(spec, "volumes", json!({ "name": name, "projected": projected }));
    }
}

fn append(parent: &mut Value, list: &str, item: Value) {
    parent[list] = [parent[list].items(), &[item]].concat().into();
}
