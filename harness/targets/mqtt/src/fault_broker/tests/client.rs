//! A client that does only what a script says, and tells what it hears in a few words a packet.

use super::link::Link;
use super::packets::{self, Received, Version, packet, string};
use super::stage::Stage;

pub const PUBACK: u8 = 0x40;
pub const PUBREC: u8 = 0x50;
pub const PUBREL: u8 = 0x62;
pub const PUBCOMP: u8 = 0x70;
pub const PING: [u8; 2] = [0xc0, 0];
const CLOSED: &str = "closed";

pub struct Client<'a> {
    pub link: Link,
    /// The last packet, but for a PINGRESP.
    pub last: Received,
    pub last_id: u16,
    stage: &'a Stage,
    version: Version,
}

impl<'a> Client<'a> {
    pub fn new(stage: &'a Stage, link: Link, version: Version) -> Self {
        Self { link, last: Received::default(), last_id: 0, stage, version }
    }

    /// Waits for the next packet, or for the end of the connection.
    #[track_caller]
    pub fn next(&mut self) -> String {
        let received = self.stage.until(|| {
            self.link.pump();
            let received = packets::take(&mut self.link.incoming, self.version);
            received.map(Some).or(self.link.ending.map(|_| None))
        });
        let Some(received) = received else { return CLOSED.into() };
        let text = received.text.clone();
        if text != "PINGRESP" {
            self.last = received;
        }
        text
    }

    /// Asserts that exactly this has been sent to it by now.
    #[track_caller]
    pub fn hears(&mut self, expected: &[&str]) {
        assert_eq!(self.drain(), expected);
    }

    /// Asserts that it is sent a DISCONNECT, if it speaks MQTT 5, and is then closed.
    #[track_caller]
    pub fn is_told(&mut self, reason: u8) {
        if self.version == Version::V5 {
            assert_eq!(self.next(), format!("DISCONNECT {reason:#04x}"));
        }
        assert_eq!(self.next(), CLOSED);
    }

    /// All that the broker has for it. A PINGRESP may overtake other packets, but a second cannot.
    #[track_caller]
    pub fn drain(&mut self) -> Vec<String> {
        let mut heard = Vec::new();
        for _ in 0..2 {
            self.link.send(&PING);
            loop {
                match self.next() {
                    text if text == "PINGRESP" => break,
                    text if text == CLOSED => return [heard, vec![text]].concat(),
                    text => heard.push(text),
                }
            }
        }
        heard
    }

    /// `options` is the QoS, and in MQTT 5 more.
    #[track_caller]
    pub fn subscribe(&mut self, filter: &str, options: u8) {
        self.subscribe_with(filter, options, &[]);
    }

    #[track_caller]
    pub fn subscribe_with(&mut self, filter: &str, options: u8, properties: &[u8]) {
        let block = self.version.block(properties);
        self.link.send(&packet(0x82, &[&[0xff, 0], &block, &string(filter), &[options]]));
        assert_eq!(self.next(), format!("SUBACK {:#04x}", options & 3));
    }

    pub fn unsubscribe(&mut self, filter: &str) {
        self.link.send(&packet(0xa2, &[&[0xff, 0], &self.version.block(&[]), &string(filter)]));
    }

    pub fn publish(&mut self, topic: &str, payload: &str, flags: u8) {
        self.publish_with(topic, payload, flags, &[]);
    }

    pub fn publish_with(&mut self, topic: &str, payload: &str, flags: u8, properties: &[u8]) {
        self.last_id += 1;
        let id = &self.last_id.to_be_bytes()[..if flags & 6 == 0 { 0 } else { 2 }];
        let block = self.version.block(properties);
        self.link.send(&packet(0x30 | flags, &[&string(topic), id, &block, payload.as_bytes()]));
    }

    pub fn ack(&mut self, kind: u8, id: u16) {
        self.link.send(&packet(kind, &[&id.to_be_bytes()]));
    }

    /// Answers the last packet that it heard.
    pub fn answer(&mut self, kind: u8) {
        self.ack(kind, self.last.id);
    }

    /// Sends a DISCONNECT with this body, and waits for the broker to close.
    #[track_caller]
    pub fn disconnect(mut self, body: &[u8]) {
        self.link.send(&packet(0xe0, &[body]));
        while self.next() != CLOSED {}
    }

    /// Ends with no DISCONNECT, and waits for the broker to notice.
    #[track_caller]
    pub fn vanish(mut self) {
        self.link.hang_up();
        while self.next() != CLOSED {}
    }
}
