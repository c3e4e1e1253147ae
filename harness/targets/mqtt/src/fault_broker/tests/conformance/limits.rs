use super::super::client::{PUBACK, PUBREL};
use super::super::packets::{QOS_1, QOS_2, Version};
use super::super::stage::Stage;
use super::SECOND;
use crate::fault_broker::Terms;

/// The limits that the broker has in the script of this name.
pub fn terms_of(script: &str) -> Terms {
    let limited = Terms { receive_max: Some(2), packet_bytes_max: Some(100), ..Terms::default() };
    if script.starts_with("the_broker_s") { limited } else { Terms::default() }
}

/// The same limits, as mosquitto is told them.
pub fn configuration(terms: Terms) -> String {
    let messages = terms.receive_max.map(|count| format!("max_inflight_messages {count}\n"));
    let bytes = terms.packet_bytes_max.map(|bytes| format!("max_packet_size {bytes}\n"));
    messages.into_iter().chain(bytes).collect()
}

pub fn a_client_s_receive_maximum_is_kept_to(stage: &Stage, version: Version) {
    let mut client = stage.subscriber(&version.named("a").with(&[33, 0, 2]), "t", 1);
    let mut sender = stage.connect(&version.named("sender"));
    for payload in ["1", "2", "3"] {
        sender.publish("t", payload, QOS_1);
    }
    sender.drain();
    client.hears(&["t=1 q1", "t=2 q1"]);
    client.answer(PUBACK);
    client.hears(&["t=3 q1"]);
}

pub fn a_client_is_not_sent_what_is_too_large_for_it(stage: &Stage, version: Version) {
    let mut client = stage.subscriber(&version.named("a").with(&[39, 0, 0, 0, 40]), "t", 1);
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t", &"x".repeat(40), QOS_1);
    sender.publish("t", "small", QOS_1);
    sender.drain();
    client.hears(&["t=small q1"]);
}

pub fn the_broker_s_receive_maximum_is_enforced(stage: &Stage, version: Version) {
    let mut client = stage.connect(&version.named("a"));
    assert!(client.last.numbers.contains(&(33, 2)));
    stage.pass(SECOND);
    client.publish("t", "", QOS_2);
    client.publish("t", "", QOS_2);
    client.publish("t", "", 0);
    client.hears(&["PUBREC", "PUBREC"]);
    client.answer(PUBREL);
    client.hears(&["PUBCOMP"]);
    client.publish("t", "", QOS_2);
    client.hears(&["PUBREC"]);
    client.publish("t", "", QOS_2);
    if stage.is_ours() {
        client.is_told(0x93);
    } else {
        // It drops only the message. Section 3.3.4 of MQTT 5 has the broker disconnect with 0x93.
        client.hears(&["PUBREC 0x97"]);
    }
}

pub fn the_broker_s_maximum_packet_size_is_enforced(stage: &Stage, version: Version) {
    // The fixed header, the topic and the length of the properties.
    const OVERHEAD: usize = 6;
    let mut client = stage.connect(&version.named("a"));
    assert!(client.last.numbers.contains(&(39, 100)));
    stage.pass(SECOND);
    client.publish("t", &"x".repeat(100 - OVERHEAD), 0);
    client.hears(&[]);
    client.publish("t", &"x".repeat(110), 0);
    client.is_told(0x95);
}
