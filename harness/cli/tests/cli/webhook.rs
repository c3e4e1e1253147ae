//! `crashloop webhook`, on programs built on the real controller-runtime.

use crate::docs::commands;
use crate::support::{Project, is_full, root, small_webhook};
use serde_json::Value;

const KUBEBUILDER: &str = "harness/targets/webhook/tests/kubebuilder";
const CONFIG: &str = "-f config/webhook -f config/crd -f config/samples";

pub fn with_manifests(file: &str) -> Project {
    let project = Project::new();
    project.copy(file, "manifests.yaml");
    project
}

pub fn findings(project: &Project) -> Vec<Value> {
    project.findings("reports/latest").iter().map(|file| project.json(file)).collect()
}

pub fn says(finding: &Value, words: &str) -> bool {
    finding["summary"].as_str().unwrap().contains(words)
}

#[test]
fn bad_input_is_refused_before_anything_starts() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    project.line("webhook -f manifests.yaml").refuses("no command to run");
    project.line("webhook -f manifests.yaml -- ./absent").refuses("cannot start ./absent");
    project.line("webhook -f manifests.yaml --check tidy -- true").refuses("unknown check");
}

#[test]
fn a_program_that_registers_no_webhook_needs_manifests() {
    Project::new().line("webhook -- true").refuses("no webhook to test");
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

    let flags = "--jobs 2 --sandbox off --cases 200 --cluster real -- ./bin/manager --enable-http2";
    let ran = project.line(&format!("webhook {CONFIG} {flags}")).exits(0).says("running one job");
    assert!(!ran.stdout.contains("does not offer HTTP/2"));
    for seed in 0..if is_full() { 20 } else { 0 } {
        project
            .line(&format!("webhook {CONFIG} --seed {seed} --cases 2000 -- ./bin/manager"))
            .exits(0);
    }
}
