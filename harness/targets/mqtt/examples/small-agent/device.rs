//! A lamp on MQTT 5 with a lasting session. It has its own client, so that each flaw is one `if`.
//!
//! Each command on `commands/NAME` toggles the lamp, and gets one response.

use bytes::BytesMut;
use rumqttc::v5::mqttbytes::v5::{
    ConnAck, Connect, ConnectProperties, ConnectReturnCode, Filter, Packet, PingReq, PubAck,
    Publish, Subscribe,
};
use rumqttc::v5::mqttbytes::{Error, QoS};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(10);
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);
const WORK_TIME: Duration = Duration::from_millis(30);
const NAMES_MAX: usize = 200;
const ENTRY_BYTES: usize = 20_000;

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    None,
    /// No flaw: it exits with the reason code of a refusal, to be restarted.
    ExitsWithTheReason,
    HandlesOnlyAfterSuback,
    AcknowledgesBeforeWork,
    ForgetsResponsesOnReset,
    NeverChecksPings,
    NeverReconnects,
    StopsOnDisconnect,
    StopsWhenRefused,
    RetriesAtOnce,
    ObeysRetained,
    IgnoresReceiveMaximum,
    IgnoresMaximumPacketSize,
    ExpectsAName,
    RemembersEveryName,
    LeaksThreads,
    LeaksFiles,
    StallsWhenFull,
}

struct Device {
    flaw: Flaw,
    keep_alive: u16,
    is_on: bool,
    /// Responses that the broker has not acknowledged, each with the command to acknowledge then.
    responses: VecDeque<(Publish, Option<u16>)>,
    last_id: u16,
    names: VecDeque<Vec<u8>>,
}

struct Link {
    socket: TcpStream,
    incoming: BytesMut,
    keep_alive: Duration,
    receive_max: usize,
    packet_bytes_max: usize,
    /// How many of the first responses have been sent on this connection.
    in_flight: usize,
    is_subscribed: bool,
}

pub fn run(broker: SocketAddr, flaw: Flaw, keep_alive: u16) {
    let (responses, names) = Default::default();
    let mut device = Device { flaw, keep_alive, is_on: false, responses, last_id: 0, names };
    loop {
        let Err(cause) = device.converse(broker);
        let stops = match cause.kind() {
            ErrorKind::ConnectionAborted => flaw == Flaw::StopsOnDisconnect,
            ErrorKind::ConnectionRefused => flaw == Flaw::StopsWhenRefused,
            _ => false,
        };
        if cause.kind() == ErrorKind::ConnectionRefused && flaw == Flaw::ExitsWithTheReason {
            std::process::exit(0x88);
        }
        if stops || flaw == Flaw::NeverReconnects {
            stall();
        }
        if flaw == Flaw::ForgetsResponsesOnReset {
            device.responses.clear();
        }
        if flaw != Flaw::RetriesAtOnce {
            thread::sleep(RECONNECT_PAUSE);
        }
    }
}

impl Device {
    fn converse(&mut self, broker: SocketAddr) -> io::Result<std::convert::Infallible> {
        let mut link = Link::connect(broker, self.keep_alive)?;
        // The broker sends these commands again, since they were never acknowledged.
        self.responses.retain(|(_, command)| command.is_none());
        let filter = Filter::new("commands/#", QoS::AtLeastOnce);
        link.send(Packet::Subscribe(Subscribe { pkid: u16::MAX, ..Subscribe::new(filter, None) }))?;
        let (mut heard, mut pinged, mut worked) = (Instant::now(), Instant::now(), Instant::now());
        loop {
            if let Some(packet) = link.receive()? {
                heard = Instant::now();
                self.take(packet, &mut link)?;
            } else if heard.elapsed() > 2 * link.keep_alive && self.flaw != Flaw::NeverChecksPings {
                return Err(ErrorKind::TimedOut.into());
            }
            if pinged.elapsed() > link.keep_alive / 2 {
                link.send(Packet::PingReq(PingReq))?;
                pinged = Instant::now();
            }
            let window = match self.flaw {
                Flaw::IgnoresReceiveMaximum => usize::MAX,
                Flaw::AcknowledgesBeforeWork if worked.elapsed() < WORK_TIME => 0,
                Flaw::AcknowledgesBeforeWork | Flaw::ForgetsResponsesOnReset => 1,
                _ => link.receive_max,
            };
            while link.in_flight < window.min(self.responses.len()) {
                link.send(Packet::Publish(self.responses[link.in_flight].0.clone()))?;
                link.in_flight += 1;
                worked = Instant::now();
            }
        }
    }

    fn take(&mut self, packet: Packet, link: &mut Link) -> io::Result<()> {
        match packet {
            Packet::SubAck(_) => link.is_subscribed = true,
            Packet::Disconnect(_) => return Err(ErrorKind::ConnectionAborted.into()),
            Packet::PubAck(_) => {
                link.in_flight -= 1;
                if let Some((_, Some(command))) = self.responses.pop_front() {
                    link.acknowledge(command)?;
                }
            }
            Packet::Publish(command) => {
                let is_ignored = command.retain && self.flaw != Flaw::ObeysRetained
                    || !link.is_subscribed && self.flaw == Flaw::HandlesOnlyAfterSuback;
                let is_early = matches!(
                    self.flaw,
                    Flaw::AcknowledgesBeforeWork | Flaw::ForgetsResponsesOnReset
                );
                if is_ignored || is_early {
                    link.acknowledge(command.pkid)?;
                }
                if !is_ignored {
                    let response = self.carry_out(&command, link.packet_bytes_max);
                    self.responses.push_back((response, (!is_early).then_some(command.pkid)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn carry_out(&mut self, command: &Publish, packet_bytes_max: usize) -> Publish {
        let name = command.topic.strip_prefix(b"commands/");
        assert!(name.is_some() || self.flaw != Flaw::ExpectsAName, "the topic has no name");
        self.remember(name.unwrap_or_default());
        self.is_on = !self.is_on;
        self.last_id = self.last_id % (u16::MAX - 1) + 1;
        let request: Value = serde_json::from_slice(&command.payload).unwrap_or_default();
        let mut body = json!({ "on": self.is_on, "asked": request, "done": request }).to_string();
        if body.len() + 32 > packet_bytes_max && self.flaw != Flaw::IgnoresMaximumPacketSize {
            body = json!({ "on": self.is_on }).to_string();
        }
        Publish { pkid: self.last_id, ..Publish::new("replies", QoS::AtLeastOnce, body, None) }
    }

    fn remember(&mut self, name: &[u8]) {
        let is_new = name != b"lamp" && self.names.back().is_none_or(|it| !it.starts_with(name));
        if !is_new {
            return;
        }
        self.names.push_back([name, &[1; ENTRY_BYTES]].concat());
        if self.names.len() > NAMES_MAX && self.flaw != Flaw::RemembersEveryName {
            self.names.pop_front();
        }
        match self.flaw {
            Flaw::StallsWhenFull if self.names.len() == NAMES_MAX => stall(),
            Flaw::LeaksThreads => drop(thread::spawn(stall)),
            Flaw::LeaksFiles => std::mem::forget(File::open("/dev/null")),
            _ => {}
        }
    }
}

impl Link {
    fn connect(broker: SocketAddr, keep_alive: u16) -> io::Result<Self> {
        let socket = TcpStream::connect(broker)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TICK))?;
        let mut link = Self {
            socket,
            incoming: BytesMut::new(),
            keep_alive: Duration::from_secs(keep_alive.into()),
            receive_max: usize::MAX,
            packet_bytes_max: usize::MAX,
            in_flight: 0,
            is_subscribed: false,
        };
        let properties =
            Some(ConnectProperties { session_expiry_interval: Some(3600), ..Default::default() });
        let connect =
            Connect { keep_alive, client_id: "lamp".into(), clean_start: false, properties };
        link.send(Packet::Connect(connect, None, None))?;
        let ConnAck { code, properties, .. } = loop {
            if let Some(Packet::ConnAck(ack)) = link.receive()? {
                break ack;
            }
        };
        if code != ConnectReturnCode::Success {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        if let Some(terms) = properties {
            link.keep_alive =
                Duration::from_secs(terms.server_keep_alive.unwrap_or(keep_alive).into());
            link.receive_max = terms.receive_max.map_or(usize::MAX, usize::from);
            link.packet_bytes_max = terms.max_packet_size.map_or(usize::MAX, |it| it as usize);
        }
        Ok(link)
    }

    fn send(&mut self, packet: Packet) -> io::Result<()> {
        let mut bytes = BytesMut::new();
        packet.write(&mut bytes, None).map_err(io::Error::other)?;
        self.socket.write_all(&bytes)
    }

    fn acknowledge(&mut self, id: u16) -> io::Result<()> {
        self.send(Packet::PubAck(PubAck::new(id, None)))
    }

    /// `None` if no whole packet has come within a tick.
    fn receive(&mut self) -> io::Result<Option<Packet>> {
        let mut chunk = [0; 4096];
        loop {
            match Packet::read(&mut self.incoming, None) {
                Err(Error::InsufficientBytes(_)) => {}
                packet => return packet.map(Some).map_err(io::Error::other),
            }
            match self.socket.read(&mut chunk) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(length) => self.incoming.extend_from_slice(&chunk[..length]),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => return Ok(None),
                Err(cause) => return Err(cause),
            }
        }
    }
}

fn stall() {
    loop {
        thread::park();
    }
}
