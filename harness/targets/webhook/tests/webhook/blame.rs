//! Which of the errors that a program logs are its own fault.

use crate::support::*;

#[test]
fn an_exception_for_a_connection_that_we_closed_is_excused() {
    assert_holds(&search(PODS, &small_webhook("logs-closed-connections"), &cases(1, 12)));
}

#[test]
fn an_exception_for_an_error_status_is_excused_only_if_the_api_server_returned_it() {
    assert_holds(&search(PODS, &small_webhook("meets-a-conflict"), &cases(1, 3)));
    let finding = first_finding(PODS, &small_webhook("invents-a-conflict"), "no-crash", "(409)");
    assert!(finding.log.as_ref().unwrap().contains("creating a namespace"), "{finding}");
}

#[test]
fn a_runtime_error_that_is_logged_with_no_stack_is_advice() {
    let finding = first_finding(PODS, &small_webhook("logs-a-bug"), "no-crash", "with no stack");
    assert!(finding.advice && finding.steps[0].starts_with("UPDATE"), "{finding}");
}

#[test]
fn a_skipped_crash_does_not_explain_away_the_request_that_failed() {
    let checks_violated = |skip: &[&str]| {
        let mut budget = cases(1, 3);
        budget.skip = skip.iter().map(|check| (*check).to_owned()).collect();
        budget.shrink_runs_max = 0;
        let findings = search(PODS, &small_webhook("delete-panics"), &budget).outcome.findings;
        Vec::from_iter(findings.into_iter().map(|finding| finding.check))
    };
    assert_eq!(checks_violated(&[]), ["no-crash"]);
    assert_eq!(checks_violated(&["no-crash"]), ["valid-reply"]);
}
