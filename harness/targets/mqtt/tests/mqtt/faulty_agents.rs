//! Each check has an agent that fails it.

use crate::support::{EVENT, PLAIN, cases, first_finding, impatient, run, small_agent};
use crashloop_core::{Finding, Reproduction, Verdict};
use crashloop_mqtt::replay;

#[track_caller]
fn fails(habit: &str, check: &str, summary: &str) -> Finding {
    let finding = first_finding(impatient(small_agent(habit, PLAIN)), false);
    assert_eq!(finding.check, check, "{finding}");
    assert!(finding.summary.contains(summary), "{finding}");
    finding
}

#[test]
fn a_panic_is_tied_to_its_message_and_replays_until_it_is_fixed() {
    let finding = first_finding(small_agent("panics-without-name", EVENT), true);
    assert_eq!(finding.check, "no-crash");
    assert_eq!(finding.steps.len(), 1);
    assert!(finding.steps[0].ends_with("that is {}"), "{finding}");
    assert!(
        matches!(finding.reproduction, Reproduction::Rate { reproduced: 1.., .. }),
        "{finding}"
    );
    for (habit, verdict) in [("panics-without-name", Verdict::Violated), ("sound", Verdict::Held)] {
        let mut setup = small_agent(habit, "");
        setup.restore(&finding).unwrap();
        assert_eq!(replay(&finding, &setup, &Default::default()).unwrap().verdict(), verdict);
    }
}

#[test]
fn an_exit_on_a_bad_message_is_a_crash() {
    let finding = fails("exits-on-empty", "no-crash", "exited with status 1");
    assert_eq!(finding.steps, ["sample 1 on commands/lamp, with a payload that is empty"]);
}

#[test]
fn a_worker_that_stalls_behind_a_live_connection_is_a_hang() {
    let finding = fails("stalls-on-null", "no-hang", "does not answer a good message");
    assert!(finding.steps[0].ends_with("null"), "{finding}");
}

#[test]
fn a_packet_that_breaks_a_rule_is_malformed() {
    fails("asks-for-wildcard-replies", "well-formed", "the response topic");
}

#[test]
fn an_event_without_its_source_is_not_whole() {
    fails("drops-source-on-error", "whole-events", "\"source\" is missing");
}

#[test]
fn ids_that_start_again_with_each_connection_are_not_unique() {
    fails("restarts-ids", "unique-events", "two different events");
}

#[test]
fn an_agent_that_never_reconnects_does_not_recover() {
    fails("never-reconnects", "recovers", "does not reconnect");
}

#[test]
fn an_agent_that_counts_on_its_session_does_not_recover_without_it() {
    let finding = fails("trusts-its-session", "recovers", "does not subscribe again");
    assert_eq!(finding.steps, ["a reset, and no session to come back to"]);
}

#[test]
fn another_answer_after_a_reset_is_no_recovery() {
    let finding = fails("forgets-its-settings", "recovers", "does not answer a good message");
    assert!(
        finding.detail.unwrap().contains("response now: a message on replies, status = \"unset\"")
    );
}

#[test]
fn a_publisher_that_a_reset_silences_does_not_recover() {
    let finding = first_finding(impatient(small_agent("ticks-until-reset", "")), false);
    assert!(
        finding.summary.starts_with("after a reset, the agent does not go on publishing"),
        "{finding}"
    );
}

#[test]
fn a_skipped_crash_does_not_hide_the_hang_that_follows_it() {
    let mut search = cases(1, 30);
    search.skip = vec!["no-crash".to_owned()];
    search.findings_max = 1;
    search.shrink_runs_max = 0;
    let outcome = run(impatient(small_agent("panics-without-name", PLAIN)), &search);
    assert_eq!(outcome.findings[0].check, "no-hang");
    assert!(outcome.findings[0].steps[0].ends_with("that is {}"), "{}", outcome.findings[0]);
}

#[test]
fn a_crash_that_only_calibration_meets_keeps_the_run_from_passing() {
    let samples = format!("{PLAIN}\n---\n{{topic: commands/lamp, payload: {{}}}}");
    let mut setup = small_agent("panics-without-name", &samples);
    let script =
        r#"test -e "$TMPDIR/ran" && exec "$0" "$1" sound; touch "$TMPDIR/ran"; exec "$0" "$@""#;
    setup.launch.command.splice(..0, ["sh", "-c", script].map(String::from));
    let outcome = run(setup, &cases(1, 2));
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
    let [doubt] = &outcome.doubts()[..] else { panic!("{outcome:#?}") };
    assert!(doubt.contains("crashed in calibration") && doubt.contains("no name"), "{doubt}");
}
