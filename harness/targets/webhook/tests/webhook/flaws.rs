//! Each flaw is found by its check, shrunk, and replayed.

use crate::support::*;
use crashloop_core::Finding;
use serde_json::{Value, json};
use std::time::Instant;

/// The flaw, its manifests, its check, the start of its one step, and part of its summary.
type Row = (&'static str, &'static str, &'static str, &'static str, &'static str);

const NO_ANNOTATIONS: &str = "CREATE Pod web without metadata.annotations";
const SMALL_CASES: [Row; 8] = [
    ("nil-map", PODS, "no-crash", NO_ANNOTATIONS, "nil map (admission.rs:"),
    ("absent-parent", PODS, "valid-reply", NO_ANNOTATIONS, "/metadata/annotations is absent"),
    (
        "sidecar-twice",
        PODS,
        "idempotent",
        "CREATE Pod web (cut",
        "spec.containers goes from 2 to 3",
    ),
    ("drops-unknown", PODS, "keeps-unknown-fields", "CREATE Pod web", "spec.fieldFromTheFuture"),
    ("delete-panics", PODS, "no-crash", "DELETE Pod web (cut", "nil pointer"),
    ("delete-errors", PODS, "no-internal-error", "DELETE Pod web (cut", "cannot decode"),
    ("needs-status", WIDGETS, "no-crash", "example.com/v", "status is nil"),
    ("loses-a-flag", WIDGETS, "round-trip", "example.com/v", "goes from true to nothing"),
];

#[track_caller]
fn find((flaw, yaml, check, step, summary): Row) -> Finding {
    let finding = first_finding(yaml, &small_webhook(flaw), check, summary);
    assert!(finding.steps[0].starts_with(step), "{finding}");
    finding
}

#[track_caller]
fn find_and_replay(row: Row) -> Finding {
    let finding = find(row);
    assert_replays(&finding, &small_webhook(row.0), &small_webhook("none"));
    finding
}

#[test]
fn each_small_case_is_found_in_one_step_and_replays() {
    for row in SMALL_CASES {
        assert_eq!(find_and_replay(row).steps.len(), 1);
    }
}

#[test]
#[ignore = "prints how long each takes"]
fn time_to_find_and_shrink_each_small_case() {
    for row in SMALL_CASES {
        let began = Instant::now();
        find(row);
        println!("{:<14} {:.2} s", row.0, began.elapsed().as_secs_f64());
    }
}

#[test]
fn a_finding_carries_the_smallest_request_and_its_yaml() {
    let finding = find(SMALL_CASES[0]);
    let [yaml, request] = &finding.exhibits[..] else { panic!("{:#?}", finding.exhibits) };
    let object = &crashloop_manifest::read_str("exhibit", &yaml.text).unwrap()[0].value;
    assert_eq!(object["metadata"], json!({ "name": "web", "namespace": "default" }));
    assert_eq!(
        object["spec"],
        json!({ "containers": [{ "name": "web", "image": "example.com/web:2" }] })
    );
    assert!(yaml.sample.as_ref().unwrap().contains("team: shop"));
    let review: Value = serde_json::from_str(&request.text).unwrap();
    assert_eq!(review["request"]["object"]["metadata"]["name"], "web");
    assert_eq!(request.title, "The request to /mutate");
}

#[test]
fn a_denial_must_name_its_request() {
    find_and_replay(("forgets-uid", PODS, "valid-reply", "DELETE Pod web", "response.uid"));
}

#[test]
fn a_long_name_makes_an_invalid_label() {
    let step = "CREATE Pod web with metadata.name";
    find_and_replay(("name-as-label", PODS, "stays-valid", step, "metadata.labels"));
}

#[test]
fn a_write_on_a_dry_run_is_found() {
    let finding = find(("writes-always", PODS, "pure-dry-run", "CREATE Pod", "POST configmaps"));
    assert_replays(&finding, &small_webhook("writes-always"), &small_webhook("writes-for-real"));
}

#[test]
fn a_shared_buffer_shows_under_load() {
    let finding =
        first_finding(PODS, &small_webhook("shares-a-buffer"), "same-under-load", "injected-for");
    assert_eq!(finding.steps.last().unwrap(), "the same requests again, all at once");
}

#[test]
fn an_exit_with_no_trace_is_a_crash_and_the_run_goes_on() {
    let explored = search(PODS, &small_webhook("exits"), &cases(1, 12));
    let [finding] = &explored.outcome.findings[..] else { panic!("{:#?}", explored.outcome) };
    assert_eq!(finding.summary, "the process exited with status 7");
    assert!(finding.steps[0].starts_with("DELETE"), "{finding}");
    assert_eq!(explored.outcome.total.cases, 1 + 12);
}

#[test]
fn a_crash_after_its_response_is_traced_to_its_case() {
    let finding = first_finding(PODS, &small_webhook("crashes-late"), "no-crash", "no such user");
    assert!(finding.steps.iter().any(|step| step.contains("by a service account")), "{finding}");
}

#[test]
fn a_hang_is_confirmed_by_a_second_try() {
    let yaml = PODS.replace("sideEffects: None\n", "sideEffects: None\n    timeoutSeconds: 1\n");
    let mut budget = cases(1, 3);
    budget.shrink_runs_max = 0;
    let outcome = search(&yaml, &small_webhook("hangs-on-delete"), &budget).outcome;
    let [finding] = &outcome.findings[..] else { panic!("{outcome:#?}") };
    assert_eq!(
        (&*finding.check, &*finding.summary),
        ("no-hang", "/validate: no response within 1s")
    );
}

#[test]
fn a_batch_must_keep_its_order() {
    find_and_replay(("reverses-batches", WIDGETS, "valid-reply", "example.com/v", "metadata.name"));
}

#[test]
fn a_stash_that_undoes_an_edit_is_found() {
    let finding =
        find_and_replay(("restores-a-stash", WIDGETS, "round-trip", "example.com/v1", "v2 to v1"));
    assert!(finding.steps[0].contains("edited there"), "{finding}");
}

#[test]
fn an_upstream_response_that_lacks_a_field_is_found() {
    let with_registry = |flaw| {
        let mut setup = small_webhook(flaw);
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/registry.json");
        setup.upstreams.push(("registry".into(), file.into()));
        setup
    };
    let finding = first_finding(PODS, &with_registry("trusts-upstream"), "no-crash", "no image");
    assert!(finding.steps[0].starts_with("upstream registry answers"), "{finding}");
    let sound = search(PODS, &with_registry("none"), &cases(1, 120));
    assert_holds(&sound);
    assert!(sound.outcome.tags["upstream response changed"].cases > 5);
}

#[test]
fn a_bug_that_a_catch_all_turns_into_a_denial_is_found() {
    find(("swallows", PODS, "no-internal-error", "DELETE Pod web", "Cannot read properties"));
}

#[test]
fn a_runtime_error_in_a_warning_is_advice() {
    let row =
        ("warns-of-a-bug", PODS, "no-internal-error", "UPDATE Pod web", "as a warning: TypeError");
    assert!(find_and_replay(row).advice);
}
