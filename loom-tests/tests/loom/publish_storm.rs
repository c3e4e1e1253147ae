use crate::{assert_finds, assert_finishes, long_search, only};
use crashloop_publish_storm::{Fact, Sdk, Update, checks, storm};
use crashloop_race::{Exhaustive, Proof};

/// Two publishers send one event each, held to one check or to all.
fn search(sdk: Sdk, check: Option<&'static str>, bounds: Exhaustive) -> Proof {
    let updates = [0, 1].map(|publisher| Update { publisher, round: 0 });
    bounds.judge(
        move || check.map_or_else(checks, |name| only(name, checks())),
        move |journal| storm(sdk, &updates, Fact::received, journal),
    )
}

/// The crash needs two, and lies behind a great many executions that only corrupt a message.
fn two_preemptions() -> Exhaustive {
    let mut bounds = Exhaustive::default();
    bounds.preemptions_max = Some(2);
    bounds
}

#[test]
fn buggy_corrupts_a_message() {
    assert_finds(
        &search(Sdk::BUGGY, Some("whole-messages"), Exhaustive::default()),
        "a corrupt message",
    );
}

#[test]
fn buggy_crashes() {
    assert_finds(
        &search(Sdk::BUGGY, Some("no-crash"), two_preemptions()),
        "nil pointer dereference",
    );
}

#[test]
fn upstream_fix_holds() {
    assert_finishes(&search(Sdk::UPSTREAM_FIX, None, Exhaustive::default()));
}

#[test]
fn upstream_fix_preset_corrupts_a_message() {
    let proof = search(Sdk::UPSTREAM_FIX_PRESET, Some("whole-messages"), Exhaustive::default());
    assert_finds(&proof, "a corrupt message");
}

#[test]
fn upstream_fix_preset_crashes() {
    let proof = search(Sdk::UPSTREAM_FIX_PRESET, Some("no-crash"), two_preemptions());
    assert_finds(&proof, "nil pointer dereference");
}

#[test]
fn fixed_holds() {
    assert_finishes(&search(Sdk::FIXED, None, long_search()));
}
