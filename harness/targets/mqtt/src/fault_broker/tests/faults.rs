//! Resets, cuts and refusals, over every transport.

use super::client::PING;
use super::link::Ending;
use super::packets::{QOS_1, RETAIN, Version, will_delay};
use super::stage::Stage;
use crate::fault_broker::Reset;
use crate::{Cut, Fact, Refusal};
use std::time::Duration;

#[test]
fn a_reset_falls_on_its_boundary_and_a_kept_session_delivers_again() {
    Stage::everywhere(|stage, version| {
        let hello = version.named("a/$b").lasting(60).will(RETAIN, &will_delay(30));
        let mut client = stage.subscriber(&hello, "t/#", 1);
        _ = ["t/1", "t/2"].map(|topic| stage.inject(topic));
        stage.reset(1, false, None);
        while client.next() != "closed" {}
        assert_eq!(client.link.ending, Some(Ending::Reset));
        assert_eq!(stage.mishaps(), [Fact::Reset { sessions_lost: false }]);
        let mut client = stage.resume(&hello);
        client.hears(&["t/1=x q1 dup", "t/2=x q1"]);

        stage.reset(0, true, None);
        stage.subscriber(&hello, "will", 0).hears(&["will=a/$b q0 retained"]);
    });
}

#[test]
fn a_cut_says_why_and_closes_in_order_though_bytes_are_unread() {
    let busy = Cut::Disconnect { reason: 0x89 };
    for (cut, reason, session) in
        [(Cut::Lapse, 0x8d, "resumed"), (busy, 0x89, "resumed"), (Cut::Takeover, 0x8e, "new")]
    {
        Stage::everywhere(|stage, version| {
            let hello = version.named("a").lasting(60).will(RETAIN, &[]);
            let mut client = stage.connect(&hello);
            client.link.send(&PING.repeat(150_000));
            stage.reset(0, false, Some(cut));
            client.is_told(reason);
            assert_eq!(client.link.ending, Some(Ending::Fin));
            assert_eq!(stage.mishaps(), [Fact::Cut(cut)]);
            let mut client = stage.connect_as(&hello, session);
            client.subscribe("will", 0);
            client.hears(&["will=a q0 retained"]);
        });
    }
}

#[test]
fn no_disconnect_comes_before_a_connack() {
    let stage = Stage::plain();
    let cut = Some(Cut::Disconnect { reason: 0x8b });
    *stage.broker().reset() = Some(Reset { after_packets: 1, sessions_lost: false, cut });
    stage.connect_as(&Version::V5.named("a"), "closed");
}

#[test]
fn a_closed_socket_is_given_up_if_the_client_keeps_it() {
    let stage = Stage::plain();
    let mut client = stage.connect(&Version::V5.named("a"));
    stage.reset(0, false, Some(Cut::Lapse));
    client.is_told(0x8d);
    stage.turn();
    assert_eq!(stage.broker().next_due(), Some(stage.now.get() + Duration::from_secs(1)));
    stage.pass(Duration::from_secs(1));
    assert_eq!(stage.broker().next_due(), None);
}

#[test]
fn a_silence_swallows_all_and_spares_a_client_with_no_keep_alive() {
    Stage::everywhere(|stage, version| {
        let hello = version.named("a").lasting(3600).keep_alive(5).will(0, &[]);
        let mut client = stage.subscriber(&hello, "t", 1);
        let mut spared = stage.subscriber(&version.named("spared"), "#", 0);
        let bytes_read = client.link.bytes_read;
        spared.publish("u", "", QOS_1);
        stage.reset(1, false, Some(Cut::Silence));
        let mut heard = spared.drain();
        heard.sort();
        assert_eq!(heard, ["PUBACK", "u= q0", "will=a q0"]);
        assert_eq!(stage.broker().connections(), 1);
        assert_eq!(stage.broker().subscriptions().count(), 1);

        stage.inject("t");
        client.publish("u", "lost", QOS_1);
        client.link.send(&PING);
        stage.pass(Duration::from_secs(600));
        spared.hears(&["t=x q0"]);
        let mut back = stage.resume(&hello);
        back.hears(&["t=x q1"]);
        client.link.pump();
        assert_eq!((client.link.bytes_read, client.link.ending), (bytes_read, None));
        client.vanish();
        assert_eq!(stage.mishaps(), [Fact::Cut(Cut::Silence)]);
    });
}

#[test]
fn a_silence_waits_for_a_connect_and_ends_with_a_clear() {
    let stage = Stage::plain();
    let cut = Some(Cut::Silence);
    *stage.broker().reset() = Some(Reset { after_packets: 0, sessions_lost: false, cut });
    let mut client = stage.dial(Version::V3);
    stage.turn();
    assert!(stage.broker().is_reset_pending());
    client.link.send(&Version::V3.named("a").keep_alive(5).packet());
    stage.until(|| (!stage.broker().is_reset_pending()).then_some(()));
    stage.broker().clear().unwrap();
    assert_eq!(client.next(), "closed");
}

#[test]
fn an_unavailable_broker_touches_no_session_and_no_will() {
    Stage::everywhere(|stage, version| {
        let mut present = stage.subscriber(&version.named("a"), "will", 0);
        stage.broker().refusal = Some(Refusal::Unavailable);
        let code = if version == Version::V5 { "refused 0x88" } else { "refused 0x03" };
        let mut client = stage.connect_as(&version.named("a").will(0, &[]), code);
        assert_eq!(client.next(), "closed");
        present.hears(&[]);
        assert_eq!(stage.mishaps(), [Fact::Refused(Refusal::Unavailable)]);
        assert_eq!(stage.broker().handshake_error, None);
    });
}

#[test]
fn a_closed_port_reads_nothing_until_it_is_open_again() {
    Stage::everywhere(|stage, version| {
        stage.broker().refusal = Some(Refusal::Closed);
        let mut link = stage.link();
        link.send(b"POST / HTTP/1.1\r\n\r\n");
        stage.until(|| {
            link.pump();
            link.ending
        });
        assert_eq!((link.bytes_read, stage.broker().handshake_error.take()), (0, None));
        assert_eq!(stage.mishaps(), [Fact::Refused(Refusal::Closed)]);
        stage.broker().refusal = None;
        stage.connect(&version.named("a"));
    });
}
