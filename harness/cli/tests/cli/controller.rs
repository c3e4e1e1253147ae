//! `crashloop controller`. The tests of `harness/targets/controller` cover its checks.

use crate::docs::commands;
use crate::support::{Project, Ran, root};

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
