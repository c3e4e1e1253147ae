//! Admission and conversion reviews: which requests a webhook gets, and what its reply amounts to.
//!
//! An input is one JSON object, with a `configuration` (of webhooks, or a CRD), an `object` and a
//! `reply`. A patch that is a list is put into base64 here, so that the mutator can reach into it.

#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_apiserver::review::{
    Conversion, ConversionRequest, Converted, Decision, Operation, Request, Webhook,
};
use crashloop_fuzz::{json, mutate_with};
use crashloop_manifest::Kind;
use serde_json::{Value, json};

const UID: &str = "1";

mutate_with!(json::mutate);

libfuzzer_sys::fuzz_target!(|bytes| {
    let Ok(mut input) = serde_json::from_slice::<Value>(bytes) else { return };
    if let Some(patch @ Value::Array(_)) = input.pointer_mut("/reply/response/patch") {
        *patch = BASE64_STANDARD.encode(patch.to_string()).into();
    }
    let (configuration, object, reply) =
        (&input["configuration"], &input["object"], &input["reply"]);
    for webhook in Webhook::all_in(configuration).unwrap_or_default() {
        check_admission(&webhook, object, reply);
    }
    if let Ok(Some(conversion)) = Conversion::of_crd(configuration) {
        check_conversion(&conversion, object, reply);
    }
});

fn check_admission(webhook: &Webhook, object: &Value, reply: &Value) {
    let kind = Kind::builtin("v1", "Pod").expect("Pod is built in");
    let mut request = Request::new(Operation::Create, &kind);
    (request.uid, request.namespace) = (UID.into(), "default".into());
    request.object = object.clone();
    let mut namespace_labels = json!({});
    webhook.namespace_selector.satisfy(&mut namespace_labels);
    if !webhook.matches(&request, &namespace_labels) {
        return;
    }
    let version = webhook.endpoint.versions[0];
    assert_eq!(request.review(version)["request"]["object"], *object);
    let says_allowed = reply["response"]["allowed"] == true;
    match webhook.judge(&request, version, reply.to_string().as_bytes()) {
        Ok(Decision::Allowed { patched, .. }) => {
            assert!(says_allowed, "{reply} is taken for consent");
            assert!(patched.is_none_or(|patched| webhook.mutating && patched.is_object()));
        }
        Ok(Decision::Denied { code, .. }) => assert!(!says_allowed && code >= 400),
        Err(breach) => assert!(!breach.to_string().is_empty() && !breach.signature().is_empty()),
    }
}

fn check_conversion(conversion: &Conversion, object: &Value, reply: &Value) {
    let desired = "example.com/v2".to_owned();
    let request = ConversionRequest { uid: UID.into(), objects: vec![object.clone()], desired };
    let judged = request.judge(conversion.endpoint.versions[0], reply.to_string().as_bytes());
    if let Ok(Converted::Objects(objects)) = judged {
        let [converted] = &objects[..] else { panic!("one object became {objects:?}") };
        assert_eq!(converted["apiVersion"], request.desired);
        assert_eq!(converted["metadata"]["name"], object["metadata"]["name"]);
    }
}
