//! The checks, on literal histories.

mod measured;

use super::all;
use crate::transcript::TranscriptWriter;
use crate::{CloudEvent, Expectation, Fact, Message, Mode};
use crashloop_core::{History, Judgement};
use std::time::Duration;

const RESET: Fact = Fact::Reset { sessions_lost: false };

fn history(facts: impl IntoIterator<Item = Fact>) -> History<Fact> {
    let mut history = History::new(all());
    for fact in facts {
        history.fact(Duration::ZERO, fact.lane(), fact);
    }
    history
}

/// What `check` makes of `facts`: its signatures, or else the kind of its judgement.
fn judged(check: &str, facts: &[Fact]) -> String {
    let judgements = history(facts.to_vec()).judgements();
    match judgements.into_iter().find(|(info, _)| info.name == check).unwrap().1 {
        Judgement::Violated(all) => all.into_iter().map(|it| it.signature).collect(),
        Judgement::Held => "held".into(),
        Judgement::Untested(_) => "untested".into(),
        Judgement::Unexercised(_) => "unexercised".into(),
        Judgement::Inapplicable => "inapplicable".into(),
    }
}

fn published(message: Message) -> Fact {
    Fact::Published { event: CloudEvent::decode(&message), message, id: 0 }
}

/// The signatures of all violations, when the agent is sent `inputs` and publishes `messages`.
fn violations(inputs: &[Message], messages: &[Message]) -> Vec<String> {
    violations_after_mutations(inputs, &[], messages)
}

fn violations_after_mutations(
    inputs: &[Message],
    mutations: &[Message],
    messages: &[Message],
) -> Vec<String> {
    let sent = |message: &Message, is_mutated| Fact::Sent { message: message.clone(), is_mutated };
    let facts = inputs.iter().map(|it| sent(it, false));
    let facts = facts.chain(mutations.iter().map(|it| sent(it, true)));
    let history = history(facts.chain(messages.iter().cloned().map(published)));
    let violations = history.judgements().into_iter().flat_map(|(_, judgement)| match judgement {
        Judgement::Violated(violations) => violations,
        _ => Vec::new(),
    });
    violations.map(|violation| violation.signature).collect()
}

fn event(id: &str, data: &'static str) -> CloudEvent {
    CloudEvent::new(id, "agent", "t").with_data("application/json", data)
}

#[test]
fn a_retry_is_one_event_even_with_a_new_time_or_in_another_mode() {
    let retry = event("1", "1").with("time", "2026-01-01T00:00:00Z");
    let messages = [event("1", "1").encode("a", Mode::Binary), retry.encode("b", Mode::Structured)];
    assert_eq!(violations(&[], &messages), [""; 0]);
}

#[test]
fn an_id_is_unique_only_within_its_source() {
    let [first, other, clash] =
        [event("1", "1"), event("1", "2").with("source", "b"), event("1", "2")]
            .map(|event| event.encode("a", Mode::BinaryPrefixed));
    assert_eq!(violations(&[], &[first.clone(), other]), [""; 0]);
    assert_eq!(violations(&[], &[first, clash]), ["one id, two events"]);
}

#[test]
fn an_id_made_from_ours_may_repeat_only_if_ours_did() {
    let command = event("c7", "0").encode("in", Mode::Binary);
    let responses = ["1", "2"].map(|data| event("re-c7", data).encode("out", Mode::Binary));
    assert_eq!(violations(std::slice::from_ref(&command), &responses), ["one id, two events"]);
    assert_eq!(violations(&[command.clone(), command], &responses), [""; 0]);
    assert_eq!(violations(&[Message::new("in", r#"{"orderId":"c7"}"#)], &responses), [""; 0]);
}

#[test]
fn an_event_that_lost_its_specversion_is_known_by_its_topic() {
    for mode in Mode::ALL {
        let mut broken = event("2", "1");
        broken.attributes.remove("specversion");
        let mut broken = broken.encode("a", mode);
        broken.content_type = None;
        let messages = [event("1", "1").encode("a", mode), Message::new("a", "offline"), broken];
        assert_eq!(violations(&[], &messages[..2]), [""; 0]);
        assert_eq!(violations(&[], &messages), ["missing attribute"]);
    }
}

#[test]
fn a_time_needs_its_offset() {
    let at =
        |time| violations(&[], &[event("1", "1").with("time", time).encode("a", Mode::Binary)]);
    assert_eq!(at("2026-01-01T10:00:00.5+01:00"), [""; 0]);
    assert_eq!(at("2026-01-01T10:00:00.5"), ["time with no offset"]);
}

#[test]
fn a_time_is_in_rfc_3339_s_form_in_every_mode() {
    for mode in Mode::ALL {
        let at = |time| violations(&[], &[event("1", "1").with("time", time).encode("a", mode)]);
        for time in ["2016-12-31T23:59:60Z", "2026-01-01t10:00:00.1234567891z"] {
            assert_eq!(at(time), [""; 0], "{time}");
        }
        for time in [
            "1700000000",
            "25/12/2026 15:00",
            "",
            "2026-02-30T10:00:00Z",
            "2026-01-01 10:00:00+00:00",
            "2026-01-01T10:00:00+0100",
            "2026-01-01T10:00Z",
        ] {
            assert_eq!(at(time), ["malformed time"], "{time}");
        }
    }
    let number = r#"{"specversion":"1.0","id":"1","source":"s","type":"t","time":1700000000}"#;
    assert_eq!(violations(&[], &[Message::new("a", number)]), ["malformed time"]);
}

#[test]
fn a_name_is_lower_case_letters_and_digits_where_it_is_surely_an_attribute_s() {
    let named = |name, mode| violations(&[], &[event("1", "1").with(name, "x").encode("a", mode)]);
    for mode in [Mode::Structured, Mode::BinaryPrefixed] {
        assert_eq!(named("correlation_ID", mode), ["malformed attribute name"]);
        assert_eq!(named("correlationid2", mode), [""; 0]);
    }
    let bytes = event("1", "1").with_data("application/octet-stream", vec![0xff]);
    for mode in Mode::ALL {
        let mut message = bytes.encode("a", mode);
        message.user_properties.push(("X-Request-ID".into(), "7".into()));
        assert_eq!(violations(&[], &[message]), [""; 0], "{mode:?}");
    }
}

#[test]
fn a_malformed_attribute_that_came_from_us_may_be_copied_into_a_response() {
    let odd = |id| event(id, "1").with("time", "yesterday").with("trace_ID", "x");
    let response = [odd("2").with("trace_id", "x").encode("out", Mode::Structured)];
    assert_eq!(violations(&[], &response), ["malformed attribute name", "malformed time"]);
    for mode in Mode::ALL {
        assert_eq!(violations(&[odd("1").encode("in", mode)], &response), [""; 0], "{mode:?}");
    }
}

#[test]
fn a_time_that_is_copied_from_data_is_excused_only_if_a_mutation_put_it_there() {
    let good = [Message::new("in", r#"{"at":1700000000}"#)];
    let mutations = [r#"{"at":0}"#, r#"{"at":1700000000,"a":1}"#].map(|it| Message::new("in", it));
    let response = |time| [event("1", "1").with("time", time).encode("out", Mode::Binary)];
    let judged = |time| violations_after_mutations(&good, &mutations, &response(time));
    assert_eq!(judged("0"), [""; 0]);
    assert_eq!(judged("1700000000"), ["malformed time"]);
}

#[test]
fn a_time_out_is_a_hang_before_a_reset_and_a_failure_to_recover_after_it() {
    let expectation = Expectation::Respond;
    let met = Fact::Met(expectation);
    let unmet = Fact::Unmet { expectation, waited: Duration::from_secs(5), detail: String::new() };
    let both = |facts: &[Fact]| ["no-hang", "recovers"].map(|check| judged(check, facts));
    let signature = "answer a good message as before";
    assert_eq!(both(&[met.clone(), RESET, met.clone()]), ["held", "held"]);
    assert_eq!(both(&[met, RESET, unmet.clone()]), ["held", signature]);
    assert_eq!(both(&[unmet]), [signature, "untested"]);
}

#[test]
fn a_check_that_calibration_shows_to_apply_is_unexercised_until_a_case_tests_it() {
    for check in ["no-hang", "whole-events", "unique-events"] {
        let calibrated = |it| [Fact::Calibrated { responds: it, responds_with_events: it }, RESET];
        assert_eq!(judged(check, &calibrated(true)), "unexercised");
        assert_eq!(judged(check, &calibrated(false)), "inapplicable");
    }
}

#[test]
fn a_packet_that_the_broker_refuses_is_not_well_formed() {
    let malformed = Fact::Malformed { name: "PUBLISH", defect: "a defect", start: "0".into() };
    assert_eq!(judged("well-formed", &[malformed]), "a defect");
    assert_eq!(judged("well-formed", &[published(Message::new("a", "1"))]), "held");
    assert_eq!(judged("well-formed", &[RESET]), "untested");
}

#[test]
fn an_id_must_be_unique_across_the_cases_of_one_process_but_not_across_processes() {
    let mut writer = TranscriptWriter::default();
    let fresh = Fact::Process(writer.snapshot());
    writer.published(&event("1", "1"));
    let used = Fact::Process(writer.snapshot());
    let [first, second] = ["1", "2"].map(|it| published(event("1", it).encode("a", Mode::Binary)));
    assert_eq!(judged("unique-events", &[used.clone(), second.clone()]), "one id, two events");
    assert_eq!(judged("unique-events", &[used, first, fresh, second]), "held");
}
