use crate::{count_up, lock_in_both_orders};
use crashloop_core::{Reproduction, Verdict};
use crashloop_race::{Signal, explore, now};
use std::time::Duration;

#[test]
fn a_lost_update_among_ten_threads_shrinks_to_a_few_turns() {
    let outcome = explore(1, 200, || count_up(10, false)).unwrap();
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert!(finding.summary.contains("an increment was lost"), "{finding}");
    assert!(finding.case.schedule.turns.len() <= 4, "{finding}");
    assert_eq!(finding.reproduction, Reproduction::Exact);
}

#[test]
fn the_locked_twin_holds() {
    assert_eq!(explore(1, 200, || count_up(10, true)).unwrap().verdict(), Verdict::Held);
}

#[test]
fn one_seed_gives_one_finding() {
    let file = |seed| explore(seed, 50, || count_up(4, false)).unwrap().findings[0].to_json();
    assert_eq!(file(7), file(7));
    assert_ne!(file(7), file(8));
}

#[test]
fn a_deadlock_is_found() {
    let outcome = explore(1, 200, lock_in_both_orders).unwrap();
    assert!(outcome.findings[0].summary.contains("deadlock"));
}

#[test]
fn a_closure_with_no_threads_is_inconclusive() {
    assert_eq!(explore(1, 5, || count_up(0, true)).unwrap().verdict(), Verdict::Inconclusive);
}

#[test]
fn a_wait_times_out_in_virtual_time() {
    let day = Duration::from_secs(24 * 3600);
    let outcome = explore(1, 5, move || {
        count_up(1, true);
        assert!(!Signal::new().wait_for(day));
        assert_eq!(now(), day);
    });
    assert_eq!(outcome.unwrap().verdict(), Verdict::Held);
}
