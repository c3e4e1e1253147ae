//! Cold starts. The example fails in every third, as a race would in some.

use crate::support::*;
use crashloop_core::{Finding, Reproduction, Search};
use crashloop_webhook::Setup;
use std::time::Duration;

fn starts(flaw: &str, count: u32) -> Setup {
    let mut setup = small_webhook(flaw);
    setup.starts = Some(count);
    setup
}

fn findings(setup: &Setup) -> Vec<Finding> {
    search(PODS, setup, &cases(1, 12)).outcome.findings
}

#[test]
fn a_crash_in_some_starts_comes_with_its_rate() {
    let setup = starts("dies-at-start", 6);
    let Explored { outcome, notes } = search(PODS, &setup, &cases(1, 12));
    let [finding] = &outcome.findings[..] else { panic!("{outcome:#?}") };
    assert_eq!(finding.steps, ["a cold start"]);
    assert!(
        notes.iter().any(|it| it.starts_with("no-crash fails in 2 of 6 cold starts")),
        "{notes:#?}"
    );
    assert_eq!(outcome.total.cases, 6 + 12);
    assert_eq!(finding.reproduction, Reproduction::Rate { reproduced: 2, tries: 6 });
    assert_replays(finding, &setup, &small_webhook("none"));
}

#[test]
fn a_path_that_some_starts_break_is_blamed_on_the_start_and_on_no_request() {
    let found = findings(&starts("breaks-a-path", 2));
    let checks: Vec<&str> = found.iter().map(|it| &*it.check).collect();
    assert_eq!(checks, ["no-crash", "paths-come-up"], "{found:#?}");
    assert!(found.iter().all(|it| it.steps == ["a cold start"]));
    assert!(found[1].summary.starts_with("/validate still failed"), "{}", found[1]);
}

#[test]
fn a_path_that_is_never_served_is_one_finding() {
    let mut setup = starts("lacks-a-path", 1);
    setup.settle = Some(Duration::from_millis(500));
    let [finding] = &findings(&setup)[..] else { panic!("not one finding") };
    assert!(
        finding.summary.starts_with("/validate") && finding.summary.contains("HTTP 404"),
        "{finding}"
    );
}

#[test]
fn a_path_of_another_service_is_left_out_with_a_note() {
    let yaml = PODS.replace(
        "webhooks, namespace: system, path: /validate",
        "guard, namespace: a, path: /guard",
    );
    let mut setup = starts("none", 1);
    setup.settle = Some(Duration::from_millis(500));
    let explored = search(&yaml, &setup, &cases(1, 12));
    assert_holds(&explored);
    assert!(explored.notes.contains(&"not tested: /guard, which guard.a.svc serves".to_owned()));
}

#[test]
fn a_probe_that_lies_is_a_finding_only_when_it_is_named() {
    let named = |flaw| {
        let mut setup = starts(flaw, 2);
        setup.launch.ready = Some("/readyz".into());
        setup
    };
    let [finding] = &findings(&named("ready-early"))[..] else { panic!("not one finding") };
    assert_eq!(finding.check, "honest-readiness");
    assert_holds(&search(PODS, &named("starts-slowly"), &cases(1, 12)));

    let unnamed = search(PODS, &starts("ready-early", 2), &cases(1, 12));
    assert_holds(&unnamed);
    assert!(unnamed.notes.iter().any(|it| it.contains("with --ready /readyz that is a finding")));
}

#[test]
fn a_crash_in_a_start_that_is_no_case_is_reported_with_its_rate_over_all_starts() {
    let marker = "\"$TMPDIR/started\"";
    let script = format!("test -e {marker} && exec \"$0\"; touch {marker}; exit 7");
    let [finding] = &findings(&command(&["sh", "-c", &script, &program()]))[..] else {
        panic!("not one finding")
    };
    assert_eq!(finding.steps, ["a cold start"]);
    // Two in calibration, a cold start, and one after SIGTERM.
    let tries = if cfg!(target_os = "linux") { 4 } else { 3 };
    assert_eq!(finding.reproduction, Reproduction::Rate { reproduced: 1, tries });
}

#[test]
fn a_path_that_only_the_start_of_calibration_breaks_is_blamed_on_that_start() {
    // With two starts on record, the example takes its first for the third.
    let record = "\"$TMPDIR/starts\"";
    let script =
        format!("test -e {record} && exec \"$0\"; printf xx > {record}; exec \"$0\" breaks-a-path");
    let mut setup = command(&["sh", "-c", &script, &program()]);
    // Waiting for the path then takes longer than all restarts may.
    setup.settle = Some(Duration::from_secs(5));
    let [finding] = &findings(&setup)[..] else { panic!("not one finding") };
    assert!(finding.summary.contains("the hook has no logger"), "{finding}");
    assert_eq!(finding.steps, ["a cold start"]);
}

fn in_100_ms(setup: &Setup) -> Explored {
    let mut budget = Search::new(1);
    budget.time_max = Some(Duration::from_millis(100));
    search(PODS, setup, &budget)
}

#[test]
fn a_start_that_is_slower_than_the_time_leaves_that_time_to_the_requests() {
    let Explored { outcome, notes } = in_100_ms(&starts("listens-late", 5));
    assert_eq!(tried(&outcome, "cold starts"), 1);
    assert!(tried(&outcome, "plain requests") > 0, "{outcome:#?}");
    assert!(notes.contains(&"--time left room for only 1 cold start".to_owned()), "{notes:#?}");
}

#[test]
fn extra_starts_come_on_top_of_the_time() {
    let mut setup = starts("listens-late", 2);
    setup.starts_are_extra = true;
    let outcome = in_100_ms(&setup).outcome;
    assert_eq!(tried(&outcome, "cold starts"), 2);
    assert!(tried(&outcome, "plain requests") > 0, "{outcome:#?}");
}
