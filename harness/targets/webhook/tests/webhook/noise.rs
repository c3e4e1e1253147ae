//! What Go's decoding and encoding does to an object is no finding, and its true twins still are.

use crate::support::*;
use crashloop_core::Verdict;

const FLEETS: &str = include_str!("../fixtures/fleets.yaml");

#[test]
fn an_input_with_no_containers_is_not_made_invalid_by_the_patch() {
    let explored = search(FLEETS, &small_webhook("none"), &cases(1, 250));
    assert_holds(&explored);
    for field in ["Fleet spec", "Fleet spec.template.spec"] {
        assert!(explored.outcome.fields.contains(field), "{field} was never changed");
    }
}

#[test]
fn a_required_field_that_is_missing_through_the_patch_is_found() {
    for (flaw, field) in [
        ("drops-containers", "spec.template.spec.containers"),
        ("half-a-default", "spec.rollout.strategy"),
        // The sample has no `storage`, so it is meant to be optional.
        ("optional-struct", "spec.storage.class"),
    ] {
        let (flawed, words) = (small_webhook(flaw), format!("{field}: Required value"));
        let finding = first_finding(FLEETS, &flawed, "stays-valid", &words);
        assert_eq!(replay(&finding, &flawed).verdict(), Verdict::Violated, "{finding}");
    }
}

#[test]
fn a_bad_default_is_found_even_on_an_input_with_no_spec() {
    first_finding(FLEETS, &small_webhook("wrong-default"), "stays-valid", "spec.replicas: Invalid");
}

#[test]
fn an_empty_string_may_come_back_as_the_default_but_a_zero_may_not() {
    let yaml = WIDGETS
        .replace("colour: {type: string}", "colour: {type: string, default: grey}")
        .replace("size: {type: integer}", "size: {type: integer, default: 1}")
        .replace("colour: red", "colour: ''");
    assert_holds(&search(&yaml, &small_webhook("omits-empty-strings"), &cases(1, 100)));
    first_finding(&yaml, &small_webhook("omits-zeros"), "round-trip", "goes from 0 to 1");
}

#[test]
fn a_mutating_webhook_that_never_patched_is_named() {
    let note = |flaw| {
        let notes = search(FLEETS, &small_webhook(flaw), &cases(1, 20)).notes;
        notes.into_iter().find(|it| it.contains("never patched"))
    };
    let idle = note("waits-for-a-label").unwrap();
    assert!(idle.contains("/default never patched an object, so") && idle.contains("a sample"));
    assert!(note("only-encodes").unwrap().contains("other than with empty values"));
    assert_eq!(note("none"), None);
}
