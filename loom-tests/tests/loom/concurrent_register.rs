use crate::{assert_finds, assert_finishes, long_search, only};
use crashloop_concurrent_register::{
    Register, Registration, checks, register_unlocked, register_with_one_lock,
    register_with_split_lock, start_up,
};
use crashloop_race::{Exhaustive, Proof};

/// One thread for each of `kinds`, held to one check or to all.
fn search(register: Register, kinds: &[&str], check: Option<&'static str>) -> Proof {
    let claims = ["a", "b", "c"].iter().zip(kinds);
    let claims: Vec<_> = claims.map(|(thread, kind)| Registration::new(thread, kind)).collect();
    let bounds = if kinds.len() > 2 { long_search() } else { Exhaustive::default() };
    bounds.judge(
        move || check.map_or_else(checks, |name| only(name, checks())),
        move |journal| start_up(register, &claims, journal),
    )
}

#[test]
fn buggy_aborts() {
    let proof = search(register_unlocked, &["core", "portal"], Some("no-crash"));
    assert_finds(&proof, "fatal error: concurrent map");
}

#[test]
fn buggy_loses_a_hook() {
    let proof = search(register_unlocked, &["core", "portal"], Some("no-lost-hook"));
    assert_finds(&proof, "was registered, but is answered with 404");
}

#[test]
fn split_lock_lets_two_threads_register_one_path() {
    let proof = search(register_with_split_lock, &["core", "core"], None);
    assert_finds(&proof, "2 threads registered /validate-core");
}

#[test]
fn fixed_holds_with_two_threads_on_one_path_or_on_two() {
    assert_finishes(&search(register_with_one_lock, &["core", "core"], None));
    assert_finishes(&search(register_with_one_lock, &["core", "portal"], None));
}

#[test]
fn fixed_holds_with_three_threads_of_which_two_claim_one_path() {
    assert_finishes(&search(register_with_one_lock, &["core", "core", "portal"], None));
}
