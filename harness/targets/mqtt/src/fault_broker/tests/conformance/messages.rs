use super::super::client::PUBACK;
use super::super::packets::{QOS_1, RETAIN, Version, message_expiry, string};
use super::super::stage::Stage;
use super::{HOUR, SECOND};

pub fn wildcards_match_odd_topics(stage: &Stage, version: Version) {
    let long = format!("a/{}", "x".repeat(20_000));
    let topics = ["a", "a/", "/a", "/", "a//b", "a/b/c", "A/b", "a/é 😀", &long, "$x/a"];
    let cases: [(_, &[&str]); 6] = [
        ("#", &topics[..9]),
        ("+", &["a"]),
        ("a/#", &["a", "a/", "a//b", "a/b/c", "a/é 😀", &long]),
        ("+/+", &["a/", "/a", "/", "A/b", "a/é 😀", &long]),
        ("a/+/b", &["a//b"]),
        ("$x/#", &["$x/a"]),
    ];
    let clients = cases.map(|(filter, _)| stage.subscriber(&version.named(""), filter, 0));
    let mut sender = stage.connect(&version.named("sender"));
    topics.iter().for_each(|topic| sender.publish(topic, "", 0));
    sender.hears(&[]);
    for (mut client, (filter, matching)) in clients.into_iter().zip(cases) {
        let expected: Vec<_> = matching.iter().map(|topic| format!("{topic}= q0")).collect();
        assert_eq!(client.drain(), expected, "{filter}");
    }
}

pub fn the_lower_qos_counts_until_an_unsubscribe(stage: &Stage, version: Version) {
    let mut client = stage.subscriber(&version.named("a"), "t", 0);
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t", "1", QOS_1);
    assert_eq!(client.next(), "t=1 q0");
    client.subscribe("t", 2);
    sender.publish("t", "2", QOS_1);
    assert_eq!(client.next(), "t=2 q1");
    let codes = if version == Version::V5 { [" 0x00", " 0x11"] } else { ["", ""] };
    for code in codes {
        client.unsubscribe("t");
        assert_eq!(client.next(), format!("UNSUBACK{code}"));
    }
    sender.publish("t", "3", 0);
    sender.drain();
    client.hears(&[]);
}

pub fn the_last_retained_message_comes_at_each_subscribe(stage: &Stage, version: Version) {
    let mut client = stage.subscriber(&version.named("a"), "t/+", 1);
    let mut sender = stage.connect(&version.named("sender"));
    sender.publish("t/a", "1", RETAIN);
    sender.publish("t/b", "2", RETAIN);
    sender.publish("t/b", "", RETAIN);
    sender.publish("t/a", "3", RETAIN | QOS_1);
    sender.hears(&["PUBACK"]);
    client.hears(&["t/a=1 q0", "t/b=2 q0", "t/b= q0", "t/a=3 q1"]);
    client.subscribe("t/+", 1);
    client.hears(&["t/a=3 q1 retained"]);
    client.subscribe("t/+", 0);
    client.hears(&["t/a=3 q0 retained"]);
    client.subscribe("$share/group/t/+", 0);
    client.hears(&[]);
}

pub fn subscription_options_are_kept_to(stage: &Stage, version: Version) {
    const NO_LOCAL: u8 = 0x04;
    const AS_PUBLISHED: u8 = 0x08;
    const RETAINED_IF_NEW: u8 = 0x10;
    const RETAINED_NEVER: u8 = 0x20;
    let mut client = stage.subscriber(&version.named("a"), "t", NO_LOCAL);
    let mut other = stage.subscriber(&version.named("b"), "t", AS_PUBLISHED);
    client.publish("t", "1", RETAIN);
    client.hears(&[]);
    other.hears(&["t=1 q0 retained"]);
    other.subscribe("+", RETAINED_NEVER);
    other.hears(&[]);
    other.subscribe_with("#", RETAINED_IF_NEW, &[11, 7]);
    other.hears(&["t=1 q0 retained [11 7]"]);
    other.subscribe("#", RETAINED_IF_NEW);
    other.hears(&[]);
}

pub fn properties_are_passed_on_but_for_the_alias(stage: &Stage, version: Version) {
    const ALIAS: [u8; 3] = [35, 0, 1];
    let text = |id: u8, value| [vec![id], string(value)].concat();
    let user = |value| [text(38, "k"), string(value)].concat();
    let mut client = stage.subscriber(&version.named("a"), "t", 0);
    let mut old = stage.subscriber(&Version::V3.named("old"), "t", 0);
    let (first, last) = ([user("2"), text(3, "type")], [text(8, "r"), text(9, "c"), user("1")]);
    let all = [first.concat(), ALIAS.into(), vec![1, 1], message_expiry(HOUR), last.concat()];
    client.publish_with("t", "1", 0, &all.concat());
    client.publish_with("", "2", 0, &ALIAS);
    client.hears(&["t=1 q0 [1 1] [3 type] [8 r] [9 c] [38 k:2] [38 k:1]", "t=2 q0"]);
    old.hears(&["t=1 q0", "t=2 q0"]);
}

pub fn queued_and_retained_messages_expire(stage: &Stage, version: Version) {
    let hello = version.named("a").lasting(HOUR);
    stage.subscriber(&hello, "t/+", 1).vanish();
    let mut sender = stage.connect(&version.named("sender"));
    for (topic, seconds) in [("t/brief", 1), ("t/long", HOUR)] {
        sender.publish_with(topic, "", QOS_1, &message_expiry(seconds));
    }
    sender.publish_with("t/zero", "", QOS_1, &message_expiry(0));
    for (topic, seconds) in [("r/brief", 1), ("r/long", HOUR)] {
        sender.publish_with(topic, "x", RETAIN, &message_expiry(seconds));
    }
    sender.drain();
    stage.pass(SECOND);
    let is_reduced = |left: Option<u32>| left.is_some_and(|left| (HOUR / 2..HOUR).contains(&left));

    let mut client = stage.resume(&hello);
    assert_eq!(client.next(), "t/long= q1");
    assert!(is_reduced(client.last.expiry), "{:?}", client.last.expiry);
    client.answer(PUBACK);
    client.hears(&["t/zero= q1"]);
    client.subscribe("r/+", 0);
    client.hears(&["r/long=x q0 retained"]);
    assert!(is_reduced(client.last.expiry), "{:?}", client.last.expiry);
}
