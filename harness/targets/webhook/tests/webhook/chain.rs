//! Reinvocation, and requests that are converted for a webhook of another version.

use crate::support::*;

const WIDGET_HOOKS: &str = include_str!("../fixtures/widget-hooks.yaml");

/// The injector with this policy, and a second one after it.
fn two_injectors(policy: &str) -> String {
    let logger = "  - name: logger.example.com
    clientConfig: {service: {name: webhooks, namespace: system, path: /logger}}
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
";
    PODS.replacen("---\n", &format!("    reinvocationPolicy: {policy}\n{logger}---\n"), 1)
}

#[test]
fn a_webhook_that_asks_for_it_gets_what_later_ones_have_made() {
    let (yaml, flawed) = (two_injectors("IfNeeded"), small_webhook("looks-only-at-the-last"));
    let finding = first_finding(&yaml, &flawed, "stays-valid", "Duplicate");
    assert_replays(&finding, &flawed, &small_webhook("none"));
    let twin = search(&yaml, &small_webhook("none"), &cases(1, 40));
    assert_holds(&twin);
    assert!(twin.outcome.tags.contains_key("reinvoked"));
    assert_holds(&search(&two_injectors("Never"), &flawed, &cases(1, 3)));
}

#[test]
fn reinvocation_adds_no_finding_to_a_webhook_that_is_not_idempotent() {
    let setup = small_webhook("sidecar-twice");
    let findings = search(&two_injectors("IfNeeded"), &setup, &cases(1, 3)).outcome.findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|it| &it.check)), ["idempotent"]);
}

#[test]
fn a_webhook_gets_other_versions_converted_and_its_patch_is_converted_back() {
    let yaml = format!("{WIDGET_HOOKS}---\n{WIDGETS}");
    let twin = search(&yaml, &small_webhook("none"), &cases(1, 150));
    assert_holds(&twin);
    assert!(twin.outcome.tags.contains_key("converted for a webhook of another version"));
    let flawed = small_webhook("decodes-as-requested");
    let finding = first_finding(&yaml, &flawed, "no-crash", "no decoder");
    assert_replays(&finding, &flawed, &small_webhook("none"));
}

#[test]
fn an_exact_webhook_gets_only_its_own_version() {
    let mutating = WIDGET_HOOKS.split_once("---").unwrap().0.replace("Equivalent", "Exact");
    let yaml = format!("{mutating}---\n{WIDGETS}");
    assert_holds(&search(&yaml, &small_webhook("decodes-as-requested"), &cases(1, 40)));
}
