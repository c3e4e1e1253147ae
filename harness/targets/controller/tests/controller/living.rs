//! Operators in Python, in a cluster whose workloads run.

use std::time::Duration;

use crashloop_controller::Setup;
use crashloop_core::{Finding, Outcome, Search, Verdict};
use crashloop_program::Mode;

use crate::searches::only;
use crate::support::{
    cases, first_finding, for_one_finding, hasty, is_full, path, replay, run, setup, try_run,
};

fn command(script: &str, mode: &str) -> Vec<String> {
    let script = path("tests/operators/ledger").join(script);
    ["python3", "-B", script.to_str().unwrap(), mode].map(String::from).into()
}

fn operator(script: &str, mode: &str, files: &[&str]) -> Setup {
    let command = command(script, mode);
    let files = Vec::from_iter(files.iter().map(|it| path("tests/operators/ledger").join(it)));
    setup(&Vec::from_iter(command.iter().map(String::as_str)), &files)
}

fn keeper(mode: &str) -> Setup {
    hasty(operator("keeper.py", mode, &["keeper.yaml"]))
}

fn upgraded(mode: &str) -> Setup {
    let mut setup = keeper(mode);
    setup.launch.upgrade_from = Some(command("keeper.py", "previous"));
    setup
}

fn temporary(name: &str, text: &str) -> String {
    let file = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&file, text).unwrap();
    file
}

#[track_caller]
fn assert_tested(outcome: &Outcome, checks: &[&str]) {
    assert_eq!(outcome.verdict(), Verdict::Held, "{outcome:#?}");
    for name in checks {
        assert!(outcome.checks.iter().any(|it| it.name == *name && it.held > 0), "{outcome:#?}");
    }
}

fn has_step(finding: &Finding, words: &str) -> bool {
    finding.steps.iter().any(|step| step.contains(words))
}

#[test]
#[ignore = "needs Python"]
fn a_sound_operator_holds_through_an_upgrade_and_sigterm() {
    let outcome = try_run(&upgraded("none"), &cases(1, 36), 2).unwrap();
    assert_tested(&outcome, &["repairs-drift", "edit-equals-create", "no-crosstalk", "no-surplus"]);
    for tag in ["an upgrade", "the controller gets SIGTERM meanwhile"] {
        assert!(outcome.tags.contains_key(&format!("fault: {tag}")), "{outcome:#?}");
    }
}

#[test]
#[ignore = "needs Python"]
fn a_child_of_the_previous_release_that_is_never_brought_up_to_date_is_found() {
    let search = only(&["same-end-state"], for_one_finding(1));
    let finding = first_finding(&upgraded("trusts-what-exists"), &search);
    assert!(has_step(&finding, "an upgrade") && finding.summary.contains("args[0]"), "{finding}");
    let without_it = replay(&keeper("none"), &finding).to_string();
    assert!(without_it.contains("give that with --upgrade-from"), "{without_it}");
    assert_eq!(replay(&upgraded("none"), &finding).verdict(), Verdict::Held);
}

#[test]
#[ignore = "needs Python"]
fn a_previous_release_that_does_nothing_is_no_pass() {
    let mut setup = keeper("none");
    setup.launch.upgrade_from = Some(vec!["false".to_owned()]);
    let doubts = run(&setup, &cases(1, 5)).doubts();
    assert!(
        doubts[0].contains("the previous release of --upgrade-from wrote nothing"),
        "{doubts:?}"
    );
}

/// The sound operator keeps one too, when its image loses its tag. That one is the server's default.
#[test]
#[ignore = "needs Python"]
fn a_pull_policy_that_outlasts_its_field_of_the_spec_is_found() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, labels: {keep: 'yes'}}";
    let text = format!("{head}\ndata: {{image: 'web:1.0', pullPolicy: Always}}");
    let setup = operator("keeper.py", "keeps-pull-policy", &[&temporary("policy.yaml", &text)]);
    let finding = first_finding(&hasty(setup), &only(&["edit-equals-create"], for_one_finding(1)));
    assert!(has_step(&finding, "pullPolicy"), "{finding}");
    assert!(finding.summary.contains("imagePullPolicy"), "{finding}");
}

#[test]
#[ignore = "needs Python"]
fn what_a_shutdown_leaves_half_done_is_found() {
    let search = only(&["same-end-state"], for_one_finding(1));
    let finding = first_finding(&keeper("pauses-on-sigterm"), &search);
    assert!(has_step(&finding, "SIGTERM") && finding.summary.contains("paused"), "{finding}");
}

#[test]
#[ignore = "needs Python"]
fn a_repair_at_the_next_resync_is_waited_for() {
    let mut setup = keeper("resyncs");
    setup.settle = Some(Duration::from_secs(8));
    assert_tested(&run(&setup, &only(&["repairs-drift"], cases(1, 9))), &["repairs-drift"]);
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn a_port_that_nothing_serves_is_named_and_no_end_state_is_compared() {
    let mut setup = keeper("dials-its-pods");
    setup.launch.sandbox = Mode::On;
    let outcome = run(&setup, &cases(1, 6));
    // It crashes in the run that looks for Redis on that port, which is our doing.
    assert_eq!(outcome.verdict(), Verdict::Held, "{:?}", outcome.doubts());
    let tally = |name| outcome.checks.iter().find(|it| it.name == name).unwrap().to_string();
    assert!(tally("same-end-state").contains("cannot reach port 7001 of a Pod"), "{outcome:#?}");
    assert_eq!(tally("no-crosstalk"), "not tested: none of the objects side by side was tried");
}

fn replicator(mode: &str) -> Setup {
    let mut setup = hasty(operator("replicator.py", mode, &["replicator.yaml"]));
    setup.launch.sandbox = Mode::Auto;
    setup
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn a_restarted_redis_that_is_never_made_a_replica_again_is_found() {
    let search = only(&["same-end-state"], cases(1, 60));
    let finding = try_run(&replicator("links-once"), &search, 2).unwrap().findings.remove(0);
    assert!(finding.summary.contains("is never ready again"), "{finding}");
    assert_eq!(replay(&replicator("none"), &finding).verdict(), Verdict::Held);
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn what_is_not_served_beside_redis_is_named_and_is_no_finding() {
    for (mode, lacking) in [("saves", "a Redis that has BGSAVE"), ("scrapes", "port 7003 of")] {
        let outcome = run(&replicator(mode), &cases(1, 6));
        assert!(outcome.findings.is_empty(), "{outcome:#?}");
        assert!(outcome.doubts().iter().all(|it| !it.contains("crashed")), "{outcome:#?}");
        let compared = outcome.checks.iter().find(|it| it.name == "same-end-state").unwrap();
        assert!(compared.to_string().contains(lacking), "{outcome:#?}");
    }
}

/// Outside the sandbox it would never get that far, and look healthier.
#[test]
#[ignore = "needs Linux namespaces and Python"]
fn a_crash_on_a_reply_of_redis_is_found() {
    let finding = first_finding(&replicator("wants-data"), &for_one_finding(1));
    assert!(finding.summary.contains("ZeroDivisionError"), "{finding}");
}

#[test]
#[ignore = "needs Python"]
fn an_invariant_judges_an_outside_program_and_replays_from_the_finding() {
    let with = |name: &str, kind: &str, rule: &str| {
        let head = "apiVersion: crashloop.dev/v1\nkind: Invariant\nmetadata: {name: rule}";
        let text = format!("{head}\nspec:\n  match: {{kind: {kind}}}\n  always: \"{rule}\"\n");
        hasty(operator("keeper.py", "none", &["keeper.yaml", &temporary(name, &text)]))
    };
    let search = || only(&["invariant"], cases(1, 4));
    assert_tested(
        &run(&with("kept.yaml", "Deployment", "self.spec.replicas == 1"), &search()),
        &["invariant"],
    );
    let broken = with("broken.yaml", "Deployment", "self.spec.replicas == 2");
    let finding = first_finding(&broken, &search());
    let mut saved = keeper("none");
    saved.manifests = crashloop_controller::Manifests::of(&finding).unwrap().into();
    assert_eq!(replay(&saved, &finding).verdict(), Verdict::Violated);
    let doubts = run(&with("idle.yaml", "CronJob", "true"), &search()).doubts();
    assert!(doubts.iter().any(|it| it.contains("never matched an object")), "{doubts:?}");
}

#[test]
#[ignore = "needs Python, kube-apiserver, kube-controller-manager and etcd"]
fn pods_run_on_a_real_control_plane_too() {
    let mut setup = keeper("none");
    setup.is_real = true;
    let outcome = run(&setup, &cases(1, 12));
    assert_tested(&outcome, &["repairs-drift", "edit-equals-create"]);
    assert!(outcome.tags.contains_key("fault: Pods are unready"), "{outcome:#?}");
}

/// As a user would run it: for a minute, on four jobs.
fn for_a_minute(seed: u64) -> Search {
    let mut search = Search::new(seed);
    search.cases_max = None;
    search.time_max = Some(Duration::from_secs(60));
    search
}

/// Bugs rebuilt from public reports. Only `CRASHLOOP_FULL` has the time for more than the one that the
/// clean run shows.
#[test]
#[ignore = "needs Python"]
fn each_bug_of_the_ledger_operator_is_found_and_its_twin_holds() {
    let ledger = |bug| operator("ledger.py", bug, &["ledger.yaml"]);
    let bugs = [
        ("generation-never-observed", "honest-status"),
        ("failed-job-awaited", "honest-status"),
        ("deleted-set-not-restored", "repairs-drift"),
        ("annotations-only-merged", "edit-equals-create"),
        ("version-in-selector", "writes-accepted"),
        ("binding-named-without-namespace", "no-crosstalk"),
        ("old-service-without-annotations", "no-crash"),
    ];
    if !is_full() {
        let (bug, check) = bugs[0];
        assert_eq!(first_finding(&hasty(ledger(bug)), &for_one_finding(1)).check, check);
        return;
    }
    for (bug, check) in bugs {
        let outcome = try_run(&ledger(bug), &for_a_minute(1), 4).unwrap();
        let finding = outcome.findings.iter().find(|it| it.check == check);
        assert!(finding.is_some_and(|it| it.steps.len() <= 5), "{bug}: {outcome:#?}");
    }
    for seed in 1..=10 {
        assert_tested(&try_run(&ledger("none"), &for_a_minute(seed), 4).unwrap(), &[]);
    }
}
