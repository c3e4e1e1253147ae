//! Each thing that a real broker does has an agent that fails it, and a twin that does not.

use crate::support::{
    PLAIN, assert_held, cases, command, first_finding, held, impatient, run, run_case, small_agent,
    tried,
};
use crashloop_core::{Finding, Notes, Search, Verdict};
use crashloop_mqtt::{Cut, Interruption, Refusal, Setup, Step, replay};
use std::collections::BTreeSet;
use std::time::Duration;

fn device(flaw: &str, keep_alive: u16) -> Setup {
    impatient(small_agent(&format!("device {flaw} {keep_alive}"), PLAIN))
}

/// The one finding of `flaw` in a case in which the twin passes `check`.
#[track_caller]
fn tells_apart(flaw: &str, keep_alive: u16, steps: &[Step], check: &str) -> Finding {
    let twin = run_case(device("none", keep_alive), steps);
    assert!(twin.findings.is_empty() && held(&twin, check) == 1, "{twin:#?}");
    let outcome = run_case(device(flaw, keep_alive), steps);
    let [finding] = &outcome.findings[..] else { panic!("{outcome:#?}") };
    assert_eq!((outcome.verdict(), &*finding.check), (Verdict::Violated, check), "{finding}");
    finding.clone()
}

fn lost(flaw: &str, by: Interruption) -> Finding {
    tells_apart(
        flaw,
        60,
        &[Step::Interrupted { input: command("lamp"), times: 20, by }],
        "none-lost",
    )
}

#[test]
fn messages_that_come_before_the_handler_are_one_cause_after_a_reset_and_after_a_kill() {
    for by in [Interruption::Away, Interruption::Down] {
        assert_eq!(lost("handles-only-after-suback", by).signature, "queued for its session");
    }
}

#[test]
fn work_that_waits_in_memory_is_lost_by_a_kill_and_that_replays() {
    let finding = lost("acknowledges-before-work", Interruption::Kill);
    assert_eq!((&*finding.signature, finding.advice), ("acknowledged before a kill", false));
    for (flaw, verdict) in
        [("acknowledges-before-work", Verdict::Violated), ("none", Verdict::Held)]
    {
        let mut setup = device(flaw, 60);
        setup.restore(&finding).unwrap();
        assert_eq!(replay(&finding, &setup, &Default::default()).unwrap().verdict(), verdict);
    }
}

#[test]
fn responses_that_are_not_sent_again_are_lost_by_a_reset() {
    let finding = lost("forgets-responses-on-reset", Interruption::Reset { after_packets: 20 });
    assert_eq!(finding.signature, "acknowledged before a reset");
}

#[test]
fn a_long_keep_alive_is_shortened_to_try_a_silent_connection() {
    let finding = tells_apart("never-checks-pings", 600, &[Step::Cut(Cut::Silence)], "recovers");
    assert_eq!(finding.signature, "reconnect after its connection went silent");
}

#[test]
fn an_agent_comes_back_whatever_reason_the_broker_gives_for_closing() {
    for cut in [Cut::Disconnect { reason: 0x8b }, Cut::Lapse, Cut::Takeover] {
        let finding = tells_apart("stops-on-disconnect", 60, &[Step::Cut(cut)], "recovers");
        assert_eq!(finding.signature, "reconnect after the broker closed its connection");
    }
}

#[test]
fn an_agent_tries_again_after_a_refusal() {
    let steps = [Step::Refuse { refusal: Refusal::Unavailable, ms: 200 }];
    let finding = tells_apart("stops-when-refused", 60, &steps, "recovers");
    assert_eq!(finding.signature, "reconnect after the broker refused a connection");
}

#[test]
fn an_exit_with_the_broker_s_reason_code_is_not_taken_for_a_signal() {
    let steps = [Step::Refuse { refusal: Refusal::Unavailable, ms: 200 }];
    let outcome = run_case(device("exits-with-the-reason", 60), &steps);
    assert!(outcome.findings.is_empty() && held(&outcome, "recovers") == 1, "{outcome:#?}");
}

#[test]
fn reconnecting_with_no_pause_goes_against_advice() {
    let steps = [Step::Refuse { refusal: Refusal::Closed, ms: 2000 }];
    assert!(tells_apart("retries-at-once", 60, &steps, "backs-off").advice);
}

#[test]
fn a_retained_command_that_toggles_again_goes_against_advice() {
    let finding =
        tells_apart("obeys-retained", 60, &[Step::Retained(command("lamp"))], "retained-once");
    assert!(
        finding.advice && finding.summary.contains("on replies, the field on goes"),
        "{finding}"
    );
}

const LIMITS: Step = Step::Limits { receive_max: 20, packet_bytes_max: 8192 };

#[test]
fn more_in_flight_than_receive_maximum_is_malformed() {
    let burst = Step::Send { input: command("lamp"), times: 50 };
    let steps = [LIMITS, Step::GatherAcks { ms: 200 }, burst];
    let finding = tells_apart("ignores-receive-maximum", 60, &steps, "well-formed");
    assert!(finding.summary.contains("Receive Maximum"), "{finding}");
}

#[test]
fn a_response_over_maximum_packet_size_is_malformed() {
    let steps = [LIMITS, Step::Send { input: command(&"x".repeat(6000)), times: 1 }];
    let finding = tells_apart("ignores-maximum-packet-size", 60, &steps, "well-formed");
    assert!(finding.summary.contains("Maximum Packet Size"), "{finding}");
}

#[test]
fn a_wildcard_lets_a_topic_with_fewer_levels_through() {
    let finding = first_finding(device("expects-a-name", 60), false);
    assert_eq!(finding.steps, ["sample 1 on commands, a topic with fewer levels"], "{finding}");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_threads_and_files_that_do_not_level_off_go_against_advice() {
    let steps = [Step::Churn(command("lamp"))];
    let finding = tells_apart("remembers-every-name", 60, &steps, "bounded-memory");
    assert_eq!((&*finding.signature, finding.advice), ("memory", true));
    for (flaw, what) in [("leaks-threads", "threads"), ("leaks-files", "open files")] {
        let findings = run_case(device(flaw, 60), &steps).findings;
        assert_eq!(Vec::from_iter(findings.iter().map(|it| &it.signature)), [what]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_under_the_long_load_is_a_hang() {
    let outcome = run_case(device("stalls-when-full", 60), &[Step::Churn(command("lamp"))]);
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|it| &it.check)), ["no-hang"]);
}

#[test]
fn under_a_budget_in_cases_the_slow_stages_take_turns_and_the_twin_holds() {
    let outcome = run(device("none", 1), &cases(1, 180));
    assert_held(&outcome);
    for check in ["recovers", "none-lost", "backs-off", "retained-once"] {
        assert!(held(&outcome, check) > 0, "{check}");
    }
    for tag in ["kill", "silent connection", "connection refused", "broker limits"] {
        assert!(outcome.tags.contains_key(tag), "{tag}");
    }
}

fn briefly() -> Search {
    let mut search = Search::new(1);
    search.time_max = Some(Duration::from_secs(1));
    search.shrink_runs_max = 0;
    search
}

#[test]
fn a_copy_waits_out_a_silence_that_is_longer_than_the_search() {
    let outcome = run(device("never-checks-pings", 1), &briefly());
    let signatures = Vec::from_iter(outcome.findings.iter().map(|it| &it.signature));
    assert_eq!(signatures, ["reconnect after its connection went silent"]);
    assert_eq!(tried(&outcome, "silent connections"), 1);
}

#[test]
fn a_copy_s_finding_is_kept_when_the_search_ends_with_enough_of_its_own() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let flag = folder.path().join("abort");
    // The agent starts to crash only once a copy has found the loss.
    let script = r#"(until test -e "$0"; do sleep 0.05; done; kill -ABRT $$) & exec "$@""#;
    let mut setup = device("handles-only-after-suback", 60);
    setup
        .launch
        .command
        .splice(..0, ["sh", "-c", script, flag.to_str().unwrap()].map(String::from));
    let mut search = briefly();
    search.time_max = Some(Duration::from_secs(300));
    search.findings_max = 1;
    search.skip = ["bounded-memory", "no-hang", "recovers"].map(String::from).into();
    search.notes = Notes::heard_by(move |line| {
        if line.starts_with("none-lost fails") {
            std::fs::write(&flag, "").unwrap();
        }
    });
    let outcome = run(setup, &search);
    let checks = BTreeSet::from_iter(outcome.findings.iter().map(|it| &*it.check));
    assert_eq!(checks, ["no-crash", "none-lost"].into());
}

#[test]
fn an_agent_that_never_reconnects_has_one_finding_however_its_connection_ends() {
    let outcome = run(device("never-reconnects", 1), &briefly());
    assert_eq!(tried(&outcome, "silent connections"), 1);
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|it| &it.signature)), ["reconnect"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_with_a_lock_or_a_database_gets_no_copy_and_no_blame_but_one_with_a_log_gets_copies() {
    for (script, runs_alone) in [
        (r#"exec flock --nonblock "$0" "$@""#, true),
        (r#"exec "$@" 3<>"$0""#, true),
        (r#"exec "$@" 3>>"$0""#, false),
    ] {
        let (mut setup, file) = (device("none", 60), tempfile::NamedTempFile::new().unwrap());
        let wrapper = ["sh", "-c", script, file.path().to_str().unwrap()];
        setup.launch.command.splice(..0, wrapper.map(String::from));
        let search = briefly();
        let outcome = run(setup, &search);
        assert!(outcome.findings.is_empty(), "{outcome:#?}");
        let notes = search.notes.all();
        assert_eq!(notes.iter().any(|it| it.contains("side by side")), runs_alone, "{script}");
    }
}

#[test]
fn a_keep_alive_that_outlasts_the_budget_is_named_with_the_time_that_it_needs() {
    let search = cases(1, 1);
    assert_eq!(tried(&run(small_agent("plain 1", PLAIN), &search), "silent connections"), 0);
    let note =
        "a silent connection was not tried: with a keep-alive of 60 s, that needs --time 200s";
    assert!(search.notes.all().contains(&note.to_owned()), "{:?}", search.notes.all());
}
