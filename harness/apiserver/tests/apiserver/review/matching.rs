use crate::review::{configuration, create_pod, webhook};
use crashloop_apiserver::review::{LabelSelector, Matched, Operation, ReviewVersion, Webhook};
use serde_json::{Value, json};

#[test]
fn a_star_covers_subresources_only_after_a_slash() {
    let covered = |pattern: &str| {
        let rule = json!({ "apiGroups": ["*"], "apiVersions": ["*"], "resources": [pattern], "operations": ["*"] });
        let webhook = webhook("Validating", json!({ "rules": [rule] }));
        ["", "status"].map(|subresource| {
            let mut request = create_pod();
            request.subresource = subresource.into();
            webhook.matches(&request, &Value::Null)
        })
    };
    assert_eq!(covered("*"), [true, false]);
    assert_eq!(covered("*/status"), [false, true]);
    assert_eq!(covered("pods/*"), [true, true]);
    assert_eq!(covered("services"), [false, false]);
}

#[test]
fn an_object_selector_takes_the_old_object_too() {
    let webhook =
        webhook("Mutating", json!({ "objectSelector": { "matchLabels": { "app": "b" } } }));
    let mut request = create_pod();
    assert!(!webhook.matches(&request, &Value::Null));
    request.operation = Operation::Update;
    request.old_object = json!({ "metadata": { "labels": { "app": "b" } } });
    assert!(webhook.matches(&request, &Value::Null));
}

#[test]
fn satisfied_labels_match_a_namespace_selector() {
    let selector = json!({ "matchLabels": { "a": "1" }, "matchExpressions": [
        { "key": "b", "operator": "In", "values": ["2"] },
        { "key": "c", "operator": "DoesNotExist" },
    ]});
    let webhook = webhook("Mutating", json!({ "namespaceSelector": selector }));
    let mut labels = json!({ "c": "3", "d": "4" });
    assert!(!webhook.matches(&create_pod(), &labels));
    LabelSelector::parse(&selector).unwrap().satisfy(&mut labels);
    assert_eq!(labels, json!({ "a": "1", "b": "2", "d": "4" }));
    assert!(webhook.matches(&create_pod(), &labels));
}

#[test]
fn a_match_condition_must_be_true() {
    let holds = |expression: &str| {
        let conditions =
            json!({ "matchConditions": [{ "name": "only", "expression": expression }] });
        webhook("Mutating", conditions).matches(&create_pod(), &Value::Null)
    };
    assert!(holds("object.spec.priority + 1 == 2 && request.operation == 'CREATE'"));
    assert!(!holds("has(object.metadata.annotations)"));
    assert!(holds("object.metadata.?annotations.a.orValue('') == ''"));
    assert!(holds("object.metadata.labels[?'app'].orValue('') == 'a'"));
    assert!(holds("object.spec.containers.all(c, c.?command.orValue([]).size() == 0)"));
    assert!(holds("authorizer.path('/').check('get').allowed()"));
}

#[test]
fn an_error_in_a_match_condition_is_treated_as_the_failure_policy_says() {
    let matched = |policy: &str, expressions: &[&str]| {
        let conditions = expressions.iter().map(|it| json!({ "name": "a", "expression": it }));
        let more =
            json!({ "failurePolicy": policy, "matchConditions": Value::from_iter(conditions) });
        webhook("Mutating", more).match_conditions(&create_pod())
    };
    let broken = "object.metadata.annotations.a == 'b'";
    assert!(
        matches!(matched("Fail", &[broken]), Matched::Refuse(why) if why.contains("annotations"))
    );
    assert!(matches!(matched("Fail", &["oldObject.metadata.name == 'a'"]), Matched::Refuse(_)));
    assert_eq!(matched("Ignore", &[broken]), Matched::Skip);
    assert_eq!(matched("Fail", &[broken, "false"]), Matched::Skip);
    // A function that we lack is no error of the user's.
    assert_eq!(matched("Fail", &["newer()"]), Matched::Unknown("newer()".into()));
}

#[test]
fn only_the_path_of_a_url_is_kept_and_v1beta1_has_its_own_defaults() {
    let mut old = configuration("Mutating", json!({ "admissionReviewVersions": null }));
    let refusal = Webhook::all_in(&old).unwrap_err().to_string();
    assert_eq!(refusal, "webhooks[0]: admissionReviewVersions is required");
    old["apiVersion"] = "admissionregistration.k8s.io/v1beta1".into();
    let webhook = Webhook::all_in(&old).unwrap().remove(0);
    assert_eq!(webhook.endpoint.path, "/pods");
    assert_eq!(webhook.endpoint.versions, [ReviewVersion::V1beta1]);
    assert!(webhook.fails_open && !webhook.equivalent);
}

#[test]
fn a_review_of_a_subresource_names_the_kind_that_it_brings() {
    let mut request = create_pod();
    request.subresource = "eviction".into();
    request.object = json!({ "apiVersion": "policy/v1", "kind": "Eviction" });
    let review = request.review(ReviewVersion::V1);
    assert_eq!(
        review["request"]["kind"],
        json!({ "group": "policy", "version": "v1", "kind": "Eviction" })
    );
    assert_eq!(review["request"]["resource"]["resource"], "pods");
    assert_eq!(review["request"].get("name"), None);
    assert_eq!(review["request"].get("oldObject"), Some(&Value::Null));
}
