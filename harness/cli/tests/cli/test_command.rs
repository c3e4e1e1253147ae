//! `crashloop test`

use crate::support::{Project, Ran, root, small_controller, small_webhook};
use std::time::Duration;

const QUICK: &str = "test --seed 1 --cases 3";

/// A webhook that only its `build` puts in place.
fn webhook_project(flaw: &str, more: &str) -> Project {
    let project = Project::new();
    project.copy("harness/targets/webhook/tests/fixtures/pods.yaml", "pods.yaml");
    let build = format!("build = ['ln', '-sf', {:?}, 'webhook']", small_webhook());
    let rest = format!("file = ['pods.yaml']\ncommand = ['./webhook', '{flaw}']\n{more}");
    project.write("crashloop.toml", format!("{build}\n{rest}"));
    project
}

/// Adds a controller, as a second program with manifests of its own.
fn controller_table(program: &std::path::Path) -> String {
    let sample = root().join("harness/targets/controller/examples/small-controller/sample.yaml");
    format!("[controller]\nfile = [{sample:?}]\ncommand = [{program:?}, 'none']\nsettle = '3s'\n")
}

fn commands_run(project: &Project) -> Vec<String> {
    let tested = project.json("reports/latest/report.json")["tested"].as_array().unwrap().clone();
    tested.iter().map(|part| part["subject"]["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_builds_in_the_file_s_folder_and_runs_only_the_commands_with_something_to_test() {
    let project = webhook_project("", "");
    project.write("deep/.keep", "");
    project
        .shell(&format!("cd deep && $0 {QUICK} --out ../reports/latest"))
        .exits(0)
        .says("building: ln")
        .says("controller is not run");
    assert_eq!(commands_run(&project), ["webhook"]);
}

#[test]
fn a_later_command_s_own_time_under_shard_is_refused_before_the_first_command_runs() {
    let table = controller_table(&small_controller()) + "time = '1m'";
    let ran = webhook_project("", &table).line(&format!("{QUICK} --shard 1/2")).exits(2);
    assert!(ran.stderr.contains("remove `time` from [controller]"), "{}", ran.stderr);
    assert!(!ran.stdout.contains("crashloop webhook"), "{}", ran.stdout);
}

#[test]
fn two_commands_write_one_report_and_each_replay_line_works_also_after_a_merge() {
    let project = webhook_project("delete-errors", &controller_table(&small_controller()));
    let ran = project.line(QUICK).exits(1).says("crashloop controller");
    assert_eq!(commands_run(&project), ["webhook", "controller"]);
    let merged = project.line("report reports/latest --out merged").exits(1);

    let replayed = project.shell(ran.replay_line()).exits(1).says("replay does not build");
    replayed.says("reproduced exactly");
    std::fs::remove_file(project.path("crashloop.toml")).unwrap();
    project.shell(merged.replay_line()).exits(1).says("1 still failing");
}

#[test]
fn a_command_that_cannot_start_loses_no_earlier_result_and_is_no_pass() {
    let project = webhook_project("", &controller_table("/bin/false".as_ref()));
    project.line(QUICK).says("controller did not run").refuses("start the controller");
    assert_eq!(commands_run(&project), ["webhook", "controller"]);
    project.line(&format!("{QUICK} --without controller")).exits(0).says("left out by --without");
    project
        .line(&format!("{QUICK} --check valid-reply"))
        .exits(0)
        .says("leave controller no check");
}

#[test]
fn a_failed_build_shows_its_output_as_text_and_nothing_is_tested() {
    let project = Project::new();
    project
        .write("crashloop.toml", r#"build = ["sh", "-c", "printf 'a\\033[2Jb\\n' >&2; exit 4"]"#);
    project.line("test").says("  a\\u{1b}[2Jb").refuses("the build of crashloop.toml");
    assert!(!project.path("reports/latest/report.json").exists());
}

#[test]
fn a_build_ends_with_all_its_processes_when_the_run_is_terminated() {
    let project = Project::new();
    let script = "sleep 600 & echo $! > id; mv id started; wait";
    project.write("crashloop.toml", format!("build = ['sh', '-c', '{script}']"));
    let mut test = project.command(&["test"]).spawn().unwrap();
    while !project.path("started").exists() {
        assert!(test.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    project.shell(&format!("kill {}", test.id())).exits(0);
    assert_eq!(test.wait().unwrap().code(), Some(2));
    project.shell("kill -0 $(cat started)").exits(1);
}

#[test]
fn only_test_runs_the_build_and_only_the_top_of_the_file_sets_it() {
    let project = webhook_project("", "");
    project.line("webhook").refuses("cannot start ./webhook");
    project.line("test --build true").refuses("unexpected argument");
    project.write("crashloop.toml", "[test]\nbuild = ['true']");
    project.line("test").refuses("crashloop.toml:2: build belongs at the top");
    project.write("crashloop.toml", "\nbuild = 'make'");
    project.line("test").refuses("crashloop.toml:2: build: write it as a list");
}

#[test]
fn nothing_to_test_is_an_error_and_so_is_a_pipe() {
    let project = Project::new();
    project.line("test").refuses("crashloop init");
    project.line("test -f - -- true").refuses("cannot come from a pipe");
}

#[test]
fn an_agent_is_known_by_its_broker_or_its_messages() {
    let project = Project::new();
    project.write("messages.yaml", "{topic: a, payload: b}");
    for line in ["test -- ./absent {broker}", "test -f messages.yaml -- ./absent"] {
        let ran: Ran = project.line(line).says("crashloop mqtt").refuses("cannot start ./absent");
        assert!(!ran.stdout.contains("crashloop controller"), "{}", ran.stdout);
    }
}

#[test]
fn a_replay_line_gives_the_program_the_variable_that_the_search_gave_it() {
    let project = webhook_project("", "");
    let top = "file = ['pods.yaml']\ncommand = ['sh', '-c', 'exec $0 $MODE', PROGRAM]\nenv = {MODE = 'none'}"
        .replace("PROGRAM", &format!("{:?}", small_webhook()));
    for table in ["test", "webhook"] {
        project
            .write("crashloop.toml", format!("{top}\n[{table}]\nenv = {{MODE = 'delete-errors'}}"));
        let ran = project.line(QUICK).exits(1);
        project.shell(ran.replay_line()).exits(1);
    }
    project.write("crashloop.toml", top);
    let ran =
        project.line(&format!("{QUICK} --env MODE=delete-errors")).exits(1).says("export these");
    project.shell(ran.replay_line()).refuses("MODE");
    project.shell(&format!("MODE=delete-errors {}", ran.replay_line())).exits(1);
}

#[test]
fn a_program_that_cannot_start_does_not_keep_another_from_being_tested() {
    let tables = format!("{}[webhook]\ncommand = ['false']", controller_table(&small_controller()));
    let project = webhook_project("", &tables);
    project.line(QUICK).says("webhook did not run").says("no-crash").exits(2);
}

#[test]
fn neither_the_build_nor_the_report_of_a_pass_shows_a_credential() {
    let project = webhook_project("", "");
    let rest = format!(
        "file = ['pods.yaml']\ncommand = [{:?}, 'none', '--key=k-4711-k']",
        small_webhook()
    );
    let table = "[webhook]\nenv = {HOOK_TOKEN = 'hunter2-hunter2'}";
    project.write(
        "crashloop.toml",
        format!("build = ['grep', 'TOKEN =', 'crashloop.toml']\n{rest}\n{table}"),
    );
    project.line(QUICK).exits(0).says("HOOK_TOKEN = '<masked>'");
    assert!(!project.read("reports/latest/report.json").contains("k-4711-k"));
}
