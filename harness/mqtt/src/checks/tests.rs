//! The checks on events, on literal histories.

use super::{Memory, all};
use crate::{CloudEvent, Fact, Message, Mode};
use crashloop_core::{History, Judgement};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

/// The signatures of all violations, when the agent is sent `inputs` and publishes `messages`.
fn violations(inputs: &[Message], messages: &[Message]) -> Vec<String> {
    let memory = Rc::new(RefCell::new(Memory::default()));
    inputs.iter().for_each(|input| memory.borrow_mut().inputs.sent(input));
    let mut history = History::new(all(&memory));
    for message in messages.iter().cloned() {
        let published = Fact::Published { event: CloudEvent::decode(&message), message, id: 0 };
        history.fact(Duration::ZERO, "agent", published);
    }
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
    let replies = ["1", "2"].map(|data| event("re-c7", data).encode("out", Mode::Binary));
    assert_eq!(violations(std::slice::from_ref(&command), &replies), ["one id, two events"]);
    assert_eq!(violations(&[command.clone(), command], &replies), [""; 0]);
    assert_eq!(violations(&[Message::new("in", r#"{"orderId":"c7"}"#)], &replies), [""; 0]);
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
