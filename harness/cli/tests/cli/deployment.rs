//! `--deployment`. The tests of `harness/deployment` cover what the program gets.

use crate::support::{Project, small_webhook};
use crate::webhook::{findings, with_manifests};

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: guard, namespace: system}
spec:
  selector: {matchLabels: {app: guard}}
  template:
    metadata: {labels: {app: guard}}
    spec:
      containers:
        - {name: app, image: app, envFrom: [{configMapRef: {name: settings}}]}
";
const SETTINGS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}}";

fn project() -> Project {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    project.write("guard.yaml", DEPLOYMENT);
    project.write("settings.yaml", SETTINGS);
    std::os::unix::fs::symlink(small_webhook(), project.path("webhook")).unwrap();
    project
}

#[test]
fn each_command_refuses_a_deployment_that_could_not_start() {
    let project = project();
    for command in ["controller", "webhook", "hook"] {
        (project.line(&format!("{command} -f guard.yaml --deployment gard -- true")))
            .refuses("they have Deployment system/guard (guard.yaml:2)");
    }
    project.write("crashloop.toml", "deployment = 'guard'\n");
    (project.line("controller -f guard.yaml -- true"))
        .refuses("guard.yaml:2: Deployment guard: envFrom: ConfigMap system/settings is not in");
}

#[test]
fn a_replay_reads_the_deployment_from_the_files_and_never_from_the_finding() {
    let project = project();
    let inputs = "-f manifests.yaml -f guard.yaml -f settings.yaml --deployment guard";
    let ran =
        project.line(&format!("webhook {inputs} --seed 1 --cases 40 -- ./webhook delete-panics"));
    let ran = ran.exits(1).says("running as the container app of Deployment system/guard");
    let installed = findings(&project)[0]["context"]["install"].to_string();
    assert!(installed.contains("\"guard-5c7d9f8b64-x2k4q\""), "{installed}");

    assert!(ran.replay_line().contains("--deployment guard --file"), "{}", ran.replay_line());
    project.shell(ran.replay_line()).exits(1).says("1 still failing");
    let finding = &project.findings("reports/latest")[0];
    let twice = format!("replay {finding} {finding} --deployment guard");
    project
        .line(&format!("{twice} -- ./webhook delete-panics"))
        .refuses("the manifests hold no Deployment");
    let piped = "(cat guard.yaml; echo ---; cat settings.yaml)";
    (project.shell(&format!("{piped} | \"$0\" {twice} -f - -- ./webhook delete-panics")).exits(1))
        .says("2 still failing");
}
