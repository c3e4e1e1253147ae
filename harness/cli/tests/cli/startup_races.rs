//! `crashloop webhook`, on the start-up races of the real controller-runtime.
//!
//! Two threads collide only while each has a core, so `.ci/run` runs these tests one at a time,
//! with nothing beside them.

use crate::support::{Project, is_full};
use crate::webhook::{findings, says, with_manifests};
use serde_json::Value;
use std::time::Instant;

/// The program of an incident, built as `./server`.
fn incident(name: &str, flags: &[&str]) -> Project {
    let folder = format!("scenarios/{name}/upstream");
    let project = with_manifests(&format!("{folder}/manifests.yaml"));
    project.build_go(&folder, "server", flags);
    project
}

fn cold_starts(starts: u32) -> String {
    format!("webhook -f manifests.yaml --starts {starts} --cases 50 -- ./server -port {{port}}")
}

/// The finding that says `words`, which one run of so many cold starts must have.
fn found_in_cold_starts(project: &Project, starts: u32, words: &str) -> Value {
    project.line(&cold_starts(starts)).exits(1);
    let found = findings(project);
    let finding = found.iter().find(|it| says(it, words)).unwrap_or_else(|| panic!("{found:#?}"));
    assert_eq!(finding["steps"][0], "a cold start", "{finding:#}");
    finding.clone()
}

/// The races show in about 1 start of 4 and 1 of 30. Even at half those rates, these counts miss
/// once in 10,000 runs.
#[test]
#[ignore = "needs Go"]
fn both_incidents_are_found_in_the_buggy_version() {
    let incidents =
        [("webhook-startup", 70, "nil pointer"), ("concurrent-register", 550, "concurrent map")];
    for (name, starts, words) in incidents {
        let project = incident(name, &[]);
        let began = Instant::now();
        found_in_cold_starts(&project, starts, words);
        println!("{name}: {starts} cold starts in {:.1?}", began.elapsed());
        for finding in findings(&project) {
            println!("  {}, {}", finding["summary"], finding["reproduction"]);
        }
    }
}

fn fixed_starts() -> String {
    cold_starts(if is_full() { 500 } else { 25 })
}

#[test]
#[ignore = "needs Go"]
fn the_fixed_version_of_concurrent_register_holds() {
    incident("concurrent-register", &["-modfile", "fixed.mod"]).line(&fixed_starts()).exits(0);
}

/// This release of controller-runtime still has two rare races: it can start its server twice, and
/// it can take a request before it has injected the logger. Neither leaves a path broken.
#[test]
#[ignore = "needs Go"]
fn the_fixed_version_of_webhook_startup_has_only_its_two_known_races() {
    let project = incident("webhook-startup", &["-modfile", "fixed.mod"]);
    let ran = project.line(&fixed_starts());
    let found = findings(&project);
    for finding in &found {
        println!("{}, {}", finding["summary"], finding["reproduction"]);
        let is_known = says(finding, "address already in use") || says(finding, "nil pointer");
        assert!(finding["check"] == "no-crash" && is_known, "{finding:#}");
        assert_eq!(finding["steps"][0], "a cold start", "{finding:#}");
    }
    ran.exits(if found.is_empty() { 0 } else { 1 });
}

#[test]
#[ignore = "needs Go and a C compiler"]
fn the_report_of_a_race_build_is_a_finding() {
    let project = incident("concurrent-register", &["-race"]);
    let finding = found_in_cold_starts(&project, 8, "data race");
    assert!(finding["detail"].as_str().unwrap().contains("WARNING: DATA RACE"), "{finding:#}");
}
