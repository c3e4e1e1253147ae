//! Installing a user's manifests.

use crashloop_apiserver::{Installation, disable_webhooks};
use serde_json::{Value, json};

fn object(kind: &str, namespace: Option<&str>, name: &str) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    if let Some(namespace) = namespace {
        object["metadata"]["namespace"] = namespace.into();
    }
    object
}

fn webhook_for_everything() -> Value {
    let rule =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]});
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "all", "resourceVersion": "7"},
        "webhooks": [{
            "name": "all.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "a", "name": "b"}, "caBundle": "$(CA)"},
            "rules": [rule],
        }],
    })
}

fn titles(installation: &Installation) -> Vec<String> {
    let title = |object: &Value| format!("{} {}", object["kind"], object["metadata"]["name"]);
    installation.installed.iter().map(|it| title(&it.object).replace('"', "")).collect()
}

#[test]
fn objects_come_after_what_they_need_and_before_webhooks() {
    let mut pod = object("Pod", Some("shop"), "web");
    pod["spec"] =
        json!({"serviceAccountName": "robot", "containers": [{"name": "a", "image": "a"}]});
    let given = [webhook_for_everything(), pod, object("ConfigMap", Some("shop"), "settings")];
    let expected = [
        "Namespace shop",
        "ConfigMap settings",
        "ServiceAccount robot",
        "Pod web",
        "ValidatingWebhookConfiguration all",
    ];
    assert_eq!(titles(&Installation::new(&given, &[])), expected);
}

#[test]
fn a_samples_namespace_is_created_unless_it_is_a_sample_too() {
    let samples = [
        object("ConfigMap", Some("implied"), "a"),
        object("ConfigMap", Some("sampled"), "b"),
        object("Namespace", None, "sampled"),
    ];
    assert_eq!(titles(&Installation::new(&[], &samples)), ["Namespace implied"]);
}

#[test]
fn a_given_object_replaces_one_that_every_cluster_has() {
    let mut namespace = object("Namespace", None, "default");
    namespace["metadata"]["labels"] = json!({"team": "a"});
    let Installation { server, installed, .. } = Installation::new(&[namespace.clone()], &[]);
    let stored = server.get(&server.key_of(&namespace).unwrap()).unwrap();
    assert_eq!(stored["metadata"]["labels"]["team"], "a");
    assert!(installed[0].is_update);
}

#[test]
fn invalid_objects_and_api_services_are_left_out() {
    let given = [object("APIService", None, "v1.example.com"), object("ConfigMap", None, "Bad!")];
    let left_out = Installation::new(&given, &[]).left_out.into_iter();
    let left_out: Vec<_> = left_out.map(|it| (it.index, it.refusal.map(|it| it.code))).collect();
    assert_eq!(left_out, [(0, None), (1, Some(422))]);
}

#[test]
fn a_disabled_webhook_is_not_called() {
    let can_write_past = |webhook: Value| {
        let mut server = Installation::new(&[webhook], &[]).server;
        server.create(&object("ConfigMap", None, "a")).is_ok()
    };
    let mut webhook = webhook_for_everything();
    assert!(!can_write_past(webhook.clone()));
    disable_webhooks(&mut webhook);
    assert!(can_write_past(webhook));
}
