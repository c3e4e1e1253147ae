//! Programs that give nothing to judge, or that get in the way.

use crate::support::*;
use crashloop_core::{Origin, Search, Verdict};
use crashloop_webhook::{Setup, explore};
use std::time::Duration;

fn within(seconds: u64) -> Search {
    let mut search = Search::new(1);
    search.time_max = Some(Duration::from_secs(seconds));
    search
}

#[track_caller]
fn assert_inconclusive(setup: &Setup, budget: &Search, reason: &str) {
    let outcome = search(PODS, setup, budget).outcome;
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
    assert!(outcome.doubts().iter().any(|it| it.contains(reason)), "{:?}", outcome.doubts());
}

#[test]
fn one_that_never_listens_is_inconclusive() {
    assert_inconclusive(&command(&["sleep", "600"]), &within(1), "it never listened on port");
}

#[test]
fn one_that_denies_everything_is_inconclusive() {
    assert_inconclusive(&small_webhook("denies"), &cases(1, 30), "/mutate refused every case");
}

#[test]
fn one_that_hangs_for_longer_than_the_budget_is_inconclusive() {
    let yaml = PODS.replace("sideEffects: ", "timeoutSeconds: 30\n    sideEffects: ");
    let outcome = search(&yaml, &small_webhook("hangs"), &within(5)).outcome;
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
}

#[test]
fn one_that_floods_its_output_is_judged_as_any_other() {
    assert_holds(&search(PODS, &small_webhook("floods"), &cases(1, 8)));
}

#[test]
fn one_that_cannot_start_is_an_error_with_its_output() {
    let setup = command(&["sh", "-c", "echo no configuration; exit 7"]);
    let origin = Origin::new("webhook", "sh");
    let error = explore(&manifests(PODS).unwrap(), &setup, &cases(1, 8), &origin).unwrap_err();
    let error = error.to_string();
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
