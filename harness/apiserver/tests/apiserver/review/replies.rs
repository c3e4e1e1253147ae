use crate::review::{create_pod, webhook};
use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_apiserver::review::{Decision, ProtocolError, Request, ReviewVersion};
use serde_json::{Value, json};

fn judge(kind: &str, request: &Request, mut response: Value) -> Result<Decision, ProtocolError> {
    response.as_object_mut().unwrap().entry("uid").or_insert("u".into());
    let reply = json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response });
    webhook(kind, json!({})).judge(request, ReviewVersion::V1, reply.to_string().as_bytes())
}

fn patching(patch: Value) -> Value {
    json!({ "allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string()) })
}

fn patched(patch: Value) -> Result<Value, ProtocolError> {
    match judge("Mutating", &create_pod(), patching(patch))? {
        Decision::Allowed { patched, .. } => Ok(patched.unwrap_or_default()),
        denied => panic!("{denied:?}"),
    }
}

#[test]
fn each_enforced_rule_has_its_breach() {
    let breach = |kind, response| judge(kind, &create_pod(), response).unwrap_err();
    assert_eq!(
        breach("Validating", json!({ "uid": "", "allowed": false })),
        ProtocolError::Uid("".into())
    );
    assert_eq!(breach("Validating", patching(json!([]))), ProtocolError::PatchFromValidator);
    assert_eq!(
        breach("Mutating", json!({ "allowed": true, "patchType": "JSONPatch" })),
        ProtocolError::HalfPatch
    );
    assert!(matches!(
        breach("Mutating", json!({ "allowed": "true" })),
        ProtocolError::Undecodable(_)
    ));
    assert!(matches!(breach("Mutating", patching(json!({}))), ProtocolError::PatchUndecodable(_)));
}

#[test]
fn v1beta1_asks_for_no_uid_and_no_envelope() {
    let (webhook, reply) = (webhook("Validating", json!({})), br#"{"response":{"allowed":true}}"#);
    assert!(webhook.judge(&create_pod(), ReviewVersion::V1beta1, reply).is_ok());
    let strict = webhook.judge(&create_pod(), ReviewVersion::V1, reply);
    assert!(matches!(strict, Err(ProtocolError::Envelope { .. })));
    assert_eq!(
        webhook.judge(&create_pod(), ReviewVersion::V1beta1, b"{}"),
        Err(ProtocolError::NoResponse)
    );
}

#[test]
fn a_v1_response_to_a_v1beta1_review_is_a_breach() {
    let reply = br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true}}"#;
    let judged =
        webhook("Validating", json!({})).judge(&create_pod(), ReviewVersion::V1beta1, reply);
    assert!(matches!(judged, Err(ProtocolError::Envelope { .. })));
}

#[test]
fn a_patch_may_not_move_the_object_to_another_namespace() {
    let breach = patched(json!([{ "op": "add", "path": "/metadata/namespace", "value": "b" }]));
    assert_eq!(breach, Err(ProtocolError::PatchChangesNamespace("b".into())));
}

#[test]
fn a_denial_is_at_least_a_400() {
    let denial =
        judge("Validating", &create_pod(), json!({ "status": { "code": 200, "reason": "no" } }));
    assert_eq!(denial, Ok(Decision::Denied { code: 400, message: "no".into() }));
}

#[test]
fn an_add_under_an_absent_parent_fails() {
    let breach = patched(json!([{ "op": "add", "path": "/metadata/annotations/a", "value": "b" }]));
    let words =
        "the patch does not apply: add /metadata/annotations/a: /metadata/annotations is absent";
    assert_eq!(breach.unwrap_err().to_string(), words);
}

#[test]
fn a_patch_is_applied_as_leniently_as_the_api_server_applies_it() {
    let object = patched(json!([
        { "op": "test", "path": "/metadata/labels/b", "value": null },
        { "op": "replace", "path": "/metadata/labels/b", "value": "c" },
        { "op": "add", "path": "/spec/containers/-1", "value": { "name": "last" } },
    ]));
    let object = object.unwrap();
    assert_eq!(object["metadata"]["labels"]["b"], "c");
    assert_eq!(object["spec"]["containers"][1]["name"], "last");
}

#[test]
fn a_patch_must_leave_an_object_that_decodes() {
    let breach = patched(json!([{ "op": "add", "path": "/spec/priority", "value": "high" }]));
    assert!(matches!(breach, Err(ProtocolError::PatchedUndecodable(_))));
}

#[test]
fn a_delete_takes_an_empty_patch_and_no_other() {
    let mut request = create_pod();
    request.old_object = request.object.take();
    assert!(judge("Mutating", &request, patching(json!([]))).is_ok());
    let patch = patching(json!([{ "op": "remove", "path": "/spec" }]));
    assert_eq!(judge("Mutating", &request, patch), Err(ProtocolError::PatchOnDelete));
}

#[test]
fn a_patch_that_doubles_the_object_again_and_again_is_stopped() {
    let copies =
        (0..64).map(|n| json!({ "op": "copy", "from": "/spec", "path": format!("/spec/{n}") }));
    let breach = patched(copies.collect()).unwrap_err();
    assert!(breach.to_string().contains("limit of 16 MiB"), "{breach}");
}
