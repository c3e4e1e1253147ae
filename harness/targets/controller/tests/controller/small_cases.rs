//! One flaw at a time, in one operator.

use crashloop_controller::Setup;
use crashloop_core::{Finding, Verdict};
use serde_json::{Value, json};

use crate::operators::{holds, manager, side_by_side};
use crate::support::{cases, first_finding, for_one_finding, hasty, path, replay};

fn flawed(flaw: &str) -> Setup {
    hasty(manager(&["-portless", "-flaw", flaw], &["crd.yaml", "sample.yaml"]))
}

/// The sound operator, under a CRD with another pattern for `spec.refresh`.
fn with_pattern(name: &str, pattern: &str) -> Setup {
    let strict = std::fs::read_to_string(path("tests/operators/manager/crd.yaml")).unwrap();
    let (before, after) = strict.split_once("^([0-9]{1,4}[smh]){1,3}$").unwrap();
    let crd = format!("{}/{name}-boards.yaml", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&crd, [before, pattern, after].concat()).unwrap();
    hasty(manager(&["-portless"], &[&crd, "sample.yaml"]))
}

#[test]
#[ignore = "needs Go"]
fn each_flaw_is_found_and_shrunk() {
    let flaws = [
        ("indexes-first", "no-crash", "index out of range", "without spec", 1),
        ("tombstone", "no-crash", "DeletedFinalStateUnknown", "is cut and expires", 3),
        ("skips-step", "same-end-state", "ConfigMap default/lobby", "", 2),
        ("needs-child", "no-stuck-finalizer", "boards.example/unpublish", "delete Namespace", 2),
        ("forgets-child", "no-orphan", "ConfigMap default/lobby", "delete Board", 2),
        ("ignores-lease", "one-leader", "never held the Lease", "another replica takes", 3),
        ("spins", "no-hot-loop", " default/lobby, ", "apply Board", 1),
    ];
    side_by_side(flaws, |(flaw, check, summary, step, steps_max)| {
        let mut search = for_one_finding(1);
        // A controller that skips a step also fails these, which would be found first.
        search.skip = ["repairs-drift", "edit-equals-create"].map(String::from).into();
        let finding = first_finding(&flawed(flaw), &search);
        assert!(finding.check == check && finding.summary.contains(summary), "{flaw}: {finding}");
        assert!(finding.steps.iter().any(|it| it.contains(step)), "{flaw}: {finding}");
        assert!(finding.steps.len() <= steps_max, "{flaw}: {finding}");
    });
}

#[test]
#[ignore = "needs Go"]
fn an_object_that_cannot_be_decoded_blocks_the_others() {
    let finding = first_finding(&with_pattern("lax", ".*"), &for_one_finding(1));
    assert_eq!(finding.check, "others-go-on", "{finding}");
    assert!(finding.steps.iter().any(|step| step.contains("spec.refresh")), "{finding}");
}

#[test]
#[ignore = "needs Go"]
fn the_twins_hold() {
    side_by_side(["", "no-finalizer"], |twin| holds(&flawed(twin), 30));
}

/// Go writes the sample's `5m` back as `5m0s`.
#[test]
#[ignore = "needs Go"]
fn a_first_write_that_is_always_refused_is_a_finding() {
    let finding = first_finding(&with_pattern("narrow", "^[0-9]+m$"), &cases(1, 2));
    assert_eq!(finding.signature, "update boards: spec.refresh Invalid", "{finding}");
    assert!(finding.check == "writes-accepted" && !finding.advice, "{finding}");
}

/// A finding with the steps of the clean case, for others to be added to.
fn with_the_sample() -> Finding {
    first_finding(&flawed("spins"), &for_one_finding(1))
}

fn deletion() -> Value {
    let board = json!({
        "apiVersion": "boards.example/v1", "kind": "Board", "namespace": "default", "name": "lobby"
    });
    json!({ "delete": { "object": board, "when": "at-rest" } })
}

/// Its cache still has the Board, so it makes the child again each time that is collected.
#[test]
#[ignore = "needs Go"]
fn a_loop_while_the_informer_backs_off_after_a_410_is_no_hot_loop() {
    let mut finding = with_the_sample();
    let cut = json!({ "cut": { "resource": "boards", "expiry": "in-stream" } });
    let outage = json!({ "outage": { "of": cut, "changes": 1, "when": "at-rest" } });
    finding.case.steps.extend([outage, deletion()]);
    assert_eq!(replay(&flawed("no-finalizer"), &finding).verdict(), Verdict::Held);
}

#[test]
#[ignore = "needs Go"]
fn a_finalizer_is_not_judged_on_an_object_that_got_an_annotation_of_the_controllers_own() {
    let mut finding = with_the_sample();
    finding.check = "no-stuck-finalizer".to_owned();
    let value = json!({ "boards.example/protected": "true" });
    finding.case.steps[0]["apply"]["object"]["edits"] =
        json!([{ "set": { "path": ["metadata", "annotations"], "value": value } }]);
    finding.case.steps.push(deletion());
    let replayed = replay(&flawed("protects"), &finding);
    assert_eq!(replayed.verdict(), Verdict::Inconclusive, "{replayed}");
}
