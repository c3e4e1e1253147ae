//! One connection of the agent, and the acknowledgements that it is owed.

use super::faults::{AckPace, Record};
use super::socket::Socket;
use super::terms::Contract;
use crate::wire::{self, Ack, Connect, Defect, Publish, Version, encode};
use crate::{Cut, Fact};
use std::collections::{HashMap, VecDeque};
use std::time::Instant;

pub(super) struct Connection {
    pub socket: Socket,
    /// With the client identifier that was assigned, if it gave none.
    pub connect: Option<Box<Connect>>,
    pub contract: Contract,
    /// Whether it has been sent its CONNACK, before which it may not be sent a DISCONNECT.
    pub is_accepted: bool,
    aliases: HashMap<u16, String>,
    owed: VecDeque<(Instant, Ack, u16)>,
}

impl Connection {
    pub fn new(socket: Socket) -> Self {
        Self {
            socket,
            connect: None,
            contract: Contract::default(),
            is_accepted: false,
            aliases: HashMap::new(),
            owed: VecDeque::new(),
        }
    }

    pub fn version(&self) -> Option<Version> {
        self.connect.as_ref().map(|connect| connect.version)
    }

    /// Whether a reset is due that applies to it. With no keep-alive, a client could never notice
    /// a silence.
    pub fn is_cut(&self, record: &Record) -> bool {
        let applies = |cut| cut != Some(Cut::Silence) || self.contract.lapses_at().is_some();
        record.reset_due().is_some_and(|reset| applies(reset.cut))
    }

    /// The DISCONNECT with which it is told `reason`, if it can be told.
    pub fn farewell(&self, reason: u8) -> Option<[u8; 4]> {
        (self.is_accepted && self.version() == Some(Version::V5))
            .then(|| encode::disconnect(reason))
    }

    /// Sends any packet but a PUBLISH, unless a reset has come first.
    pub fn send(&mut self, packet: &[u8], id: u16, record: &mut Record) {
        if !self.is_cut(record) {
            self.socket.outgoing.extend(packet);
            record.packet(Fact::Packet { from_agent: false, name: wire::name(packet[0]), id });
        }
    }

    /// Acknowledgements leave in order, whatever the pace was when each fell due.
    pub fn owe(&mut self, ack: Ack, id: u16, pace: AckPace, now: Instant) {
        let due = match (pace, self.owed.back()) {
            (AckPace::Gathered(_), Some((due, ..))) => *due,
            (AckPace::Gathered(delay) | AckPace::Delayed(delay), _) => now + delay,
        };
        self.owed.push_back((due, ack, id));
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.owed.front().map(|(due, ..)| *due).into_iter().chain(self.contract.lapses_at()).min()
    }

    pub fn send_acks_due(&mut self, record: &mut Record, now: Instant) {
        while let Some((_, ack, id)) = self.owed.pop_front_if(|(due, ..)| *due <= now) {
            self.contract.sent(ack, id);
            self.send(&encode::ack(ack, id), id, record);
        }
    }

    /// Gives a PUBLISH the topic that its alias stands for, or learns the alias.
    pub fn resolve_alias(&mut self, publish: &mut Publish) -> Result<(), Defect> {
        let topic = &mut publish.message.topic;
        match publish.alias {
            Some(alias) if topic.is_empty() => {
                let known = self.aliases.get(&alias);
                topic.push_str(known.ok_or("its topic alias was not set on this connection")?);
            }
            Some(alias) => _ = self.aliases.insert(alias, topic.clone()),
            None => {}
        }
        Ok(())
    }
}
