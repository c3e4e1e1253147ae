use crate::{assert_finds, assert_finishes, only};
use crashloop_race::{Exhaustive, Proof};
use crashloop_webhook_startup::{
    Http, Library, Main, Step, checks, deploy, register_then_start, start_then_register,
};

const PATH: &str = "/validate-objects";
const STAYS_BROKEN: &str = "after start-up: the exchange was broken off";

/// One hook, and `more`, held to one check or to all.
fn search(library: Library, main: Main, more: &[Step], check: Option<&'static str>) -> Proof {
    let steps = [&[Step::Hook { path: PATH.to_owned(), http: Http::Two }], more].concat();
    Exhaustive::default().judge(
        move || check.map_or_else(checks, |name| only(name, checks())),
        move |journal| deploy(library, main, &steps, journal),
    )
}

fn calls(library: Library, more: &[Step]) -> Proof {
    search(library, start_then_register, more, Some("hooks-answer"))
}

fn early_call() -> [Step; 1] {
    [Step::EarlyCall { path: PATH.to_owned(), http: Http::Two }]
}

#[test]
fn buggy_leaves_a_hook_broken() {
    assert_finds(&calls(Library::ORIGINAL, &[]), STAYS_BROKEN);
}

#[test]
fn sleep_leaves_a_hook_broken() {
    assert_finds(&calls(Library::ORIGINAL, &[Step::Sleep { seconds: 16 }]), STAYS_BROKEN);
}

#[test]
fn lock_only_leaves_a_hook_broken() {
    assert_finds(&calls(Library::LOCKED, &[]), STAYS_BROKEN);
}

#[test]
fn register_first_holds() {
    assert_finishes(&search(Library::ORIGINAL, register_then_start, &[Step::Certificates], None));
}

#[test]
fn register_first_fresh_never_comes_up() {
    assert_finds(&search(Library::ORIGINAL, register_then_start, &[], None), "never listens");
}

#[test]
fn upstream_fix_holds() {
    assert_finishes(&search(Library::UPSTREAM_FIX, start_then_register, &[], None));
}

#[test]
fn upstream_fix_early_request_panics() {
    let proof = search(Library::UPSTREAM_FIX, start_then_register, &early_call(), None);
    assert_finds(&proof, "nil pointer dereference");
}

#[test]
fn fixed_holds_with_an_early_request() {
    assert_finishes(&search(Library::FIXED, start_then_register, &early_call(), None));
}
