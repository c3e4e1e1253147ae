use crate::count_up;
use crashloop_race::{Signal, go, spawn};
use std::sync::Arc;
use std::time::Duration;

#[test]
fn a_lock_excludes_real_threads() {
    (0..20).for_each(|_| count_up(8, true));
}

#[test]
fn a_signal_wakes_a_real_thread_or_times_out() {
    let signal = Arc::new(Signal::new());
    assert!(!signal.wait_for(Duration::from_millis(1)));
    let other = Arc::clone(&signal);
    let waiter = spawn("waiter", move || other.wait_for(Duration::from_secs(600)));
    signal.set();
    assert!(waiter.join());
}

#[test]
fn a_real_threads_crash_reaches_whoever_joins_it() {
    let crash = go::process(|| spawn("doomed", || go::panic("boom")).join()).unwrap_err();
    assert_eq!(crash.message, "panic: boom");
}
