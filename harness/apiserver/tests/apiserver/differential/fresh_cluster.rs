//! Both servers begin with the same objects, and the real one keeps to this machine.

use crashloop_apiserver::{ApiServer, ControlPlane, Loopback, complete_cluster};
use serde_json::{Value, json};

use super::twins::Twins;
use crate::support::{Server, eventually, items, merged, text, unique_name};

const COLLECTIONS: [&str; 7] = [
    "/api/v1/namespaces",
    "/api/v1/services",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/api/v1/serviceaccounts",
    "/api/v1/configmaps?fieldSelector=metadata.name%3Dkube-root-ca.crt",
    "/api/v1/nodes",
];

/// Without who wrote it, the real server's prose, and the port on which it happens to listen.
fn essence(object: &Value) -> Value {
    let mut object =
        merged(object, &json!({"description": null, "metadata": {"managedFields": null}}));
    if let Some(port) = object.pointer_mut("/spec/ports/0/targetPort") {
        *port = 0.into();
    }
    object
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_whole_cluster_begins_with_the_objects_of_a_real_one() {
    let plane = ControlPlane::start().unwrap();
    let proxy = Loopback::serve(plane.api()).unwrap();
    let mut model = ApiServer::new();
    complete_cluster(&mut model, &plane.access().ca_pem.unwrap());
    let mut servers = [Server::Model(model.into()), Server::Remote(proxy.client().into())];
    for server in &mut servers {
        server.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": "later"}})).ok();
    }
    for collection in COLLECTIONS {
        let [ours, theirs] = servers.each_mut().map(|it| it.get(collection).ok()["items"].take());
        assert!(
            !items(&ours).is_empty() && items(&ours).len() == items(&theirs).len(),
            "{collection}"
        );
        for (our, their) in items(&ours).iter().zip(items(&theirs)) {
            if let Err(place) = Twins::default().compare(&essence(our), &essence(their)) {
                panic!("{collection}, {}: {place}", text(&their["metadata"]["name"]));
            }
        }
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_server_calls_no_webhook_beyond_loopback() {
    let (mut server, name) = (Server::real(), unique_name());
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]});
    let configuration = json!({"metadata": {"name": name}, "webhooks": [{
        "name": "far.example.com",
        "clientConfig": {"url": "https://webhook.invalid/"},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "objectSelector": {"matchLabels": {"for": name}},
        "rules": [rule],
    }]});
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    server.call("POST", configurations, &configuration).ok();
    let map = json!({"metadata": {"name": name, "labels": {"for": name}}});
    eventually("the call ends at the proxy", || {
        let answer = server.call("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", &map);
        text(&answer.body["message"]).contains("proxyconnect tcp: dial tcp 127.0.0.1:0")
    });
    server.delete(&format!("{configurations}/{name}")).ok();
}
