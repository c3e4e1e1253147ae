//! A Go program's hang comes with its place.

use crate::support::*;
use crashloop_core::baseline::known_among;
use crashloop_core::{Finding, Replay};
use crashloop_webhook::Setup;

fn hangs(setup: &Setup) -> Vec<Finding> {
    let yaml = PODS.replace("sideEffects: None\n", "sideEffects: None\n    timeoutSeconds: 1\n");
    let mut budget = cases(1, 3);
    budget.shrink_runs_max = 0;
    search(&yaml, setup, &budget).outcome.findings
}

#[test]
#[ignore = "needs Go"]
fn a_loop_is_shown_by_its_stack_and_the_dump_is_no_crash() {
    let [finding] = &hangs(&gate("spins"))[..] else { panic!("not one finding") };
    assert_eq!((&*finding.check, &*finding.signature), ("no-hang", "/validate"));
    assert!(finding.summary.contains("main.countForever (main.go:"), "{finding}");
    assert!(finding.detail.as_ref().unwrap().contains("main.allow"), "{finding}");
}

#[test]
#[ignore = "needs Go"]
fn a_loop_is_shown_though_another_thread_is_busy_and_go_cannot_interrupt_the_loop() {
    let mut setup = gate("spins-beside-reads");
    // On a loaded machine, Go's interruption comes too late for the dump.
    setup.launch.env.push(("GODEBUG".into(), "asyncpreemptoff=1".into()));
    let [finding] = &hangs(&setup)[..] else { panic!("not one finding") };
    assert!(finding.summary.contains("main.countForever (main.go:"), "{finding}");
}

#[test]
#[ignore = "needs Go"]
fn two_places_are_two_findings_and_a_baseline_without_places_covers_one() {
    let findings = hangs(&gate("blocks"));
    let signatures: Vec<_> = findings.iter().map(|it| &it.signature).collect();
    assert_eq!(
        signatures,
        ["awaitQuota", "lockTwice"]
            .map(|it| format!("/validate is blocked in main.{it}"))
            .each_ref()
    );
    assert_replays(&findings[1], &gate("blocks"), &gate("none"));

    let mut old = findings[1].clone();
    (old.signature, old.detail) = ("/validate".into(), None);
    old.summary = "/validate: no response within 1s".into();
    assert!(matches!(replay(&old, &gate("blocks")), Replay::Fails { is_different: false, .. }));
    assert_eq!(known_among(&[&findings[1], &findings[0]], &[old]), [true, false]);
}
