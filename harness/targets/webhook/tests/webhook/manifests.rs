//! What is made of the user's manifests.

use crate::support::*;

fn configurations() -> &'static str {
    PODS.rsplit_once("---").unwrap().0
}

#[test]
fn bad_manifests_are_refused_with_their_place() {
    let error = |yaml: &str| manifests(yaml).unwrap_err().to_string();
    assert_eq!(
        error(&PODS.replace("admissionReviewVersions: [v1]\n", "\n")),
        "manifests.yaml:14: webhooks[0]: admissionReviewVersions is required"
    );
    let undecodable = error(&PODS.replace("8080", "eighty"));
    assert!(
        undecodable.starts_with("manifests.yaml:26: the API server would refuse"),
        "{undecodable}"
    );
}

#[test]
fn a_rule_with_no_sample_gets_one_from_the_schema_that_fits_its_selectors() {
    let selector = "objectSelector: {matchExpressions: [{key: tier, operator: Exists}]}";
    let yaml = configurations()
        .replace("sideEffects: None\n", &format!("sideEffects: None\n    {selector}\n"));
    let notes = manifests(&yaml).unwrap().notes().join("\n");
    assert!(notes.contains("no valid sample of v1 Pod: one is made from its schema"), "{notes}");
    assert_holds(&search(&yaml, &small_webhook("none"), &cases(1, 30)));
}

#[test]
fn every_subresource_that_a_rule_names_is_sent() {
    let rule = "resources: [pods/*, deployments/scale], operations: ['*']";
    let yaml = PODS
        .replace("[\"\"]", "['*']")
        .replace("resources: [pods], operations: [CREATE, UPDATE, DELETE]", rule);
    let tags = search(&yaml, &small_webhook("none"), &cases(1, 24)).outcome.tags;
    for tag in [
        "CREATE pods/eviction",
        "CONNECT pods/exec",
        "UPDATE pods/status",
        "UPDATE deployments/scale",
    ] {
        assert!(tags.contains_key(tag), "no {tag} in {tags:#?}");
    }
}

#[test]
fn a_path_that_no_request_can_reach_keeps_the_run_from_passing() {
    let yaml = PODS
        .replace("[pods], operations: [CREATE, UPDATE, DELETE]", "[gadgets], operations: [CREATE]");
    let notes = manifests(&yaml).unwrap().notes().join("\n");
    assert!(notes.contains("for want of a CRD or a sample: gadgets"), "{notes}");
    let doubts = search(&yaml, &small_webhook("none"), &cases(1, 8)).outcome.doubts();
    assert_eq!(doubts, ["no request reached /validate"]);
}

#[test]
fn a_crd_that_names_no_conversion_is_tried_at_the_usual_path() {
    let (head, rest) = WIDGETS.split_once("  conversion:").unwrap();
    let yaml = format!("{head}  versions:{}", rest.split_once("  versions:").unwrap().1);
    first_finding(&yaml, &small_webhook("loses-a-flag"), "round-trip", "true");
}
