//! Routing, pace and volume, where mosquitto is no guide.

use super::client::PUBACK;
use super::packets::QOS_1;
use super::packets::Version::{V3, V5};
use super::stage::Stage;
use crate::Message;
use crate::fault_broker::{AckPace, matches};
use std::time::Duration;

#[test]
fn overlapping_subscriptions_get_one_copy() {
    let stage = Stage::plain();
    let mut client = stage.subscriber(&V5.named("a"), "#", 0);
    client.subscribe_with("+", 1, &[11, 7]);
    stage.inject("t");
    client.hears(&["t=x q1 [11 7]"]);
}

#[test]
fn a_backlog_of_thousands_arrives_whole_and_in_order() {
    for stage in [Stage::plain(), Stage::ours(true, true)] {
        let mut client = stage.subscriber(&V3.named("a"), "#", 1);
        let payload = "x".repeat(1000);
        for number in 0..5000 {
            stage.broker().publish(&Message::new(number.to_string(), payload.clone()));
        }
        for number in 0..5000 {
            assert_eq!(client.next(), format!("{number}={payload} q1"));
            client.answer(PUBACK);
        }
    }
}

#[test]
fn a_packet_that_is_larger_than_the_buffers_comes_back_whole() {
    let payload = "x".repeat(1 << 20);
    for stage in [Stage::plain(), Stage::ours(true, true)] {
        let mut client = stage.subscriber(&V3.named("a"), "t", 0);
        client.publish("t", &payload, 0);
        assert!(client.next() == format!("t={payload} q0"));
    }
}

#[test]
fn gathered_acknowledgements_are_held_and_then_come_together() {
    let (stage, half) = (Stage::plain(), Duration::from_secs(1));
    stage.broker().pace = AckPace::Gathered(2 * half);
    let mut client = stage.connect(&V3.named("a"));
    for _ in 0..2 {
        client.publish("t", "", QOS_1);
        client.hears(&[]);
        stage.pass(half);
    }
    client.hears(&["PUBACK", "PUBACK"]);
}

#[test]
fn a_client_is_told_why_it_is_refused_where_the_specification_has_a_code() {
    let stage = Stage::plain();
    let mut nameless = stage.connect_as(&V3.named("").lasting(0), "refused 0x02");
    assert_eq!(nameless.next(), "closed");
    assert!(stage.defect().contains("needs clean session 1"));

    let mut client = stage.connect(&V5.named("a"));
    client.link.send(b"\x82\x10\0\x01\0\0\x0a$share/g/#\x04");
    client.is_told(0x82);
    assert!(stage.defect().contains("No Local"));
}

#[test]
fn filters_match_as_in_the_specification_s_examples() {
    let matching =
        [("a", "a/#"), ("a/b/c", "a/#"), ("a/", "a/+"), ("/a", "+/+"), ("$SYS/a", "$SYS/#")];
    for (topic, filter) in matching {
        assert!(matches(topic, filter), "{topic} {filter}");
    }
    let others =
        [("a", "a/+"), ("/a", "+"), ("a/b/c", "a/+"), ("ab", "a/#"), ("A", "a"), ("$SYS/a", "+/a")];
    for (topic, filter) in others {
        assert!(!matches(topic, filter), "{topic} {filter}");
    }
}
