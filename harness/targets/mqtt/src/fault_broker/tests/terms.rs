//! The keep-alive, and the limits that a CONNACK announces.

use super::client::{PING, PUBACK};
use super::packets::Version::{V3, V5};
use super::packets::{QOS_1, will_delay};
use super::stage::Stage;
use crate::fault_broker::terms::TIME_TO_READ_TERMS;
use crate::fault_broker::{AckPace, Terms};
use crate::{Cut, Fact};
use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
const LIMITED: Terms =
    Terms { server_keep_alive: None, receive_max: Some(2), packet_bytes_max: Some(50) };

/// How long until the broker's next timer.
fn next_timer(stage: &Stage) -> Option<Duration> {
    stage.until(|| (!stage.broker().has_work).then_some(()));
    stage.broker().next_due().map(|due| due - stage.now.get())
}

fn limited() -> Stage {
    let stage = Stage::plain();
    stage.broker().terms = LIMITED;
    stage.broker().pace = AckPace::Gathered(60 * SECOND);
    stage
}

#[test]
fn a_keep_alive_lapses_one_and_a_half_periods_after_the_last_packet() {
    let stage = Stage::plain();
    let mut client = stage.connect(&V5.named("a").keep_alive(10));
    stage.pass(14 * SECOND);
    client.hears(&[]);
    assert_eq!(next_timer(&stage), Some(15 * SECOND));
    stage.pass(15 * SECOND);
    client.is_told(0x8d);
    assert_eq!(stage.mishaps(), [Fact::Cut(Cut::Lapse)]);
}

#[test]
fn what_arrives_after_the_poll_is_read_before_a_keep_alive_is_judged() {
    let stage = Stage::plain();
    let mut client = stage.connect(&V3.named("a").keep_alive(1));
    next_timer(&stage);
    client.link.send(&PING);
    stage.until(|| {
        let mut broker = stage.broker();
        broker.wait(60 * SECOND).unwrap();
        (!broker.events.is_empty()).then(|| broker.events.clear())
    });
    let facts = stage.broker().work(stage.now.get() + 60 * SECOND).unwrap();
    assert!(!facts.contains(&Fact::Cut(Cut::Lapse)));
    assert_eq!(client.next(), "PINGRESP");
}

#[test]
fn the_laxer_of_the_two_keep_alives_is_enforced() {
    for (theirs, ours, lapse) in [(60, 2, Some(90)), (2, 60, Some(90)), (0, 2, None), (2, 0, None)]
    {
        let stage = Stage::plain();
        stage.broker().terms.server_keep_alive = Some(ours);
        let client = stage.connect(&V5.named("a").keep_alive(theirs));
        assert!(client.last.numbers.contains(&(19, ours.into())));
        assert_eq!(next_timer(&stage), lapse.map(Duration::from_secs));
    }
}

#[test]
fn wills_and_sessions_show_as_timers() {
    let stage = Stage::plain();
    stage.connect(&V5.named("a").lasting(30).will(0, &will_delay(10))).vanish();
    stage.connect(&V3.named("for ever").lasting(0)).vanish();
    assert_eq!(next_timer(&stage), Some(10 * SECOND));
    stage.pass(10 * SECOND);
    assert_eq!(next_timer(&stage), Some(20 * SECOND));
    stage.pass(20 * SECOND);
    assert_eq!(next_timer(&stage), None);
}

#[test]
fn terms_bind_once_an_acknowledgement_shows_that_they_were_read() {
    let stage = limited();
    let mut client = stage.subscriber(&V5.named("a"), "t", 1);
    stage.broker().terms = Terms::default();
    for _ in 0..5 {
        client.publish("early", &"x".repeat(100), QOS_1);
    }
    stage.inject("t");
    client.hears(&["t=x q1"]);
    client.answer(PUBACK);
    client.publish("u", "", QOS_1);
    client.publish("u", "", QOS_1);
    client.hears(&[]);
    client.publish("u", "", QOS_1);
    client.is_told(0x93);
    assert!(stage.defect().contains("Receive Maximum"));
}

#[test]
fn an_acknowledgement_frees_its_place_only_when_it_is_sent() {
    let stage = limited();
    let mut client = stage.connect(&V5.named("a"));
    stage.pass(TIME_TO_READ_TERMS);
    for _ in 0..2 {
        client.publish("u", "", QOS_1);
        client.publish("u", "", QOS_1);
        client.hears(&[]);
        stage.pass(60 * SECOND);
        client.hears(&["PUBACK", "PUBACK"]);
    }
}

#[test]
fn one_byte_over_the_maximum_packet_size_is_a_defect() {
    let stage = limited();
    let mut client = stage.connect(&V5.named("a"));
    stage.pass(TIME_TO_READ_TERMS);
    client.publish("t", &"x".repeat(45), 0);
    client.is_told(0x95);
    assert!(stage.defect().contains("Maximum Packet Size"));
    assert_eq!(stage.broker().largest_packet, 51);
}

#[test]
fn a_client_that_cannot_be_told_the_terms_is_not_held_to_them() {
    let stage = limited();
    let mut client = stage.connect(&V3.named("a"));
    stage.pass(TIME_TO_READ_TERMS);
    for _ in 0..5 {
        client.publish("t", &"x".repeat(100), QOS_1);
    }
    client.hears(&[]);
}
