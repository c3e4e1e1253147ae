//! Packets as a client writes and reads them, with no code in common with the broker.

use bytes::{Buf, Bytes, BytesMut};
use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V3 = 4,
    V5 = 5,
}

pub const QOS_1: u8 = 0x02;
pub const QOS_2: u8 = 0x04;
pub const RETAIN: u8 = 0x01;

/// What a CONNECT says.
#[derive(Clone)]
pub struct Hello {
    pub version: Version,
    id: &'static str,
    flags: u8,
    keep_alive: u16,
    properties: Vec<u8>,
    will: Vec<u8>,
}

impl Version {
    /// A client with a clean session and no keep-alive.
    pub fn named(self, id: &'static str) -> Hello {
        Hello { version: self, id, flags: 0x02, keep_alive: 0, properties: vec![], will: vec![] }
    }

    /// `properties` behind their length, or nothing before MQTT 5.
    pub fn block(self, properties: &[u8]) -> Vec<u8> {
        match self {
            Self::V3 => Vec::new(),
            Self::V5 => [&[properties.len() as u8], properties].concat(),
        }
    }
}

impl Hello {
    /// Resumes its session, and has it kept for `seconds`, or before MQTT 5 for ever.
    pub fn lasting(mut self, seconds: u32) -> Self {
        self.flags &= !0x02;
        self.with(&session_expiry(seconds))
    }

    pub fn keep_alive(self, keep_alive: u16) -> Self {
        Self { keep_alive, ..self }
    }

    pub fn with(mut self, properties: &[u8]) -> Self {
        self.properties.extend(properties);
        self
    }

    /// Its will is its name, on `will`. The `flags` are those of a PUBLISH.
    pub fn will(mut self, flags: u8, properties: &[u8]) -> Self {
        self.flags |= 0x04 | (flags & 0x06) << 2 | (flags & RETAIN) << 5;
        self.will = [self.version.block(properties), string("will"), string(self.id)].concat();
        self
    }

    pub fn packet(&self) -> Vec<u8> {
        let head = [string("MQTT"), vec![self.version as u8, self.flags]].concat();
        let (keep_alive, block) =
            (self.keep_alive.to_be_bytes(), self.version.block(&self.properties));
        packet(0x10, &[&head, &keep_alive, &block, &string(self.id), &self.will])
    }
}

pub fn message_expiry(seconds: u32) -> Vec<u8> {
    [&[2][..], &seconds.to_be_bytes()].concat()
}

pub fn session_expiry(seconds: u32) -> Vec<u8> {
    [&[17][..], &seconds.to_be_bytes()].concat()
}

pub fn will_delay(seconds: u32) -> Vec<u8> {
    [&[24][..], &seconds.to_be_bytes()].concat()
}

pub fn string(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

pub fn packet(first: u8, parts: &[&[u8]]) -> Vec<u8> {
    let (body, mut out) = (parts.concat(), vec![first]);
    let mut length = body.len();
    while length > 0x7f {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    [out, body].concat()
}

/// A packet from the broker.
#[derive(Default)]
pub struct Received {
    /// All that does not differ between two correct brokers.
    pub text: String,
    pub id: u16,
    pub expiry: Option<u32>,
    /// The numbers among its properties, each with its identifier.
    pub numbers: Vec<(u8, u32)>,
}

/// Takes the first packet from `stream`, once it is whole.
pub fn take(stream: &mut BytesMut, version: Version) -> Option<Received> {
    let mut rest = stream.get(1..)?;
    let length = variable(&mut rest)?;
    let head = stream.len() - rest.len();
    let (first, mut body) = (stream[0], Bytes::copy_from_slice(rest.get(..length)?));
    stream.advance(head + length);
    let mut it = Received::default();
    let codes = |body: &Bytes| body.iter().map(|code| format!(" {code:#04x}")).collect::<String>();
    it.text = match first >> 4 {
        2 => {
            let (resumed, code) = (body.get_u8() == 1, body.get_u8());
            it.read_properties(&mut body, version);
            match code {
                0 if resumed => "resumed".into(),
                0 => "new".into(),
                _ => format!("refused {code:#04x}"),
            }
        }
        3 => {
            let (topic, qos) = (text(&mut body), first >> 1 & 3);
            it.id = if qos > 0 { body.get_u16() } else { 0 };
            let properties = it.read_properties(&mut body, version);
            let flag = |bit: u8, name| if first & bit == 0 { "" } else { name };
            let (payload, dup) = (String::from_utf8_lossy(&body), flag(8, " dup"));
            format!("{topic}={payload} q{qos}{dup}{}{properties}", flag(RETAIN, " retained"))
        }
        kind @ 4..=7 => {
            it.id = body.get_u16();
            let name = ["PUBACK", "PUBREC", "PUBREL", "PUBCOMP"][usize::from(kind - 4)];
            match body.first() {
                Some(failure @ 0x80..) => format!("{name} {failure:#04x}"),
                _ => name.into(),
            }
        }
        kind @ (9 | 11) => {
            it.id = body.get_u16();
            it.read_properties(&mut body, version);
            format!("{}{}", if kind == 9 { "SUBACK" } else { "UNSUBACK" }, codes(&body))
        }
        13 => "PINGRESP".into(),
        14 => format!("DISCONNECT {:#04x}", body[0]),
        _ => panic!("a broker cannot send {first:#x}"),
    };
    Some(it)
}

impl Received {
    /// Gives those that are passed from client to client, in a fixed order.
    fn read_properties(&mut self, body: &mut Bytes, version: Version) -> String {
        let length = if version == Version::V5 { variable(body).unwrap() } else { 0 };
        let (mut block, mut shown) = (body.split_to(length), Vec::new());
        while let Ok(id) = block.try_get_u8() {
            match id {
                2 => self.expiry = Some(block.get_u32()),
                1 => shown.push((id, block.get_u8().to_string())),
                11 => shown.push((id, variable(&mut block).unwrap().to_string())),
                3 | 8 | 9 | 18 => shown.push((id, text(&mut block))),
                38 => shown.push((id, format!("{}:{}", text(&mut block), text(&mut block)))),
                19 | 33 | 34 => self.numbers.push((id, block.get_u16().into())),
                39 => self.numbers.push((id, block.get_u32())),
                _ => panic!("unexpected property {id}"),
            }
        }
        shown.sort_by_key(|(id, _)| *id);
        shown.iter().fold(String::new(), |mut all, (id, value)| {
            let _ = write!(all, " [{id} {value}]");
            all
        })
    }
}

fn text(bytes: &mut Bytes) -> String {
    let length = bytes.get_u16().into();
    String::from_utf8(bytes.split_to(length).into()).unwrap()
}

fn variable(bytes: &mut impl Buf) -> Option<usize> {
    let byte = usize::from(bytes.try_get_u8().ok()?);
    Some(if byte < 0x80 { byte } else { byte & 0x7f | variable(bytes)? << 7 })
}
