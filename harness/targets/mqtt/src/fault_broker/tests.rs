//! The broker against a scripted MQTT 3.1.1 client, which does what rumqttd would not put up with.

use super::{AckPace, FaultBroker, Reset, matches};
use crate::{Fact, Message};
use bytes::BytesMut;
use rumqttc::{Connect, LastWill, Packet, PubAck, PubRel, Publish, QoS, Subscribe};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

struct Script {
    broker: FaultBroker,
    socket: TcpStream,
    incoming: BytesMut,
    facts: Vec<Fact>,
}

impl Script {
    fn subscribed(filter: &str) -> Self {
        let broker = FaultBroker::open(&Default::default(), 0, None).unwrap();
        let socket = TcpStream::connect(("127.0.0.1", broker.port().unwrap())).unwrap();
        let mut script = Self { broker, socket, incoming: BytesMut::new(), facts: Vec::new() };
        assert!(!script.connect());
        script.subscribe(filter);
        script
    }

    /// Says whether the session was there.
    fn connect(&mut self) -> bool {
        self.socket = TcpStream::connect(("127.0.0.1", self.broker.port().unwrap())).unwrap();
        self.socket.set_nonblocking(true).unwrap();
        self.incoming.clear();
        let last_will = Some(LastWill::new("will", "gone", QoS::AtMostOnce, true));
        let connect =
            Connect { keep_alive: 0, clean_session: false, last_will, ..Connect::new("a/$b") };
        self.send(Packet::Connect(connect));
        let Packet::ConnAck(ack) = self.receive() else { panic!("no CONNACK") };
        ack.session_present
    }

    fn subscribe(&mut self, filter: &str) {
        self.send(Packet::Subscribe(Subscribe {
            pkid: 1,
            ..Subscribe::new(filter, QoS::AtLeastOnce)
        }));
        assert!(matches!(self.receive(), Packet::SubAck(_)));
    }

    fn send(&mut self, packet: Packet) {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, usize::MAX).unwrap();
        self.socket.write_all(&bytes).unwrap();
    }

    fn publish(&mut self, topic: &str, qos: QoS, pkid: u16) {
        self.send(Packet::Publish(Publish { pkid, ..Publish::new(topic, qos, "x") }));
    }

    fn until<T>(&mut self, found: impl Fn(&mut Self) -> Option<T>) -> T {
        let (started, mut chunk) = (Instant::now(), vec![0; 1 << 16]);
        loop {
            if let Some(found) = found(self) {
                return found;
            }
            assert!(started.elapsed() < Duration::from_secs(60), "{:#?}", self.facts);
            self.facts.extend(self.broker.turn(Duration::from_millis(1)).unwrap());
            let length = self.socket.read(&mut chunk).unwrap_or(0);
            self.incoming.extend_from_slice(&chunk[..length]);
        }
    }

    fn receive(&mut self) -> Packet {
        self.until(|script| Packet::read(&mut script.incoming, usize::MAX).ok())
    }

    fn delivery(&mut self) -> Publish {
        let Packet::Publish(publish) = self.receive() else { panic!("no PUBLISH") };
        publish
    }

    fn inject(&mut self, topic: &str) -> u64 {
        self.broker.publish(&Message::new(topic, "x"))
    }

    fn reset(&mut self, after_packets: u32, sessions_lost: bool) {
        *self.broker.reset() = Some(Reset { after_packets, sessions_lost });
        self.until(|script| (!script.broker.is_reset_pending()).then_some(()));
    }
}

#[test]
fn odd_topics_are_routed_once_each_and_wildcards_leave_out_dollar_topics() {
    let mut script = Script::subscribed("#");
    script.subscribe("$aws/+");
    script.subscribe("+");
    for topic in ["éa", "$SYS/x", "$aws/x", "/"] {
        script.publish(topic, QoS::AtMostOnce, 0);
    }
    assert_eq!([(); 3].map(|()| script.delivery().topic), ["éa", "$aws/x", "/"]);
}

#[test]
fn acknowledgements_may_come_in_any_order() {
    let mut script = Script::subscribed("#");
    let tickets = ["a", "b"].map(|topic| script.inject(topic));
    let [first, second] = [(); 2].map(|()| script.delivery().pkid);
    for pkid in [second, first, first] {
        script.send(Packet::PubAck(PubAck::new(pkid)));
    }
    script.send(Packet::PingReq);
    assert_eq!(script.receive(), Packet::PingResp);
    assert_eq!(script.broker.acknowledged, tickets[1]);
}

#[test]
fn a_backlog_of_thousands_arrives_whole_and_in_order() {
    let mut script = Script::subscribed("#");
    let payload = bytes::Bytes::from(vec![b'x'; 1000]);
    for number in 0..5000 {
        script.broker.publish(&Message::new(number.to_string(), payload.clone()));
    }
    for number in 0..5000 {
        let delivery = script.delivery();
        assert_eq!(delivery.topic, number.to_string());
        script.send(Packet::PubAck(PubAck::new(delivery.pkid)));
    }
}

#[test]
fn a_reset_falls_on_its_boundary_and_a_kept_session_delivers_again() {
    let mut script = Script::subscribed("t/#");
    _ = ["t/1", "t/2"].map(|topic| script.inject(topic));
    script.reset(1, false);
    assert_eq!(script.facts.iter().filter(|it| matches!(it, Fact::Delivered { .. })).count(), 1);
    assert!(script.connect());
    assert_eq!([(); 2].map(|()| script.delivery().dup), [true, false]);

    script.reset(0, true);
    assert!(!script.connect());
    script.subscribe("will");
    assert!(script.delivery().retain);
}

#[test]
fn a_message_at_qos_2_that_is_sent_again_is_routed_once() {
    let mut script = Script::subscribed("t/#");
    script.publish("t/1", QoS::ExactlyOnce, 7);
    script.publish("t/1", QoS::ExactlyOnce, 7);
    script.send(Packet::PubRel(PubRel::new(7)));
    script.publish("t/2", QoS::AtMostOnce, 0);
    let topics = (0..5).filter_map(|_| match script.receive() {
        Packet::Publish(publish) => Some(publish.topic),
        _ => None,
    });
    assert_eq!(topics.collect::<Vec<_>>(), ["t/1", "t/2"]);
}

#[test]
fn gathered_acknowledgements_are_held_and_then_come_together() {
    let mut script = Script::subscribed("none");
    let (started, hold) = (Instant::now(), Duration::from_millis(300));
    script.broker.pace = AckPace::Gathered(hold);
    for pkid in 1..=2 {
        script.publish("t", QoS::AtLeastOnce, pkid);
    }
    assert_eq!(script.receive(), Packet::PubAck(PubAck::new(1)));
    assert!(started.elapsed() >= hold);
    assert_eq!(script.incoming[..], [0x40, 2, 0, 2]);
}

#[test]
fn a_client_is_told_why_it_is_refused_where_the_specification_has_a_code() {
    let nameless: &[u8] = b"\x10\x0c\0\x04MQTT\x04\0\0\0\0\0";
    let no_local = b"\x10\x0d\0\x04MQTT\x05\0\0\0\0\0\0\x82\x10\0\x01\0\0\x0a$share/g/#\x04";
    for (sent, last) in [(nameless, b"\x20\x02\0\x02"), (no_local, b"\xe0\x02\x82\0")] {
        let mut broker = FaultBroker::open(&Default::default(), 0, None).unwrap();
        let mut socket = TcpStream::connect(("127.0.0.1", broker.port().unwrap())).unwrap();
        socket.write_all(sent).unwrap();
        let is_malformed = |fact: Fact| matches!(fact, Fact::Malformed { .. });
        let mut turns = (0..600).map(|_| broker.turn(Duration::from_millis(100)).unwrap());
        assert!(turns.any(|facts| facts.into_iter().any(is_malformed)));
        let mut received = Vec::new();
        socket.read_to_end(&mut received).unwrap();
        assert!(received.ends_with(last), "{received:?}");
    }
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
