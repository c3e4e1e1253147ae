use super::super::client::{PUBACK, PUBCOMP, PUBREC, PUBREL};
use super::super::packets::{QOS_1, QOS_2, Version, packet, session_expiry};
use super::super::stage::Stage;
use super::{HOUR, SECOND};

pub fn a_lasting_session_queues_all_but_qos_0(stage: &Stage, version: Version) {
    let hello = version.named("a").lasting(HOUR);
    stage.subscriber(&hello, "t", 2).disconnect(&[]);
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t", "0", 0);
    sender.publish("t", "1", QOS_1);
    sender.publish("t", "2", QOS_2);
    sender.hears(&["PUBACK", "PUBREC"]);
    sender.answer(PUBREL);
    sender.hears(&["PUBCOMP"]);
    stage.resume(&hello).hears(&["t=1 q1", "t=2 q2"]);
}

pub fn a_clean_start_forgets_the_session(stage: &Stage, version: Version) {
    let hello = version.named("a").lasting(HOUR);
    stage.subscriber(&hello, "t", 1).vanish();
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t", "1", QOS_1);
    sender.hears(&["PUBACK"]);
    let mut clean = stage.subscriber(&version.named("a"), "u", 1);
    clean.hears(&[]);
    clean.vanish();
    stage.connect(&hello).hears(&[]);
}

pub fn an_unfinished_delivery_goes_on_where_it_stopped(stage: &Stage, version: Version) {
    let hello = version.named("a").lasting(HOUR);
    let mut client = stage.subscriber(&hello, "t", 2);
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t", "1", QOS_1);
    assert_eq!(client.next(), "t=1 q1");
    let id = client.last.id;
    client.vanish();

    let mut client = stage.resume(&hello);
    client.hears(&["t=1 q1 dup"]);
    assert_eq!(client.last.id, id);
    client.answer(PUBACK);
    sender.publish("t", "2", QOS_2);
    sender.ack(PUBREL, sender.last_id);
    assert_eq!(client.next(), "t=2 q2");
    client.drain();
    client.vanish();

    let mut client = stage.resume(&hello);
    client.hears(&["t=2 q2 dup"]);
    client.answer(PUBREC);
    client.hears(&["PUBREL"]);
    client.vanish();

    let mut client = stage.resume(&hello);
    client.hears(&["PUBREL"]);
    client.answer(PUBCOMP);
    client.hears(&[]);
    client.vanish();
    stage.resume(&hello).hears(&[]);
}

pub fn a_message_at_qos_2_that_is_sent_again_is_routed_once(stage: &Stage, version: Version) {
    const DUPLICATE: u8 = 0x08;
    let mut client = stage.subscriber(&version.named("a"), "t", 0);
    let hello = version.named("sender").lasting(HOUR);
    let mut sender = stage.connect(&hello);
    sender.publish("t", "1", QOS_2);
    sender.hears(&["PUBREC"]);
    sender.vanish();
    let mut sender = stage.resume(&hello);
    sender.drain();
    sender.publish("t", "1", QOS_2 | DUPLICATE);
    sender.hears(&["PUBREC"]);
    sender.answer(PUBREL);
    sender.hears(&["PUBCOMP"]);
    client.hears(&["t=1 q0"]);
}

pub fn a_second_connection_takes_the_session_over(stage: &Stage, version: Version) {
    let hello = version.named("a").lasting(HOUR);
    let mut first = stage.subscriber(&hello, "t", 0);
    let mut second = stage.resume(&hello);
    first.is_told(0x8e);
    second.publish("t", "1", 0);
    second.hears(&["t=1 q0"]);
}

pub fn a_session_expires(stage: &Stage, version: Version) {
    let [none, brief, long] = [("none", 0), ("brief", 1), ("long", HOUR)]
        .map(|(name, seconds)| version.named(name).lasting(seconds));
    for hello in [&none, &brief, &long] {
        stage.connect(hello).vanish();
    }
    let mut present = stage.connect(&version.named("present").lasting(1));
    stage.connect(&none);
    stage.pass(SECOND);
    stage.connect(&brief);
    stage.resume(&long);
    present.hears(&[]);
}

pub fn a_disconnect_changes_the_expiry_of_a_session(stage: &Stage, version: Version) {
    let with_expiry = |seconds| [vec![0], version.block(&session_expiry(seconds))].concat();
    let (shortened, extended) = (version.named("a").lasting(HOUR), version.named("b").lasting(1));
    stage.connect(&shortened).disconnect(&with_expiry(0));
    stage.connect(&shortened);
    stage.connect(&extended).disconnect(&with_expiry(HOUR));
    stage.pass(SECOND);
    stage.resume(&extended);

    let mut too_late = stage.connect(&version.named("c"));
    too_late.link.send(&packet(0xe0, &[&with_expiry(HOUR)]));
    too_late.is_told(0x82);
}
