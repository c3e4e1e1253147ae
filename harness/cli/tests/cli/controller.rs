//! `crashloop controller`. The tests of `harness/targets/controller` cover its checks.

use crate::docs::commands;
use crate::support::{Project, Ran, root, small_controller};

const EXAMPLE: &str = "scenarios/missing-status/upstream";

fn example() -> Project {
    let project = Project::new();
    for file in ["manifests.yaml", "hook.yaml"] {
        project.copy(&format!("{EXAMPLE}/{file}"), file);
    }
    project
}

#[test]
fn bad_input_is_refused_before_anything_starts() {
    let (project, inputs) = (example(), "controller -f manifests.yaml --upstream hook=hook.yaml");
    project.line("controller -- true").refuses("there is no sample");
    project.line(inputs).refuses("no command to run");
    project.line(&format!("{inputs} -- ./absent")).refuses("cannot start ./absent");
}

#[test]
fn a_missing_control_plane_is_an_error_that_says_how_to_get_one() {
    let project = example();
    let line = "controller -f manifests.yaml --upstream hook=hook.yaml --cluster real -- /bin/sh";
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    command.env("PATH", project.path("")).env_remove("KUBEBUILDER_ASSETS");
    Ran::of(&mut command).refuses("KUBEBUILDER_ASSETS");
}

#[test]
#[ignore = "needs Go and a control plane"]
fn the_manual_s_example_finds_the_crash_and_a_real_server_confirms_it() {
    let project = example();
    project.build_go(EXAMPLE, "composite", &[]);
    let page = std::fs::read_to_string(root().join("docs/commands/controller.md")).unwrap();
    let mut examples = commands(&page);
    examples.retain(|(words, _)| words.iter().any(|word| word == "./composite"));
    assert_eq!(examples.len(), 2);
    for (words, code) in examples {
        project.crashloop(&words).exits(code).says("assignment to entry in nil map");
    }
}

const KUBEBUILDER: &str = "harness/targets/webhook/tests/kubebuilder";
const SECOND_VERSION: &str =
    "{apiVersion: storage.example.com/v2, kind: Backup, metadata: {name: b}, spec: {volume: a}}";

fn with_two_versions() -> Project {
    let project = Project::new();
    project.copy(&format!("{KUBEBUILDER}/config/crd/backups.yaml"), "crd.yaml");
    project.write("v2.yaml", SECOND_VERSION);
    project
}

#[test]
fn a_controller_with_no_conversion_webhook_gets_only_the_api_version_changed() {
    let project = with_two_versions();
    project.copy("harness/targets/controller/examples/small-controller/sample.yaml", "map.yaml");
    let line = "controller -f crd.yaml -f v2.yaml -f map.yaml --cases 1 --settle 1s";
    let ran = project.line(&format!("{line} -- {} none", small_controller().display()));
    assert!(!ran.says("while the program has no webhook server").stdout.contains("was refused"));
}

#[test]
fn a_kind_with_no_sample_beside_other_samples_is_named() {
    let project = with_two_versions();
    project.copy("harness/targets/controller/examples/small-controller/sample.yaml", "map.yaml");
    project
        .line("controller -f crd.yaml -f map.yaml -- ./absent")
        .says("they have no sample: Backup");
}

#[test]
#[ignore = "needs Go"]
fn a_conversion_webhook_that_the_crd_does_not_name_is_found_at_convert() {
    let project = with_two_versions();
    project.build_go(&format!("{KUBEBUILDER}/cmd"), "manager", &[]);
    let line = "controller -f crd.yaml -f v2.yaml --check no-crash --cases 4 -- ./manager";
    project.line(line).says("the program converts it at /convert");
}
