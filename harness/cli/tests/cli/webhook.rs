//! `crashloop webhook`, on programs built on the real controller-runtime.

use crate::docs::commands;
use crate::support::{Project, is_full, root, small_webhook};
use serde_json::Value;

const KUBEBUILDER: &str = "harness/targets/webhook/tests/kubebuilder";
const CONFIG: &str = "-f config/webhook -f config/crd -f config/samples";

fn with_manifests(file: &str) -> Project {
    let project = Project::new();
    project.copy(file, "manifests.yaml");
    project
}

/// The program of an incident, built as `./server`.
fn incident(name: &str, flags: &[&str]) -> Project {
    let folder = format!("scenarios/{name}/upstream");
    let project = with_manifests(&format!("{folder}/manifests.yaml"));
    project.build_go(&folder, "server", flags);
    project
}

fn findings(project: &Project) -> Vec<Value> {
    project.findings("reports/latest").iter().map(|file| project.json(file)).collect()
}

fn says(finding: &Value, words: &str) -> bool {
    finding["summary"].as_str().unwrap().contains(words)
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

#[test]
fn bad_input_is_refused_before_anything_starts() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    project.line("webhook -- true").refuses("no webhook to test");
    project.line("webhook -f manifests.yaml").refuses("no command to run");
    project.line("webhook -f manifests.yaml -- ./absent").refuses("cannot start ./absent");
    project.line("webhook -f manifests.yaml --check tidy -- true").refuses("unknown check");
}

#[test]
fn a_program_that_never_listens_is_inconclusive() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    (project.line("webhook -f manifests.yaml --deadline 1s -- sleep 600").exits(3))
        .says("1 sample: Pod web")
        .says("it never listened on port");
}

#[test]
fn a_bug_is_found_and_its_finding_replays() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    std::os::unix::fs::symlink(small_webhook(), project.path("webhook")).unwrap();
    (project.line("webhook -f manifests.yaml --cases 3 --starts 1 -- ./webhook delete-errors"))
        .exits(1)
        .says("/validate denies a valid DELETE")
        .says("1 of 1 cold starts")
        .says("3 of 3 plain requests");
    let [file] = &project.findings("reports/latest")[..] else { panic!("not one finding") };
    project.line(&format!("replay {file} -- ./webhook delete-errors")).exits(1);
    project.line(&format!("replay {file} -- ./webhook none")).exits(0);
}

#[test]
#[ignore = "needs Go and a control plane"]
fn a_kubebuilder_program_needs_no_flags() {
    let project = Project::new();
    project.build_go(KUBEBUILDER, "bin/manager", &["./cmd"]);
    std::os::unix::fs::symlink(root().join(KUBEBUILDER).join("config"), project.path("config"))
        .unwrap();
    let page = std::fs::read_to_string(root().join("docs/commands/webhook.md")).unwrap();
    for (words, code) in commands(&page).iter().take(2) {
        let ran = project.crashloop(words).exits(*code);
        ran.says("/convert is taken for it").says("does not offer HTTP/2");
    }
    let [finding] = &findings(&project)[..] else { panic!("{:#?}", findings(&project)) };
    assert!(says(finding, "nil pointer dereference (backup_webhook.go:"), "{finding:#}");
    assert!(
        finding["steps"][0]
            .as_str()
            .unwrap()
            .contains("CREATE Backup nightly without spec.retention")
    );
    let file = &project.findings("reports/latest")[0];
    project.line(&format!("replay {file} -- ./bin/manager --flawed")).exits(1);
    project.line(&format!("replay {file} -- ./bin/manager")).exits(0);

    let flags = "--jobs 2 --cases 200 --cluster real -- ./bin/manager --enable-http2";
    let ran = project.line(&format!("webhook {CONFIG} {flags}")).exits(0).says("running one job");
    assert!(!ran.stdout.contains("does not offer HTTP/2"));
    for seed in 0..if is_full() { 20 } else { 0 } {
        project
            .line(&format!("webhook {CONFIG} --seed {seed} --cases 2000 -- ./bin/manager"))
            .exits(0);
    }
}

/// The races show in about 1 start of 4 and 1 of 30, so these counts miss once in 10,000 runs.
#[test]
#[ignore = "needs Go"]
fn both_incidents_are_found_in_the_buggy_version() {
    let incidents =
        [("webhook-startup", 32, "nil pointer"), ("concurrent-register", 280, "concurrent map")];
    for (name, starts, words) in incidents {
        let finding = found_in_cold_starts(&incident(name, &[]), starts, words);
        println!("{name}: first in start {}, {}", finding["first_case"], finding["reproduction"]);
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
