//! The sidecar injector, and the guard.

use crate::{has, http};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{env, thread};

const SIDECAR: &str = "proxy";

pub fn mutate(request: &Value) -> Value {
    let pod = &request["object"];
    let Some(containers) = pod["spec"]["containers"].as_array() else {
        return deny(403, "a Pod needs containers");
    };
    let add = |path: &str, value: Value| json!({ "op": "add", "path": path, "value": value });
    let mut patch = Vec::new();

    let annotations = &pod["metadata"]["annotations"];
    assert!(!(has("nil-map") && annotations.is_null()), "assignment to entry in nil map");
    if annotations.is_null() && !has("absent-parent") {
        patch.push(add("/metadata/annotations", json!({})));
    }
    patch.push(add("/metadata/annotations/injected-for", owner(request).into()));
    if has("stamps-the-time") {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() / 50;
        patch.push(add("/metadata/annotations/injected-at", now.to_string().into()));
    }
    if has("name-as-label") && pod["metadata"]["labels"].is_object() {
        patch.push(add("/metadata/labels/pod", request["name"].clone()));
    }
    let is_sidecar = |it: &&Value| it["name"].as_str().is_some_and(|it| it.starts_with(SIDECAR));
    let sidecars = containers.iter().filter(is_sidecar).count();
    // This holds for its own output, but not once another webhook has added a container.
    let is_overlooked =
        has("looks-only-at-the-last") && !containers.last().is_some_and(|it| is_sidecar(&it));
    let sidecars = if is_overlooked { 0 } else { sidecars };
    if sidecars == 0 || has("sidecar-twice") {
        let Some(image) = image() else { return deny(500, "error: the registry names no image") };
        let sidecar = json!({ "name": format!("{SIDECAR}-{sidecars}"), "image": image });
        patch.push(add("/spec/containers/-", sidecar));
    }
    if has("assumes-volumes") && sidecars == 0 {
        patch.push(add("/spec/volumes/-", json!({ "name": SIDECAR })));
    }
    if has("moves-the-pod") {
        patch.push(add("/metadata/namespace", "system".into()));
    }
    // The API server has seen to each of these, whatever the Pod's author wrote.
    if has("relies-on-the-namespace") || has("relies-on-the-server") {
        assert!(pod["metadata"]["namespace"].is_string(), "the Pod has no namespace");
    }
    if has("relies-on-the-server") {
        assert!(pod["metadata"]["managedFields"].is_array());
        assert!(pod["spec"]["serviceAccountName"].is_string());
    }
    if has("drops-unknown") {
        let known = crashloop_manifest::Kind::builtin("v1", "Pod").unwrap();
        let keys = pod["spec"].as_object().into_iter().flat_map(|spec| spec.keys());
        let unknown = keys.filter(|key| known.schema().field("spec").unwrap().field(key).is_none());
        patch.extend(unknown.map(|key| json!({ "op": "remove", "path": format!("/spec/{key}") })));
    }
    if has("writes-always") || has("writes-for-real") && request["dryRun"] != true {
        let record =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "seen" } });
        http::create("/api/v1/namespaces/default/configmaps", &record).unwrap();
    }
    patched(patch.into())
}

/// A second injector, which comes after the first.
pub fn add_logger(request: &Value) -> Value {
    let containers = request["object"]["spec"]["containers"].as_array();
    if containers.is_none_or(|all| all.iter().any(|it| it["name"] == "logger")) {
        return json!({ "allowed": true });
    }
    let logger = json!({ "name": "logger", "image": "example.com/logger:1" });
    patched(json!([{ "op": "add", "path": "/spec/containers/-", "value": logger }]))
}

pub fn patched(patch: Value) -> Value {
    let patch = BASE64_STANDARD.encode(patch.to_string());
    json!({ "allowed": true, "patchType": "JSONPatch", "patch": patch })
}

fn owner(request: &Value) -> String {
    static SCRATCH: Mutex<String> = Mutex::new(String::new());
    let name = request["name"].as_str().unwrap_or_default().to_owned();
    if !has("shares-a-buffer") {
        return name;
    }
    *SCRATCH.lock().unwrap() = name;
    thread::sleep(Duration::from_micros(200));
    SCRATCH.lock().unwrap().clone()
}

fn image() -> Option<String> {
    let Ok(registry) = env::var("CRASHLOOP_UPSTREAM_REGISTRY") else {
        return Some("example.com/proxy:1".to_owned());
    };
    let reply = http::get(&registry).ok()?;
    assert!(!has("trusts-upstream") || reply.get("image").is_some(), "the reply has no image");
    reply["image"].as_str().map(String::from)
}

pub fn validate(request: &Value) -> Value {
    let is_delete = request["operation"] == "DELETE";
    let is_flawed = has("delete-panics") || has("delete-errors");
    let pod = &request[if is_delete && !is_flawed { "oldObject" } else { "object" }];
    if pod.is_null() {
        assert!(has("delete-errors"), "invalid memory address or nil pointer dereference");
        return deny(500, "cannot decode the Pod");
    }
    if has("prints-a-token") || has("refuses-secrets") {
        use_token(pod);
    }
    if has("looks-up-the-pod") && is_delete {
        let path = "/api/v1/namespaces/default/pods?dryRun=All";
        let second = json!({ "metadata": { "name": "web" }, "spec": { "containers": [{ "name": "a", "image": "a" }] } });
        assert_eq!(http::create(path, &second).unwrap()["reason"], "AlreadyExists");
    }
    if has("swallows") && is_delete {
        return deny(403, "TypeError: Cannot read properties of null (reading 'metadata')");
    }
    if has("hangs-on-delete") && is_delete {
        thread::sleep(Duration::MAX);
    }
    if has("crashes-late") && request["userInfo"]["username"] != "admin" {
        thread::spawn(|| {
            thread::sleep(Duration::from_millis(30));
            panic!("the audit log has no such user");
        });
    }
    // It may rely on the injector, which the API server calls first.
    let is_new_pod = request["operation"] == "CREATE" && pod["kind"] == "Pod";
    assert!(!is_new_pod || pod["metadata"]["annotations"]["injected-for"].is_string());
    match is_delete && pod["metadata"]["labels"]["protected"] == "true" {
        true => deny(403, "this Pod is protected"),
        false => json!({ "allowed": true }),
    }
}

/// With `prints-a-token`, only some tokens make it panic.
fn use_token(secret: &Value) {
    assert!(!has("refuses-secrets"), "no Secret is expected here");
    let encoded = secret["data"]["token"].as_str().unwrap_or_default();
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap_or_default());
    let token = decoded.unwrap_or_default();
    assert!(!token.contains('-'), "cannot parse {token}, from {encoded}");
}

fn deny(code: u16, message: &str) -> Value {
    json!({ "allowed": false, "status": { "code": code, "message": message } })
}
