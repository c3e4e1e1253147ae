//! Crashes behind strings that only the program's code names.

use crate::support::{Explored, assert_holds, assert_replays, cases, command, search};
use crashloop_core::{Finding, Search};
use crashloop_webhook::Setup;
use std::process::Command;
use std::time::Duration;

const TUNNEL: &str = include_str!("../tunnel/tunnel.yaml");
const NESTED: [&str; 3] = [
    include_str!("../nested/crd.yaml"),
    include_str!("../nested/webhooks.yaml"),
    include_str!("../nested/sample.yaml"),
];

/// The time is only a bound: the search ends at its first finding.
fn first_crash(yaml: &str, setup: &Setup) -> Finding {
    let mut budget = Search::new(1);
    (budget.time_max, budget.findings_max) = (Some(Duration::from_secs(600)), 1);
    budget.coverage = setup.launch.coverage.clone();
    let Explored { mut outcome, notes } = search(yaml, setup, &budget);
    let finding = outcome.findings.pop().unwrap_or_else(|| panic!("{outcome:#?} {notes:#?}"));
    assert_eq!(finding.check, "no-crash", "{finding}");
    finding
}

#[test]
#[ignore = "needs Go"]
fn counters_lead_past_three_nested_conditions_that_an_unguided_search_does_not_pass() {
    let binary = format!("{}/go-nested-webhook", env!("CARGO_TARGET_TMPDIR"));
    let mut build = Command::new("go");
    build.args(["build", "-cover", "-o", &binary]);
    build.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nested"));
    assert!(build.status().expect("go is installed").success());
    let nested = |flaw| command(&[&binary, flaw, "-port={port}", "-cert-dir={cert_dir}"]);
    let yaml = NESTED.join("---\n");

    let finding = first_crash(&yaml, &nested("-flaw=nested"));
    assert!(finding.summary.contains("forecast.go"), "{finding}");
    assert_replays(&finding, &nested("-flaw=nested"), &nested("-flaw=none"));

    let mut unguided = cases(1, 2000);
    unguided.is_guided = false;
    assert_holds(&search(&yaml, &nested("-flaw=nested"), &unguided));
}

#[test]
#[ignore = "needs Python"]
fn an_annotation_that_only_a_script_names_is_tried_with_odd_values() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tunnel/tunnel.py");
    let tunnel = |bug| command(&["python3", script, bug]);
    let finding = first_crash(TUNNEL, &tunnel("route-without-port"));
    assert!(finding.steps[0].contains("tunnel.example.com/routes"), "{finding}");
    assert_replays(&finding, &tunnel("route-without-port"), &tunnel("none"));
    assert_holds(&search(TUNNEL, &tunnel("none"), &cases(1, 600)));
}
