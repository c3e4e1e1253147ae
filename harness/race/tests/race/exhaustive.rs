use crate::{count_up, lock_in_both_orders};
use crashloop_core::Verdict;
use crashloop_race::{Exhaustive, Mutex, Proof, Word, exhaust, now, sleep, spawn};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

#[track_caller]
fn assert_ends(proof: &Proof, verdict: Verdict, words: &str) {
    assert!(proof.verdict() == verdict && proof.to_string().contains(words), "{proof}");
}

#[test]
fn a_lost_update_is_found_and_shows_where_a_thread_was_paused() {
    let proof = exhaust(|| count_up(2, false));
    assert_ends(&proof, Verdict::Violated, "an increment was lost");
    assert_ends(&proof, Verdict::Violated, "is paused, about to write a word (main.rs:");
}

#[test]
fn the_locked_twin_holds() {
    exhaust(|| count_up(2, true)).assert_held();
}

#[test]
fn a_deadlock_is_a_failure_and_not_an_abort() {
    assert_ends(&exhaust(lock_in_both_orders), Verdict::Violated, "deadlock");
}

#[test]
fn every_order_of_reads_and_writes_is_reached() {
    let seen = Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let results = Arc::clone(&seen);
    let proof = exhaust(move || {
        let word = Arc::new(Word::new(0));
        let other = Arc::clone(&word);
        let thread = spawn("writer", move || (1..=2).for_each(|_| other.store(other.load() + 1)));
        let reads = (word.load(), word.load());
        thread.join();
        results.lock().unwrap().insert(reads);
    });
    proof.assert_held();
    let all = BTreeSet::from([(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)]);
    assert_eq!(*seen.lock().unwrap(), all);
}

#[test]
fn a_thread_that_nobody_joins_is_still_explored() {
    let proof = exhaust(|| {
        let word = Arc::new(Word::new(0));
        let other = Arc::clone(&word);
        spawn("reader", move || assert_eq!(other.load(), 1, "too early"));
        word.store(1);
    });
    assert_ends(&proof, Verdict::Violated, "too early");
}

#[test]
fn a_search_that_is_cut_off_is_inconclusive() {
    let mut search = Exhaustive::default();
    search.executions_max = 3;
    let proof = search.check(|| count_up(3, true));
    assert_ends(&proof, Verdict::Inconclusive, "cut off");
    assert_eq!(proof.executions(), 3);
}

#[test]
fn a_preemption_bound_is_reported() {
    let mut search = Exhaustive::default();
    search.preemptions_max = Some(1);
    assert_ends(&search.check(|| count_up(2, true)), Verdict::Held, "at most 1 preemption");
}

#[test]
fn what_loom_cannot_explore_is_inconclusive() {
    assert_ends(&exhaust(|| count_up(5, true)), Verdict::Inconclusive, "at most four threads");
    assert_ends(&exhaust(|| count_up(0, true)), Verdict::Inconclusive, "one order");
    let outside = Word::new(0);
    assert_ends(&exhaust(move || outside.store(1)), Verdict::Inconclusive, "outside the closure");
    let spin = || {
        let word = Word::new(false);
        while !word.load() {}
    };
    assert_ends(&exhaust(spin), Verdict::Inconclusive, "spinning");
}

#[test]
fn time_passes_only_while_all_wait() {
    let proof = exhaust(|| {
        let order = Arc::new(Mutex::new(Vec::new()));
        let sleepers = [3600, 60].map(|seconds| {
            let order = Arc::clone(&order);
            spawn("sleeper", move || {
                sleep(Duration::from_secs(seconds));
                order.lock().push(now().as_secs());
            })
        });
        sleepers.into_iter().for_each(|thread| thread.join());
        assert_eq!(*order.lock(), [60, 3600]);
    });
    proof.assert_held();
}
