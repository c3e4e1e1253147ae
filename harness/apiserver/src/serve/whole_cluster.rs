//! Gives a bare real API server the objects that a whole cluster's other components would create.

use futures::FutureExt;
use serde_json::{Value, json};

use super::remote::Proxy;
use crate::bootstrap::objects;
use crate::resource::NAMESPACES;
use crate::{Answer, Api, ApiServer, Call, Verb};
use crashloop_manifest::json::Json;

/// The requests that make a fresh server a whole cluster.
pub(super) fn first_calls(ca_pem: &str) -> Vec<Call> {
    let node = objects::node();
    let path = format!("/api/v1/nodes/{}", node["metadata"]["name"].text());
    // Admission taints each new Node as not ready.
    let mut calls =
        vec![create(&node), Call::new("PATCH", &path, &json!({"spec": {"taints": null}}))];
    for namespace in ApiServer::new().list(NAMESPACES, "") {
        calls.extend(objects::of_namespace(&namespace.key().name, ca_pem).iter().map(create));
    }
    calls
}

/// `proxy`, with each namespace that is created through it given its default objects.
pub(super) fn populating(proxy: Proxy, ca_pem: String) -> impl Api + Clone + use<> {
    move |call: Call| {
        let proxy = proxy.clone();
        let ca_pem = ca_pem.clone();
        async move {
            let may_create = call.key().resource == NAMESPACES
                && matches!(call.verb, Verb::Create | Verb::Patch)
                && !call.is_dry_run();
            let answer = proxy.send(call).await;
            if let Answer::Done(response) = &answer
                && may_create
                && response.status() == 201
            {
                let namespace: Value = serde_json::from_slice(response.body()).unwrap_or_default();
                for object in objects::of_namespace(namespace["metadata"]["name"].text(), &ca_pem) {
                    proxy.send(create(&object)).await;
                }
            }
            answer
        }
        .boxed()
    }
}

pub(super) fn create(object: &Value) -> Call {
    let path = ApiServer::new().path_of(object).expect("its kind is built in");
    Call::new("POST", &format!("{path}?fieldManager=kube-controller-manager"), object)
}
