use crashloop_apiserver::review::{ConversionRequest, Converted, ProtocolError, ReviewVersion};
use serde_json::{Value, json};

fn widget(version: &str, name: &str) -> Value {
    json!({ "apiVersion": format!("example.com/{version}"), "kind": "Widget", "metadata": { "name": name } })
}

fn judge(status: &str, objects: Value) -> Result<Converted, ProtocolError> {
    let request = ConversionRequest {
        uid: "u".into(),
        objects: vec![widget("v1", "a"), widget("v3", "b")],
        desired: "example.com/v2".into(),
    };
    let reply = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview",
        "response": { "uid": "u", "result": { "status": status, "message": "no" }, "convertedObjects": objects },
    });
    request.judge(ReviewVersion::V1, reply.to_string().as_bytes())
}

#[test]
fn a_batch_keeps_its_count_and_order_and_gets_the_desired_version() {
    let broken = |objects| judge("Success", objects).unwrap_err().signature();
    assert_eq!(broken(json!([widget("v2", "a")])), "count");
    assert_eq!(broken(json!([widget("v2", "b"), widget("v2", "a")])), "metadata.name");
    assert_eq!(broken(json!([widget("v2", "a"), widget("v3", "b")])), "apiVersion");
}

#[test]
fn of_the_metadata_only_labels_and_annotations_change() {
    let mut first = widget("v2", "a");
    first["metadata"]["labels"] = json!({ "a": "b" });
    let expected = vec![first.clone(), widget("v2", "b")];
    first["metadata"]["finalizers"] = json!(["example.com/keep"]);
    assert_eq!(
        judge("Success", json!([first, widget("v2", "b")])),
        Ok(Converted::Objects(expected))
    );
}

#[test]
fn a_new_label_or_annotation_must_be_valid() {
    for field in ["labels", "annotations"] {
        let mut first = widget("v2", "a");
        first["metadata"][field] = json!({ "not a key": "b" });
        let breach = judge("Success", json!([first, widget("v2", "b")])).unwrap_err();
        assert_eq!(breach.signature(), format!("invalid {field}"));
    }
}

#[test]
fn a_failure_is_a_refusal_and_no_status_is_a_breach() {
    assert_eq!(judge("Failure", Value::Null), Ok(Converted::Refused("no".into())));
    assert_eq!(judge("", Value::Null), Err(ProtocolError::ConversionStatus("".into())));
}
