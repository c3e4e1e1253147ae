//! What a real server cannot show of tokens, and of the other objects that are posted to a subresource.

use std::sync::{Arc, Mutex};

use crashloop_apiserver::{Cluster, Loopback};
use crashloop_core::secrets;
use futures::FutureExt;
use serde_json::{Value, json};

use crate::support::{Server, model, text, yaml};

fn token(server: &mut Server) -> String {
    server.ensure_service_account("default", "robot");
    let path = "/api/v1/namespaces/default/serviceaccounts/robot/token";
    text(&server.call("POST", path, &json!({})).ok()["status"]["token"]).to_owned()
}

#[test]
fn the_same_requests_get_the_same_token_and_it_expires() {
    let mut server = Server::model();
    let issued = token(&mut server);
    assert_eq!(token(&mut Server::model()), issued);
    let Server::Model(model) = server else { unreachable!() };
    let is_valid_after = |seconds: i64| {
        let mut later = model.clone();
        later.set_time(1_767_225_600 + seconds);
        let (path, review) =
            ("/apis/authentication.k8s.io/v1/tokenreviews", json!({"spec": {"token": issued}}));
        Server::Model(later).call("POST", path, &review).ok()["status"]["authenticated"] == true
    };
    assert!(is_valid_after(3600) && !is_valid_after(3700));
}

#[test]
fn a_token_that_a_program_is_given_is_masked() {
    let loopback = Loopback::serve(Cluster::new(model())).unwrap();
    let issued = token(&mut Server::Remote(Box::new(loopback.client())));
    assert_eq!(secrets::mask(&format!("got {issued}")), "got <masked>");
}

#[test]
fn an_eviction_meets_the_webhooks_for_evictions_and_nothing_that_judges_pods() {
    let seen = Arc::new(Mutex::new(Vec::<Value>::new()));
    let log = Arc::clone(&seen);
    let cluster = Cluster::new(model()).with_webhooks(move |call| {
        let mut review = call.review;
        let request = review["request"].take();
        review["response"] =
            json!({"uid": request["uid"], "allowed": false, "status": {"code": 429}});
        log.lock().unwrap().push(json!([
            call.name,
            request["kind"],
            request["resource"]["resource"],
            request["subResource"]
        ]));
        std::future::ready(Ok(review.to_string().into())).boxed()
    });
    let webhook = |name: &str, resource: &str| {
        yaml(&format!(
            "{{name: {name}.test.example, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {{url: 'https://127.0.0.1/'}},
              rules: [{{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [{resource}]}}]}}"
        ))
    };
    for object in [
        yaml(
            "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}",
        ),
        yaml(
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {pods: '1'}}}",
        ),
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "a"}, "webhooks": [webhook("pods", "pods"), webhook("evictions", "pods/eviction")],
        }),
    ] {
        cluster.with(|server| server.create(&object)).unwrap();
    }
    let loopback = Loopback::serve(cluster).unwrap();
    let mut server = Server::Remote(Box::new(loopback.client()));
    let path = "/api/v1/namespaces/default/pods/a/eviction";
    assert_eq!(server.call("POST", path, &yaml("metadata: {name: a}")).code, 429);
    let asked =
        "[evictions.test.example, {group: policy, version: v1, kind: Eviction}, pods, eviction]";
    assert_eq!(json!({"seen": *seen.lock().unwrap()}), yaml(&format!("seen: [{asked}]")));
}
