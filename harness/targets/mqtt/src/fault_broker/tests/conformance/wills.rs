use super::super::client::Client;
use super::super::packets::{QOS_1, RETAIN, Version, message_expiry, will_delay};
use super::super::stage::Stage;
use super::{HOUR, SECOND};

fn heir(stage: &Stage, version: Version) -> Client<'_> {
    stage.subscriber(&version.named("heir"), "will", 1)
}

/// A will that mosquitto drops or sends late. By [MQTT-3.1.2-8] it is due once the connection has
/// closed with no DISCONNECT, and either its delay has passed or its session has ended.
fn only_from_ours<'a>(stage: &Stage, will: &'a [&'a str]) -> &'a [&'a str] {
    if stage.is_ours() { will } else { &[] }
}

pub fn a_will_is_for_an_unclean_end(stage: &Stage, version: Version) {
    const WITH_WILL: u8 = 0x04;
    let mut heir = heir(stage, version);
    stage.connect(&version.named("polite").will(0, &[])).disconnect(&[]);
    heir.hears(&[]);
    stage.connect(&version.named("gone").will(QOS_1 | RETAIN, &[])).vanish();
    heir.hears(&["will=gone q1"]);
    heir.subscribe("will", 0);
    heir.hears(&["will=gone q0 retained"]);
    if version == Version::V5 {
        let hello = version.named("asks").will(0, &message_expiry(HOUR));
        stage.connect(&hello).disconnect(&[WITH_WILL]);
        heir.hears(&["will=asks q0"]);
        assert!(heir.last.expiry.is_some());
    }
}

pub fn a_lapsed_keep_alive_closes_and_fires_the_will(stage: &Stage, version: Version) {
    let mut heir = heir(stage, version);
    let mut client = stage.connect(&version.named("mute").keep_alive(2).will(0, &[]));
    stage.pass(3 * SECOND);
    if stage.is_ours() {
        client.is_told(0x8d);
    } else {
        // It does not say why. MQTT 5 allows both, and has the code 0x8D for this alone.
        assert_eq!(client.next(), "closed");
    }
    heir.hears(&["will=mute q0"]);
}

pub fn a_takeover_fires_the_will(stage: &Stage, version: Version) {
    let mut heir = heir(stage, version);
    let hello = |name| version.named(name).lasting(HOUR);
    let _cleaned = stage.connect(&hello("a").will(0, &[]));
    stage.connect(&version.named("a"));
    heir.hears(&["will=a q0"]);
    let _resumed = stage.connect(&hello("b").will(0, &[]));
    stage.resume(&hello("b"));
    heir.hears(only_from_ours(stage, &["will=b q0"]));
}

pub fn a_delayed_will_fires_at_its_delay(stage: &Stage, version: Version) {
    let mut heir = heir(stage, version);
    let hello = |name, delay| version.named(name).lasting(HOUR).will(0, &will_delay(delay));
    stage.connect(&hello("later", HOUR)).vanish();
    stage.connect(&hello("soon", 1)).vanish();
    stage.pass(SECOND);
    heir.hears(&["will=soon q0"]);
    stage.resume(&hello("soon", 1));
}

pub fn a_delayed_will_fires_when_its_session_ends(stage: &Stage, version: Version) {
    let mut heir = heir(stage, version);
    let hello = |name, expiry| version.named(name).lasting(expiry).will(0, &will_delay(HOUR));
    stage.connect(&hello("brief", 1)).vanish();
    stage.pass(SECOND);
    heir.hears(&["will=brief q0"]);
    stage.connect(&hello("none", 0)).vanish();
    heir.hears(only_from_ours(stage, &["will=none q0"]));
    let _taken = stage.connect(&hello("taken", HOUR));
    stage.connect(&version.named("taken"));
    heir.hears(only_from_ours(stage, &["will=taken q0"]));
}

pub fn a_reconnect_cancels_a_delayed_will(stage: &Stage, version: Version) {
    let mut heir = heir(stage, version);
    let hello = version.named("a").lasting(HOUR);
    stage.connect(&hello.clone().will(0, &will_delay(HOUR))).vanish();
    stage.resume(&hello).vanish();
    // The end of the session would fire a will that was still waiting.
    stage.connect(&version.named("a"));
    heir.hears(&[]);
}
