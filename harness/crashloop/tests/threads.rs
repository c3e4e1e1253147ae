//! A simulation forks only if its test has no other thread that might hold a lock.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::mpsc;
use std::thread;

use crashloop::Simulation;
use serde_json::json;

/// Why a simulation at this point of the test does not replay exactly, if it does not.
fn why_inexact() -> Option<String> {
    let sample = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
    let simulation = Simulation::new(|_| std::future::pending::<()>()).sample(sample);
    simulation.seed(1).cases(1).search().unwrap().inexact
}

#[test]
fn a_running_thread_makes_replay_inexact_and_is_named_as_the_reason() {
    let (stop, stopped) = mpsc::channel::<()>();
    let other = thread::spawn(move || stopped.recv());
    let reason = why_inexact().unwrap();
    assert!(reason.contains("the test has 1 other thread running"), "{reason}");
    drop(stop);
    other.join().unwrap().unwrap_err();
}

#[test]
fn a_thread_that_has_ended_leaves_replay_exact() {
    thread::spawn(|| {}).join().unwrap();
    assert_eq!(why_inexact(), None);
}
