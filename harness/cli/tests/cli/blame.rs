//! The flags for blame, advice and the log, and baselines of an earlier release.

use crate::support::{Project, Ran, small_webhook};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/baselines/exit.json");

fn project() -> Project {
    let project = Project::new();
    project.copy("harness/targets/controller/examples/small-controller/sample.yaml", "sample.yaml");
    project
}

/// Searches a shell script, in which `$0` is the small controller.
fn controller(project: &Project, flags: &[&str], script: &str) -> Ran {
    let program = small_webhook().with_file_name("small-controller");
    let search = ["controller", "-f", "sample.yaml", "--seed", "1", "--cases", "3", "--jobs", "1"];
    project.crashloop(
        &[&search, flags, &["--", "sh", "-c", script, program.to_str().unwrap()]].concat(),
    )
}

#[test]
fn a_baseline_of_release_0_1_0_knows_its_own_exit_and_no_other() {
    let exiting = |words: &str| {
        let script = format!("$0 needs-data 2>/dev/null; echo {words}; exit 1");
        controller(&project(), &["--baseline", BASELINE], &script)
    };
    exiting("no data in object 7").exits(0).says("bug (in the baseline): no-crash");
    exiting("the quota is spent").exits(1).says("after logging: the quota is spent");
}

#[test]
fn a_silent_exit_is_known_only_by_the_same_steps() {
    let (project, baseline) = (project(), ["--baseline", "known"]);
    let on_no_data = "$0 needs-data >/dev/null 2>&1; exit 1";
    controller(&project, &["--out", "known"], on_no_data).exits(1);
    controller(&project, &baseline, on_no_data).exits(0);
    let on_any_object = "$0 none | { read line; kill -USR1 $$; } & trap 'exit 1' USR1; wait";
    controller(&project, &baseline, on_any_object).exits(1);
}

#[test]
fn advice_fails_a_run_unless_it_only_warns_and_bugs_are_listed_before_it() {
    let (project, advice) = (project(), "echo 'TypeError: Cannot read properties of undefined'");
    let correct = format!("{advice}; exec $0 none");
    controller(&project, &[], &correct).exits(1).says("advice: no-crash: TypeError");
    project.write("crashloop.toml", "advice = \"warn\"\n");
    controller(&project, &[], &correct).exits(0).says("Passed with warnings");
    let ran = controller(&project, &[], &format!("{advice}; exec $0 needs-data")).exits(1);
    let listed: Vec<_> = ran.stdout.split("\nfindings\n").nth(1).unwrap().lines().take(2).collect();
    assert!(listed[0].starts_with("  bug: ") && listed[1].starts_with("  advice: "), "{listed:?}");
}

#[test]
fn a_crash_pattern_is_in_the_replay_line_and_the_log_shows_output_as_text() {
    let (project, script) = (project(), r"printf 'BUG: \033[2J two leaders\n'; exec $0 none");
    let ran = controller(&project, &["--crash-pattern", "BUG:", "-vv"], script).exits(1);
    assert!(ran.stderr.contains("search: [apply ConfigMap") && ran.stderr.contains("is at rest"));
    assert!(
        ran.stderr.contains("[2J two leaders") && !ran.stderr.contains('\x1b'),
        "{}",
        ran.stderr
    );
    assert!(!ran.stderr.contains("[0m"), "{}", ran.stderr);
    project.shell(ran.replay_line()).exits(1).says("1 still failing");
    project.line("controller --ignore-pattern ( -- true").refuses("unclosed group");
}

#[test]
fn the_deadline_ends_a_run_that_would_wait_for_ever_with_its_reports() {
    let project = project();
    controller(&project, &["--deadline", "1s", "--settle", "1h"], "exec sleep 3600").exits(3);
    assert_eq!(project.json("reports/latest/report.json")["verdict"], "inconclusive");
}
