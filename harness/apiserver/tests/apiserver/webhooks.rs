//! The model calls webhooks as the real server does. Both call the same handler.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_apiserver::{Cluster, Loopback, WebhookCall};
use crashloop_program::net::Certificates;
use futures::FutureExt;
use serde_json::{Value, json};

use crate::support::{
    MERGE, Server, control_plane, eventually, items, merged, model, text, unique_name, yaml,
};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";

/// Each webhook that was called, and what about.
type Log = Arc<Mutex<Vec<String>>>;

fn handle(log: &Log, path: &str, review: &Value) -> Value {
    let (request, object) = (&review["request"], &review["request"]["object"]);
    let add = |path: &str, value: Value| {
        let patch = BASE64_STANDARD
            .encode(json!([{"op": "add", "path": path, "value": value}]).to_string());
        json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
    };
    let response = match path {
        "/copy" => add("/spec/copy", object["spec"]["size"].clone()),
        "/default" if object["spec"]["size"].is_null() => add("/spec/size", 7.into()),
        "/validate" if object["spec"]["size"] == 13 => {
            json!({"allowed": false, "status": {"code": 403, "message": "unlucky"}})
        }
        "/broken" => json!({"uid": "another"}),
        "/convert" => {
            let convert = |object: &Value| {
                let (size, length) = (&object["spec"]["length"], &object["spec"]["size"]);
                merged(
                    object,
                    &json!({"apiVersion": request["desiredAPIVersion"], "spec": {"size": size, "length": length}}),
                )
            };
            json!({"result": {"status": "Success"}, "convertedObjects": Value::from_iter(items(&request["objects"]).iter().map(convert))})
        }
        _ => json!({"allowed": true}),
    };
    if path != "/convert" {
        let has_uid = object["metadata"]["uid"].is_string();
        let version = text(&request["resource"]["version"]);
        log.lock()
            .unwrap()
            .push(format!("{path} {} {version} uid={has_uid}", text(&request["operation"])));
    }
    let response = merged(&json!({"uid": request["uid"]}), &response);
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
}

fn claim(server: &mut Server, log: &Log, url: &str, authority: &str) {
    let group = format!("{}.example", unique_name());
    let client = |path: &str| json!({"url": format!("{url}/{path}"), "caBundle": BASE64_STANDARD.encode(authority)});
    let version = |name: &str, storage: bool| {
        let schema =
            yaml("openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}");
        json!({"name": name, "served": true, "storage": storage, "schema": schema})
    };
    server.define(&json!({"metadata": {"name": format!("things.{group}")}, "spec": {
        "group": group, "scope": "Cluster", "names": {"kind": "Thing", "plural": "things"},
        "versions": [version("v1", true), version("v2", false)],
        "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": client("convert"), "conversionReviewVersions": ["v1"]}},
    }}));
    let webhook = |path: &str, operations: &[&str], rest: &str| {
        let rule = json!({"apiGroups": [group], "apiVersions": ["v1"], "resources": ["things"], "operations": operations});
        merged(
            &yaml(rest),
            &json!({
                "name": format!("{path}.{group}"), "clientConfig": client(path), "rules": [rule],
                "sideEffects": "None", "admissionReviewVersions": ["v1"],
            }),
        )
    };
    let mutating = [
        webhook("copy", &["CREATE"], "reinvocationPolicy: IfNeeded"),
        webhook("default", &["CREATE"], "{}"),
        webhook("broken", &["CREATE"], "failurePolicy: Ignore"),
    ];
    let validating =
        [webhook("validate", &["CREATE", "UPDATE"], "{}"), webhook("broken", &["DELETE"], "{}")];
    for (kind, webhooks) in [("mutating", &mutating[..]), ("validating", &validating)] {
        let configuration = json!({"metadata": {"name": group}, "webhooks": webhooks});
        server
            .call("POST", &format!("{CONFIGURATIONS}/{kind}webhookconfigurations"), &configuration)
            .ok();
    }

    let (v1, v2) = (format!("/apis/{group}/v1/things"), format!("/apis/{group}/v2/things"));
    let thing = json!({"apiVersion": format!("{group}/v2"), "kind": "Thing", "metadata": {"name": "a"}, "spec": {}});
    let expected = [
        "/copy CREATE v1 uid=false",
        "/default CREATE v1 uid=false",
        "/broken CREATE v1 uid=false",
        "/copy CREATE v1 uid=false",
        "/validate CREATE v1 uid=true",
    ];
    eventually("the whole chain", || {
        server.call("POST", &format!("{v2}?dryRun=All"), &thing).ok();
        std::mem::take(&mut *log.lock().unwrap()) == expected
    });
    let mut watch = server.watch(&format!("{v2}?watch=true"));
    let created = server.call("POST", &v2, &thing).ok();
    assert_eq!(created["spec"], json!({"length": 7, "copy": 7}));
    assert_eq!(server.next_event(&mut watch).unwrap()["object"], created);
    assert_eq!(server.get(&v1).ok()["items"][0]["spec"], json!({"size": 7, "copy": 7}));

    let denial = server.patch(MERGE, &format!("{v2}/a"), &yaml("spec: {length: 13}"));
    let message = format!("admission webhook \"validate.{group}\" denied the request: unlucky");
    assert_eq!((denial.code, text(&denial.body["message"])), (403, &*message));
    server.delete(&format!("{v1}/a")).refused(500, "InternalError");
    assert_eq!(server.get(&format!("{v2}/a")).ok(), created);
}

#[test]
fn the_model_converts_mutates_reinvokes_and_validates() {
    let log = Log::default();
    let kept = log.clone();
    let cluster = Cluster::new(model()).with_webhooks(move |call: WebhookCall| {
        std::future::ready(Ok(handle(&kept, &call.path, &call.review).to_string().into())).boxed()
    });
    let loopback = Loopback::serve(cluster).unwrap();
    claim(&mut Server::Remote(Box::new(loopback.client())), &log, "https://127.0.0.1", "unused");
}

/// Through the proxy, so that it is tested too.
#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_server_converts_mutates_reinvokes_and_validates() {
    let (log, tls) = (Log::default(), Certificates::generate(&[]).unwrap());
    let kept = log.clone();
    let webhooks = crashloop_program::net::Server::handle(Some(&tls), move |request| {
        let reply =
            handle(&kept, request.uri().path(), &serde_json::from_slice(request.body()).unwrap());
        Ok(http::Response::builder()
            .header("content-type", "application/json")
            .body(reply.to_string().into())
            .unwrap())
    });
    let (webhooks, proxy) = (webhooks.unwrap(), Loopback::serve(control_plane().api()).unwrap());
    claim(&mut Server::Remote(Box::new(proxy.client())), &log, &webhooks.url(), tls.ca_pem());
}

#[test]
fn with_no_way_to_call_a_webhook_the_write_is_not_modelled() {
    let mut server = model();
    let configuration = "
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: a}
        webhooks:
          - name: a.example.com
            clientConfig: {service: {name: a, namespace: default}}
            rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
            sideEffects: None
            admissionReviewVersions: [v1]";
    server.create(&yaml(configuration)).unwrap();
    let refusal =
        server.create(&yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")).unwrap_err();
    assert!(
        refusal.code == 501 && server.unmodelled().iter().any(|it| it.contains("a.example.com"))
    );
}
