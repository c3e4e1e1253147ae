//! `--min-coverage`, `--guidance` and `--corpus` as flags, and coverage in the output.

use crate::support::{Project, Ran};
use std::process::Command;

const HOOK: &str = "hook -f manifests.yaml --check no-crash --seed 1 --cases 4";
/// Four of its five statements run.
const GO_HOOK: &str = r#"package main

import (
	"net/http"
	"os"
)

func main() {
	reply := []byte(`{"status": {}, "children": []}`)
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { w.Write(reply) })
	http.ListenAndServe("127.0.0.1:"+os.Getenv("CRASHLOOP_PORT"), nil)
}

func forgotten() { os.Exit(1) }
"#;

fn project() -> Project {
    let project = Project::new();
    project
        .copy("harness/targets/metacontroller/examples/website/manifests.yaml", "manifests.yaml");
    project
}

#[test]
fn bad_values_and_commands_without_a_program_are_refused() {
    let project = project();
    for value in ["101", "NaN", "most"] {
        project.line(&format!("hook --min-coverage {value} -- true")).refuses("from 0 to 100");
    }
    project.line("hook --corpus kept --guidance off -- true").refuses("--guidance off");
    for line in ["run --min-coverage 5", "soak --corpus kept", "replay none --guidance off"] {
        project.line(line).refuses("unexpected argument");
    }
}

#[test]
fn commands_without_a_program_ignore_the_keys() {
    let project = project();
    project.write("crashloop.toml", "corpus = 'kept'\nguidance = 'on'\nmin-coverage = 72.5\n");
    project.write("none/.keep", "");
    assert_eq!(project.line("replay none").exits(3).stderr, "");
    project.line("run concurrent-register --variant fixed --out first").exits(0);
    project.line("report first").exits(0);
}

#[test]
fn a_minimum_cannot_be_met_without_counters() {
    let project = project();
    let hook = std::path::Path::new(env!("CARGO_BIN_EXE_crashloop"));
    let hook = hook.with_file_name("examples/small-hook");
    std::os::unix::fs::symlink(hook, project.path("hook")).unwrap();
    let ran = project.line(&format!("{HOOK} --min-coverage 1 -- ./hook")).exits(3);
    ran.says("Inconclusive: --min-coverage 1 cannot be met").says("go build -cover");
    assert!(project.json("reports/latest/report.json")["notes"].to_string().contains("-cover"));
    assert!(!project.path("reports/latest/coverage.out").exists());
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_s_statements_are_reported_and_judged() {
    let project = project();
    project.write("go.mod", "module example.com/hook\n\ngo 1.22\n");
    project.write("main.go", GO_HOOK);
    let go = |line: &str| {
        Ran::of(Command::new("go").args(line.split(' ')).current_dir(project.path(""))).exits(0)
    };
    go("build -cover -o hook");
    (project.line(&format!("{HOOK} --min-coverage 80 --markdown summary.md -- ./hook")).exits(0))
        .says("80.0% (4 of 5) of the statements")
        .says("example.com/hook");
    go("tool cover -func reports/latest/coverage.out").says("80.0%");
    assert!(project.read("reports/latest/report.html").contains("forgotten"));
    assert!(project.read("summary.md").contains("| example.com/hook | 80.0% (4 of 5) |"));
    assert_eq!(project.json("reports/latest/report.json")["coverage"]["total"]["reached"], 4);

    let merge = project.line("report reports/latest --min-coverage 81 --out merged").exits(3);
    merge.says("--min-coverage asks for 81%");
    assert!(project.read("merged/junit.xml").contains("--min-coverage asks for 81%"));
    assert_eq!(project.read("merged/coverage.out"), project.read("reports/latest/coverage.out"));
}
