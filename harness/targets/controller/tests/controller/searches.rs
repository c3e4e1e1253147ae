//! Whole searches of the small controller, which needs only Rust.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crashloop_controller::{Setup, checks};
use crashloop_core::{Outcome, Search, Shard, Verdict};

use crate::operators::holds_on;
use crate::support::{cases, first_finding, for_one_finding, is_full, replay, run, small, try_run};

/// For a controller that never pauses for longer than this.
fn pausing(mut setup: Setup, seconds: u64) -> Setup {
    setup.settle = Some(Duration::from_secs(seconds));
    setup
}

pub fn only(names: &[&str], mut search: Search) -> Search {
    let skipped = checks().into_iter().filter(|check| !names.contains(&check.name));
    search.skip = skipped.map(|check| check.name.to_owned()).collect();
    search
}

fn tried(outcome: &Outcome) -> BTreeMap<&str, u64> {
    outcome.stages.iter().map(|stage| (stage.name.as_str(), stage.tried)).collect()
}

#[test]
fn a_crash_is_found_shrunk_to_its_one_step_and_gone_with_the_fix() {
    let finding = first_finding(&small(&["needs-data"]), &for_one_finding(1));
    assert!(finding.summary.contains("a ConfigMap has data"), "{finding}");
    assert!(finding.summary.ends_with("; the process died"), "{finding}");
    assert!(finding.steps.len() == 1 && finding.steps[0].contains("without data"), "{finding}");
    assert_eq!(replay(&small(&["none"]), &finding).verdict(), Verdict::Held);
}

#[test]
fn a_dropped_error_is_found_and_gone_with_a_retry() {
    let finding = first_finding(&pausing(small(&["never-retries"]), 1), &for_one_finding(1));
    assert_eq!((finding.check.as_str(), finding.steps.len()), ("same-end-state", 2), "{finding}");
    assert!(finding.log.as_ref().unwrap().contains("reconciling default/greeting"), "{finding}");
    assert_eq!(replay(&small(&["none"]), &finding).verdict(), Verdict::Held);
}

#[test]
fn a_late_retry_after_a_status_is_suspected_and_then_cleared() {
    // In full, it takes its minute, and crashloop has no hint of that.
    let late = if is_full() {
        small(&["retries-late", "60"])
    } else {
        pausing(small(&["retries-late", "6"]), 20)
    };
    let outcome = try_run(&late, &only(&["same-end-state"], cases(1, 6)), 2).unwrap();
    assert_eq!(outcome.verdict(), Verdict::Held, "{outcome:#?}");
    assert!(
        outcome.tags.contains_key("same-end-state: a time-out that did not repeat"),
        "{outcome:#?}"
    );
}

#[test]
fn a_correct_controller_passes_with_every_check_exercised_in_the_first_round() {
    let outcome = run(&small(&["none"]), &cases(1, 26));
    assert_eq!(outcome.verdict(), Verdict::Held, "{outcome:#?}");
    // It has no status, Lease, invariants or roles, so those checks do not apply.
    let never_held = outcome.checks.iter().filter(|check| check.held == 0);
    assert_eq!(
        Vec::from_iter(never_held.map(|check| &*check.name)),
        ["honest-status", "one-leader", "invariant", "rbac-allows"]
    );
    let faults = outcome.stages.iter().find(|stage| stage.name == "single faults").unwrap();
    assert!(faults.tried >= 10 && faults.total > Some(faults.tried), "{faults}");
}

#[test]
fn the_shards_together_try_exactly_the_cases_of_one_run() {
    let (setup, count) = (small(&["none"]), if is_full() { 150 } else { 16 });
    let searched = |shard, jobs| {
        let mut search = only(&["no-crash"], cases(5, count));
        search.shard = shard;
        (try_run(&setup, &search, jobs).unwrap(), search.notes.plan().unwrap())
    };
    let (whole, plan) = searched(Shard::WHOLE, 2);
    let mut merged = Outcome::default();
    for index in 0..3 {
        let (outcome, its_plan) = searched(Shard { index, count: 3 }, 1);
        assert_eq!(its_plan, plan);
        merged.merge(outcome);
    }
    assert_eq!((merged.total.cases, whole.total.cases), (count, count));
    assert_eq!((tried(&merged), &merged.fields), (tried(&whole), &whole.fields));
}

#[test]
fn a_controller_that_only_reads_is_searched_and_passes_only_checks_that_need_no_write() {
    let reader = |mode| pausing(small(&[mode]), 1);
    let finding = first_finding(&reader("reads-data"), &for_one_finding(1));
    assert_eq!(finding.check, "no-crash", "{finding}");
    let doubts = run(&reader("reads-only"), &cases(1, 4)).doubts();
    assert!(doubts.len() == 1 && doubts[0].contains("--check no-crash"), "{doubts:?}");
    holds_on(&reader("reads-only"), &only(&["no-crash", "settles"], cases(1, 4)));
}

#[test]
fn a_crash_that_only_calibration_meets_keeps_the_run_from_passing() {
    let mut setup = pausing(small(&["none"]), 1);
    let script =
        r#"test -e "$TMPDIR/ran" && exec "$0" "$@"; touch "$TMPDIR/ran"; exec "$0" panics"#;
    setup.launch.command.splice(..0, ["sh", "-c", script].map(String::from));
    let outcome = run(&setup, &only(&["no-crash"], cases(1, 2)));
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
    let doubts = outcome.doubts().join("\n");
    assert!(doubts.contains("crashed in calibration, but in no case"), "{doubts}");
}

#[test]
fn a_skipped_crash_does_not_hide_what_comes_of_it() {
    let search = only(&["settles"], for_one_finding(1));
    let finding = first_finding(&pausing(small(&["needs-data"]), 1), &search);
    assert!(finding.summary.contains("exits soon after each start"), "{finding}");
}

#[test]
fn a_budget_that_ends_too_soon_is_inconclusive_and_says_why() {
    let mut brief = Search::new(1);
    brief.time_max = Some(Duration::from_millis(1));
    let doubts = run(&small(&["none"]), &brief).doubts().join("\n");
    assert!(
        doubts.contains("needs about --time") && doubts.contains("same-end-state was not tested"),
        "{doubts}"
    );

    let outcome = run(&small(&["none"]), &cases(1, 2));
    assert_eq!(outcome.doubts(), ["the budget ended before any fault was injected"]);

    let mut late = Search::new(1);
    late.deadline = Some(Instant::now() + Duration::from_millis(300));
    let doubts = run(&small(&["starts-late", "600"]), &late).doubts();
    assert_eq!(doubts, ["the deadline came during calibration"]);
}

#[test]
#[ignore = "each of its cases waits for a slow start"]
fn a_slow_start_does_not_use_up_the_first_round() {
    let mut search = only(&["no-crash"], Search::new(1));
    // Without its starts, the round is over well within this. With them, it cannot be.
    search.time_max = Some(Duration::from_secs(80));
    holds_on(&small(&["starts-late", "6"]), &search);
}

#[test]
#[ignore = "a throttled controller takes a minute"]
fn a_throttled_controller_is_not_taken_for_idle() {
    let search = only(&["others-go-on"], cases(1, 4));
    holds_on(&small(&["throttled"]), &search);
    assert!(
        search.notes.all().iter().any(|note| note.contains("throttle itself")),
        "{:?}",
        search.notes
    );
}
