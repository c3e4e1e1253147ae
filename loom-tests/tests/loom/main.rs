//! The three races and all their variants, in small cases, under loom.
//!
//! `cargo test -p crashloop-loom-tests -- --nocapture` prints each search's executions and bound.

mod concurrent_register;
mod publish_storm;
mod webhook_startup;

use crashloop_core::{Check, Verdict};
use crashloop_race::{Exhaustive, Proof};

/// The two longest searches are bounded, unless `CRASHLOOP_FULL` is set.
fn long_search() -> Exhaustive {
    let mut bounds = Exhaustive::default();
    bounds.preemptions_max = std::env::var_os("CRASHLOOP_FULL").is_none().then_some(3);
    bounds
}

/// The one check of that name, so that the search does not stop at another failure.
fn only<F>(name: &str, mut checks: Vec<Box<dyn Check<F>>>) -> Vec<Box<dyn Check<F>>> {
    checks.retain(|check| check.info().name == name);
    assert_eq!(checks.len(), 1, "there is no check named {name}");
    checks
}

#[track_caller]
fn assert_finds(proof: &Proof, cause: &str) {
    report(proof);
    let headline = proof.to_string().lines().next().unwrap_or_default().to_owned();
    assert!(proof.verdict() == Verdict::Violated && headline.contains(cause), "{proof}");
}

#[track_caller]
fn assert_finishes(proof: &Proof) {
    report(proof);
    proof.assert_held();
}

fn report(proof: &Proof) {
    let (test, text) = (std::thread::current(), proof.to_string());
    let extent = text.lines().last().unwrap_or_default();
    println!("{}: {} · {extent}", test.name().unwrap_or_default(), proof.verdict());
}
