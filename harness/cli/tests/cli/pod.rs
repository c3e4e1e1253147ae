//! `--sandbox` and `--clock`, in each command.

use crate::support::{Project, Ran, root};
use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

const MANAGER: &str = "harness/targets/controller/tests/operators/manager";
const CONTROLLER: &str = "controller -f crd.yaml -f webhook.yaml -f sample.yaml --seed 1";
const NOBODY: u32 = 65534;

const COMPOSITE: &str = "\
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata: {name: boards}
spec:
  generateSelector: true
  parentResource: {apiVersion: boards.example/v1, resource: boards}
  childResources: [{apiVersion: v1, resource: configmaps}]
  hooks: {sync: {webhook: {url: 'http://boards.hooks/sync'}}}
";

fn boards() -> Project {
    let project = Project::new();
    for file in ["crd.yaml", "webhook.yaml", "sample.yaml", "install.yaml"] {
        project.copy(&format!("{MANAGER}/{file}"), file);
    }
    project
}

fn manager() -> Project {
    let project = boards();
    project.build_go(MANAGER, "manager", &[]);
    project
}

/// A program that takes 20 s to start, and seconds over each response or reconnect.
fn waiter() -> Project {
    let project = boards();
    project.build_go("harness/program/tests/waiter", "waiter", &[]);
    project.write("composite.yaml", COMPOSITE);
    project.write("message.yaml", "topic: jobs/1\npayload: {pages: 2}\n");
    project
}

fn notes(project: &Project) -> String {
    project.json("reports/latest/report.json")["notes"].to_string()
}

/// On the real clock, none of these runs could end within its deadline.
#[test]
#[ignore = "needs Go and Linux namespaces"]
fn each_command_skips_the_waits_of_a_go_program_and_still_finds_its_hang() {
    let project = waiter();
    for (command, program, check) in [
        ("webhook -f crd.yaml -f webhook.yaml -f sample.yaml --starts 5", "webhook", "no-hang"),
        ("hook -f crd.yaml -f composite.yaml -f sample.yaml", "hook", "timely-reply"),
        ("mqtt -f message.yaml", "agent", "recovers"),
    ] {
        let line = format!(
            "{command} --seed 1 --cases 100 --deadline 2m --clock virtual --sandbox on -- ./waiter {program}"
        );
        // A webhook's cold starts come on top.
        let cases = if program == "webhook" { "105 cases in" } else { "100 cases" };
        project.line(&line).exits(0).says(cases);
        project.line(&format!("{line} -hangs")).exits(1).says(&format!("VIOLATED {check}"));
    }
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_program_that_needs_a_database_on_loopback_runs_outside_its_sandbox() {
    let (project, database) = (waiter(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = database.local_addr().unwrap();
    let hook = "hook -f crd.yaml -f composite.yaml -f sample.yaml --cases 3 -- ./waiter hook";
    project.line(&format!("{hook} -database {address}")).exits(0);
    assert!(
        notes(&project).contains("running without a sandbox: ConfigMap connected differs"),
        "{}",
        notes(&project)
    );
    project.line(hook).exits(0);
    assert!(!notes(&project).contains("sandbox"), "{}", notes(&project));
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn an_ordinary_user_gets_the_sandbox_the_clock_and_in_cluster_configuration() {
    let project = manager();
    fs::copy(env!("CARGO_BIN_EXE_crashloop"), project.path("crashloop")).unwrap();
    fs::set_permissions(project.path(""), Permissions::from_mode(0o777)).unwrap();
    let line = format!(
        "exec ./crashloop {CONTROLLER} --cases 24 --jobs 2 --horizon 3h --sandbox on --clock virtual -- \
         env -u KUBECONFIG ./manager -flaw second-requeue -period 1h"
    );
    let mut command = Command::new("sh");
    command.args(["-c", &line]).current_dir(project.path("")).env_remove("TMPDIR");
    if project.path("").metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    Ran::of(&mut command).exits(1).says("the history of lobby is full").says("given wait for 3h");
}

#[test]
#[ignore = "needs Go, Python and Linux namespaces"]
fn a_refused_aid_is_done_without_unless_the_user_insists() {
    let project = waiter();
    let refusing = |call: &str, flags: &str| {
        let mut command = Command::new("python3");
        command.arg(root().join("harness/cli/tests/refuse.py")).arg(call);
        command.arg(env!("CARGO_BIN_EXE_crashloop")).current_dir(project.path(""));
        let line = format!("mqtt -f message.yaml --cases 1 {flags} -- ./waiter agent");
        Ran::of(command.args(line.split_whitespace()))
    };
    for (call, insisting, without, advice) in [
        (
            "unshare",
            "--sandbox on",
            "running without a sandbox",
            "apparmor_restrict_unprivileged_userns=0",
        ),
        ("pwrite", "--clock virtual", "running on the real clock", "proc_mem.force_override"),
    ] {
        refusing(call, "").exits(0);
        let notes = notes(&project);
        assert!(notes.contains(without) && notes.contains(advice), "{notes}");
        assert_eq!(notes.matches("running ").count(), 1, "{notes}");
        refusing(call, insisting).refuses(advice);
    }
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_manager_runs_as_its_deployment_says_and_is_held_to_its_roles() {
    let project = manager();
    project.write(
        "start.sh",
        r#"test "$(cat /etc/boards/greeting) $POD_NAMESPACE $*" = "hello default -pause=4m" && exec ./manager "$@""#,
    );
    let line = format!(
        "{CONTROLLER} -f install.yaml --deployment boards --cases 12 --jobs 1 --horizon 0s -- sh start.sh {{args}}"
    );
    project.line(&line).exits(0);
    assert!(notes(&project).contains("secrets (list)"), "{}", notes(&project));

    let whole = project.read("install.yaml");
    project.write("install.yaml", whole.replace("[get, create, update]}", "[get, update]}"));
    let marker = "+kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create";
    let found = project.line(&line).exits(1).says("VIOLATED rbac-allows").says(marker);
    assert_eq!(project.findings("reports/latest").len(), 1);
    project.shell(found.replay_line()).exits(1);
    project.write("install.yaml", whole);
    project.shell(found.replay_line()).exits(0);
}
