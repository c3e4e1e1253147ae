//! SIGTERM in the middle of a request, and a certificate that is renewed on disk.

use crate::support::*;
use crashloop_core::Verdict;
use crashloop_program::Mode;
use crashloop_webhook::Setup;
use std::time::{Duration, Instant};

/// Enough for the first round.
const CASES: u64 = 12;

#[track_caller]
fn assert_passes(yaml: &str, setup: &Setup, check: &str) {
    let explored = search(yaml, setup, &cases(1, CASES));
    assert_holds(&explored);
    assert_eq!(held(&explored.outcome, check), 1, "{:#?}", explored.notes);
}

#[track_caller]
fn assert_left_out(yaml: &str, setup: &Setup, note: &str) {
    let explored = search(yaml, setup, &cases(1, CASES));
    assert_holds(&explored);
    assert!(explored.notes.iter().any(|it| it.contains(note)), "{:#?}", explored.notes);
}

#[test]
#[cfg(target_os = "linux")]
fn a_request_that_is_dropped_at_sigterm_is_advice_and_replays() {
    for flaw in ["dies-at-sigterm", "only-closes-its-port"] {
        let finding = first_finding(PODS, &small_webhook(flaw), "drains", "begun to read");
        assert!(finding.advice && finding.steps == ["SIGTERM in the middle of a request"]);
        if flaw == "dies-at-sigterm" {
            assert_replays(&finding, &small_webhook(flaw), &small_webhook("none"));
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_shell_around_a_graceful_server_is_not_sent_the_signal() {
    assert_passes(PODS, &command(&["sh", "-c", "\"$0\" none; :", &program()]), "drains");
}

#[test]
#[cfg(target_os = "linux")]
fn the_request_is_held_on_the_path_that_a_redirect_leads_to() {
    let (log, mut setup) = (tempfile::NamedTempFile::new().unwrap(), small_webhook("redirects"));
    setup.launch.env.push(("REQUEST_LOG".into(), log.path().display().to_string()));
    let explored = search(PODS, &setup, &cases(1, CASES));
    assert_eq!(held(&explored.outcome, "drains"), 1, "{:#?}", explored.notes);
    let log = std::fs::read_to_string(log.path()).unwrap();
    let count = |path: &str| log.matches(&format!("POST {path}")).count();
    assert_eq!(count("/moved"), count("/mutate") + 1);
}

#[test]
fn a_pre_stop_hook_excuses_a_program_that_dies_at_sigterm() {
    let deployment = "---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhooks, namespace: system, annotations: {crashloop/role: install}}
spec: {template: {spec: {containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]}}}
";
    let setup = small_webhook("dies-at-sigterm");
    assert_left_out(&format!("{PODS}{deployment}"), &setup, "drains does not apply");
}

#[test]
fn a_certificate_may_be_loaded_once_unless_something_renews_it() {
    assert_left_out(PODS, &small_webhook("none"), "nothing in the manifests says");
}

#[test]
fn a_program_may_reload_at_once_or_later_or_exit() {
    for twin in ["reloads", "reloads-slowly", "exits-on-renewal"] {
        assert_passes(&renewed(), &small_webhook(twin), "reloads-certificate");
    }
}

#[test]
fn a_folder_of_the_user_s_is_not_renewed() {
    let (folder, mut setup) = (tempfile::tempdir().unwrap(), small_webhook("none"));
    setup.launch.cert_dir = Some(folder.path().to_owned());
    assert_left_out(&renewed(), &setup, "the files in --cert-dir are not renewed");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs namespaces"]
fn a_fixed_folder_is_renewed_inside_a_sandbox() {
    let (folder, mut setup) = (tempfile::tempdir().unwrap(), small_webhook("reloads"));
    (setup.launch.cert_dir, setup.launch.sandbox) = (Some(folder.path().to_owned()), Mode::On);
    assert_passes(&renewed(), &setup, "reloads-certificate");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs Go"]
fn a_go_server_must_wait_for_its_shutdown() {
    first_finding(PODS, &gate("returns-early"), "drains", "begun to read");
    assert_passes(PODS, &gate("none"), "drains");
}

#[test]
#[ignore = "needs Go"]
fn a_stale_certificate_is_advice_but_one_that_is_polled_for_is_not() {
    let finding =
        first_finding(&renewed(), &gate("never-reloads"), "reloads-certificate", "a renewal");
    assert!(finding.advice);
    assert_replays(&finding, &gate("never-reloads"), &gate("none"));
    first_finding(&renewed(), &gate("reloads-once"), "reloads-certificate", "a second renewal");
}

#[test]
#[ignore = "waits for over a minute under CRASHLOOP_FULL"]
fn a_stale_certificate_is_found_on_the_real_clock_too() {
    let mut budget = cases(1, CASES);
    // Without the time to confirm it, it is only a suspicion.
    budget.deadline = (!is_full()).then(|| Instant::now() + Duration::from_secs(5));
    let outcome = search(&renewed(), &small_webhook("none"), &budget).outcome;
    let verdict = if is_full() { Verdict::Violated } else { Verdict::Inconclusive };
    assert_eq!(outcome.verdict(), verdict, "{outcome:#?}");
}
