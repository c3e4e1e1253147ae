//! One connection of the agent, and the acknowledgements that it is owed.

use super::faults::{AckPace, Record};
use super::socket::Socket;
use crate::Fact;
use crate::wire::{self, Ack, Connect, Defect, Publish, Version, encode};
use crashloop_program::Clock;
use std::collections::{HashMap, VecDeque};
use std::time::Instant;

pub(super) struct Connection {
    pub socket: Socket,
    /// With the client identifier that was assigned, if it gave none.
    pub connect: Option<Box<Connect>>,
    clock: Clock,
    aliases: HashMap<u16, String>,
    owed: VecDeque<(Instant, Ack, u16)>,
}

impl Connection {
    pub fn new(socket: Socket, clock: Clock) -> Self {
        Self { socket, clock, connect: None, aliases: HashMap::new(), owed: VecDeque::new() }
    }

    pub fn version(&self) -> Option<Version> {
        self.connect.as_ref().map(|connect| connect.version)
    }

    /// Sends any packet but a PUBLISH, unless a reset has come first.
    pub fn send(&mut self, packet: &[u8], id: u16, record: &mut Record) {
        if !record.is_cut() {
            self.socket.outgoing.extend(packet);
            record.packet(Fact::Packet { from_agent: false, name: wire::name(packet[0]), id });
        }
    }

    /// Acknowledgements leave in order, whatever the pace was when each fell due.
    pub fn owe(&mut self, ack: Ack, id: u16, pace: AckPace) {
        let due = match (pace, self.owed.back()) {
            (AckPace::Gathered(_), Some((due, ..))) => *due,
            (AckPace::Gathered(delay) | AckPace::Delayed(delay), _) => self.clock.now() + delay,
        };
        self.owed.push_back((due, ack, id));
    }

    pub fn next_ack_due(&self) -> Option<Instant> {
        self.owed.front().map(|(due, ..)| *due)
    }

    pub fn send_acks_due(&mut self, record: &mut Record) {
        let now = self.clock.now();
        while let Some((_, ack, id)) = self.owed.pop_front_if(|(due, ..)| *due <= now) {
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
