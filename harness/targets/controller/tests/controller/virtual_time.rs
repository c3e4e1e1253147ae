//! The manager on a virtual clock, with its fixed ports in a sandbox.

use std::time::Duration;

use crashloop_controller::Setup;
use crashloop_core::{Search, Verdict};
use crashloop_program::Mode;

use crate::operators::{holds_on, manager, side_by_side};
use crate::support::{cases, figure, first_finding, for_one_finding, is_full, replay, try_run};

const HOUR: Duration = Duration::from_secs(3600);
/// Enough for the first round, and so for the case in which the samples age.
const FIRST_ROUND: u64 = 24;

fn in_pod(flags: &[&str]) -> Setup {
    let mut setup = manager(flags, &["crd.yaml", "webhook.yaml", "sample.yaml"]);
    (setup.launch.sandbox, setup.launch.clock) = (Mode::On, Mode::On);
    setup
}

fn has_note(search: &Search, words: &str) -> bool {
    search.notes.all().iter().any(|note| note.contains(words))
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn controllers_that_retry_after_minutes_hold() {
    for pause in ["-pause=1m", "-pause=4m", "-pause=15m"] {
        side_by_side(0..if is_full() { 20 } else { 1 }, |seed| {
            let mut setup = in_pod(&[pause]);
            setup.horizon = Some(Duration::ZERO);
            let search = cases(seed, if is_full() { 40 } else { 12 });
            holds_on(&setup, &search);
            assert!(figure(&search, "fault plans") > 0.0);
        });
    }
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_controller_that_never_retries_fails_after_an_hour_and_a_slow_one_does_not() {
    let finding = first_finding(&in_pod(&["-flaw=never-retries"]), &for_one_finding(1));
    assert_eq!((&*finding.check, finding.steps.len()), ("same-end-state", 2), "{finding}");
    assert!(u128::from(finding.timeline.last().unwrap().at_ms) > HOUR.as_millis(), "{finding}");
    let replay = replay(&in_pod(&["-pause=15m"]), &finding);
    assert_eq!(replay.verdict(), Verdict::Held, "{finding}\n{replay}");
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_panic_on_the_second_hourly_requeue_needs_a_horizon_beyond_it() {
    let mut setup = in_pod(&["-flaw=second-requeue", "-period=1h"]);
    setup.horizon = Some(3 * HOUR);
    let finding = first_finding(&setup, &for_one_finding(1));
    assert!(finding.summary.contains("the history of lobby is full"), "{finding}");
    assert_eq!(finding.steps, ["apply Board default/lobby", "wait for 3h"]);

    setup.horizon = Some(HOUR * 3 / 2);
    holds_on(&setup, &cases(1, FIRST_ROUND));
    setup.launch.clock = Mode::Off;
    assert_eq!(replay(&setup, &finding).verdict(), Verdict::Inconclusive);
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_status_that_counts_requeues_holds_and_a_child_that_never_stops_changing_does_not() {
    let counting = in_pod(&["-period=1s", "-pause=4m"]);
    let search = cases(1, FIRST_ROUND);
    holds_on(&counting, &search);
    assert!(has_note(&search, "status.visits of Board"));

    let finding = first_finding(&in_pod(&["-flaw=flips"]), &for_one_finding(1));
    assert_eq!(finding.check, "settles", "{finding}");
    assert_eq!(replay(&in_pod(&["-flaw=flips-at-first"]), &finding).verdict(), Verdict::Held);
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn a_crash_that_only_a_late_timer_causes_is_no_finding() {
    let (mut setup, search) = (in_pod(&["-flaw=watchdog"]), cases(1, FIRST_ROUND));
    setup.horizon = Some(HOUR / 6);
    holds_on(&setup, &search);
    assert!(has_note(&search, "every timer is kept on time"));
}

#[test]
#[ignore = "needs Go and Linux namespaces"]
fn copies_with_fixed_ports_run_side_by_side() {
    let (mut setup, search) = (in_pod(&[]), cases(1, 12));
    setup.horizon = Some(Duration::ZERO);
    setup.launch.port = Some(9443);
    let outcome = try_run(&setup, &search, 3).unwrap();
    assert_eq!((outcome.verdict(), outcome.total.cases), (Verdict::Held, 12));
    assert!(!has_note(&search, "one job"));
}
