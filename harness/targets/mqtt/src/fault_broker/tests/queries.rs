//! What the broker tells the runner.

use super::client::{PUBACK, PUBCOMP, PUBREC};
use super::packets::QOS_1;
use super::packets::Version::{V3, V5};
use super::stage::Stage;
use crate::Message;
use std::time::Duration;

#[test]
fn acknowledgements_may_come_in_any_order_and_count_once_each() {
    let stage = Stage::plain();
    let mut client = stage.subscriber(&V3.named("a"), "#", 1);
    let tickets = ["a", "b"].map(|topic| stage.inject(topic));
    let [first, second] = [(); 2].map(|()| (client.next(), client.last.id).1);
    for id in [second, first, first] {
        client.ack(PUBACK, id);
    }
    client.publish("own", "", QOS_1);
    client.hears(&["PUBACK", "own= q1"]);
    client.answer(PUBACK);
    client.hears(&[]);
    let broker = stage.broker();
    assert_eq!((broker.acknowledged, broker.acknowledgements), (tickets[1], 2));
}

#[test]
fn a_delivery_at_qos_2_is_a_backlog_until_its_pubcomp() {
    let stage = Stage::plain();
    let state = || {
        let broker = stage.broker();
        (broker.has_backlog(), broker.acknowledged, broker.acknowledgements)
    };
    let mut client = stage.subscriber(&V5.named("a"), "t", 2);
    assert_eq!(state(), (false, 0, 0));
    let ticket = stage.inject("t");
    assert_eq!(state(), (true, 0, 0));
    client.hears(&["t=x q2"]);
    client.answer(PUBREC);
    client.hears(&["PUBREL"]);
    assert_eq!(state(), (true, ticket, 0));
    client.answer(PUBCOMP);
    client.hears(&[]);
    assert_eq!(state(), (false, ticket, 1));
}

#[test]
fn a_retained_message_of_ours_comes_at_each_subscribe_until_it_is_forgotten() {
    let stage = Stage::plain();
    let mut client = stage.subscriber(&V3.named("a"), "t", 0);
    stage.broker().publish_retained(&Message::new("t", "x"));
    client.hears(&["t=x q0"]);
    client.subscribe("t", 1);
    client.hears(&["t=x q1 retained"]);
    stage.broker().forget_retained("t");
    client.subscribe("t", 1);
    client.hears(&[]);
}

#[test]
fn versions_and_keep_alives_are_those_of_the_connected_clients() {
    let stage = Stage::plain();
    let state = || {
        let broker = stage.broker();
        (broker.is_all_v5(), broker.keep_alive())
    };
    assert_eq!(state(), (false, None));
    let _new = stage.connect(&V5.named("a"));
    assert_eq!(state(), (true, None));
    let old = [("b", 30), ("c", 7)].map(|(name, it)| stage.connect(&V3.named(name).keep_alive(it)));
    assert_eq!(state(), (false, Some(Duration::from_secs(30))));
    old.into_iter().for_each(|client| client.vanish());
    assert_eq!(state(), (true, None));
}

#[test]
fn messages_are_kept_only_for_a_lasting_session_above_qos_0() {
    let stage = Stage::plain();
    let _passing = stage.subscriber(&V5.named("a"), "passing", 1);
    let mut lasting = stage.subscriber(&V5.named("b").lasting(60), "kept/+", 1);
    lasting.subscribe("once", 0);
    lasting.subscribe("$share/group/shared", 1);
    let kept =
        ["passing", "kept/a", "once", "shared"].map(|it| stage.broker().keeps_messages_on(it));
    assert_eq!(kept, [false, true, false, false]);
    lasting.vanish();
    assert!(!stage.broker().keeps_messages_on("kept/a"));
}
