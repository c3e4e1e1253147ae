//! Programs that give nothing to judge, or that get in the way.

use crate::support::*;
use crashloop_core::{Origin, Search, Verdict};
use crashloop_webhook::Setup;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

#[track_caller]
fn assert_inconclusive(setup: &Setup, budget: &Search, reason: &str) {
    let outcome = search(PODS, setup, budget).outcome;
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
    assert!(outcome.doubts().iter().any(|it| it.contains(reason)), "{:?}", outcome.doubts());
}

#[test]
fn one_that_never_listens_is_inconclusive() {
    let mut budget = cases(1, 8);
    budget.deadline = Some(Instant::now() + Duration::from_millis(300));
    assert_inconclusive(&command(&["sleep", "600"]), &budget, "it never listened on port");
}

#[test]
fn one_that_denies_everything_is_inconclusive() {
    assert_inconclusive(&small_webhook("denies"), &cases(1, 30), "/mutate refused every case");
}

#[test]
fn a_request_that_is_unanswered_at_the_end_keeps_the_run_from_passing() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("requests");
    let mut setup = small_webhook("hangs-on-delete");
    setup.launch.env.push(("REQUEST_LOG".into(), log.to_str().unwrap().into()));
    let budget = cases(1, 8);
    thread::scope(|scope| {
        let reason = "a request to /validate was still unanswered";
        let search = scope.spawn(|| assert_inconclusive(&setup, &budget, reason));
        let has_hung = || std::fs::read_to_string(&log).is_ok_and(|it| it.contains("DELETE"));
        while !has_hung() && !search.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        budget.stop.store(true, Ordering::Relaxed);
    });
}

#[test]
fn one_that_floods_its_output_is_judged_as_any_other() {
    assert_holds(&search(PODS, &small_webhook("floods"), &cases(1, 8)));
}

#[test]
fn one_that_cannot_start_is_an_error_with_its_output() {
    let setup = command(&["sh", "-c", "echo no configuration; exit 7"]);
    let origin = Origin::new("webhook", "sh");
    let result =
        crashloop_webhook::search(&manifests(PODS).unwrap(), &setup, &cases(1, 8), &origin, 1);
    let error = result.unwrap_err().to_string();
    assert!(
        error.contains("exited with status 7") && error.contains("no configuration"),
        "{error}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn one_that_forks_leaves_nothing_running() {
    let marker = format!("{}.5", 1_000_000 + std::process::id());
    let script = format!("setsid sleep {marker} & sleep {marker} & \"$0\"; :");
    assert_holds(&search(PODS, &command(&["sh", "-c", &script, &program()]), &cases(1, 8)));
    let lines = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines = lines.filter_map(|it| std::fs::read_to_string(it.path().join("cmdline")).ok());
    assert!(!lines.any(|line| line.contains(&marker)));
}
