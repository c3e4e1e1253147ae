//! The broker to which the agent connects. It records every packet, and injects faults.
//!
//! It is not built on rumqttd, which would drop a correct client: for acknowledging out of order,
//! for a keep-alive of 0, for a `/` in its name, or for subscribing to a topic that starts with `$`.
//! It does nothing between calls of [`FaultBroker::turn`], so an agent never gets ahead of the checks.
//!
//! Not modelled: authentication, a session's share of a shared subscription while its client is
//! away, and the topic aliases that a broker may set.

mod admission;
mod connection;
mod end;
mod ending;
mod exchange;
mod faults;
mod parted;
mod queries;
mod receive;
mod retained;
mod routing;
mod session;
mod socket;
mod terms;
#[cfg(test)]
mod tests;
mod websocket;

pub(crate) use crate::wire::Terms;
pub(crate) use exchange::WINDOW_BYTES;
pub(crate) use faults::{AckPace, Reset};
pub(crate) use routing::matches;
pub(crate) use terms::TIME_TO_READ_TERMS;

use crate::wire::encode;
use crate::{Fact, Message, Refusal};
use connection::Connection;
use crashloop_program::{Clock, Environment};
use exchange::Exchange;
use faults::Record;
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};
use parted::Parted;
use routing::{RoutedMessage, Sender};
use rustls::ServerConfig;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

const LISTENER: Token = Token(0);
const READ_BYTES_MAX: usize = 256 << 10;

pub(crate) struct FaultBroker {
    pub pace: AckPace,
    /// While it is set, each new connection is turned away.
    pub refusal: Option<Refusal>,
    /// What new connections on MQTT 5 are told, and then held to.
    pub terms: Terms,
    /// The highest ticket that the agent has acknowledged.
    pub acknowledged: u64,
    /// How many deliveries of our messages the agent has ended with a PUBACK or a PUBCOMP.
    pub acknowledgements: u64,
    /// The size in bytes of the largest packet that the agent has sent.
    pub largest_packet: usize,
    /// Why a connection never got as far as MQTT.
    pub handshake_error: Option<String>,
    clock: Clock,
    poll: Poll,
    events: Events,
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    connections: BTreeMap<usize, Connection>,
    parted: Parted,
    exchange: Exchange,
    record: Record,
    scratch: Vec<u8>,
    last_key: usize,
    last_ticket: u64,
    has_work: bool,
}

impl FaultBroker {
    /// On `port`, or with 0 on any.
    pub fn open(
        Environment { network, clock }: &Environment,
        port: u16,
        tls: Option<ServerConfig>,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        let listener = network.listen(port)?;
        listener.set_nonblocking(true)?;
        clock.add_port(listener.local_addr()?.port());
        let mut listener = TcpListener::from_std(listener);
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            pace: AckPace::PROMPT,
            refusal: None,
            terms: Terms::default(),
            acknowledged: 0,
            acknowledgements: 0,
            largest_packet: 0,
            handshake_error: None,
            clock: clock.clone(),
            poll,
            events: Events::with_capacity(64),
            listener,
            tls: tls.map(Arc::new),
            connections: BTreeMap::new(),
            parted: Parted::default(),
            exchange: Exchange::default(),
            record: Record::default(),
            scratch: vec![0; READ_BYTES_MAX],
            last_key: LISTENER.0,
            last_ticket: 0,
            has_work: false,
        })
    }

    /// For clients that are not under test. Their messages are not recorded, judged or slowed down.
    pub fn open_plain() -> io::Result<Self> {
        let mut broker = Self::open(&Environment::default(), 0, None)?;
        broker.exchange.is_plain = true;
        Ok(broker)
    }

    pub fn port(&self) -> io::Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// When it next has something to do, if nothing more arrives.
    pub fn next_due(&self) -> Option<Instant> {
        if self.has_work {
            return Some(self.clock.now());
        }
        let timers = self.connections.values().filter_map(Connection::next_due);
        timers.chain(self.exchange.next_due()).chain(self.parted.next_due()).min()
    }

    /// Waits up to `wait_max` for something to do, does it, and says what happened.
    pub fn turn(&mut self, wait_max: Duration) -> io::Result<Vec<Fact>> {
        self.wait(wait_max)?;
        self.work(self.clock.now())
    }

    /// Publishes a message of our own, at the QoS of each subscription, and gives its ticket.
    pub fn publish(&mut self, message: &Message) -> u64 {
        self.publish_own(message, false)
    }

    /// As [`FaultBroker::publish`], and each later subscription gets the message too.
    pub fn publish_retained(&mut self, message: &Message) -> u64 {
        self.publish_own(message, true)
    }

    pub fn forget_retained(&mut self, topic: &str) {
        self.exchange.retained.forget(topic);
    }

    /// The reset that is yet to come. One that is due waits for there to be a connection.
    pub fn reset(&mut self) -> &mut Option<Reset> {
        &mut self.record.reset
    }

    /// Spares clients with Nagle's algorithm the 40 ms that they would wait at the end of a batch.
    pub fn hurry(&self) {
        self.connections.values().for_each(|connection| connection.socket.hurry());
    }

    /// Forgets every connection, session and retained message.
    pub fn clear(&mut self) -> io::Result<()> {
        while self.listener.accept().is_ok() {}
        self.connections.clear();
        self.parted = Parted::default();
        self.exchange.clear();
        Ok(())
    }

    pub fn forget_drops(&mut self) {
        self.exchange.has_dropped = false;
    }

    fn publish_own(&mut self, message: &Message, retain: bool) -> u64 {
        self.last_ticket += 1;
        self.has_work = true;
        self.exchange.route(
            &message.topic,
            &RoutedMessage {
                topic: message.topic.clone().into(),
                properties: encode::properties(message).into(),
                payload: message.payload.clone(),
                qos: 2,
                retain,
                sender: Sender::Ticket(self.last_ticket),
                expires: None,
            },
        );
        self.last_ticket
    }

    fn wait(&mut self, wait_max: Duration) -> io::Result<()> {
        let wait = match self.has_work {
            true => Duration::ZERO,
            false => self.next_due().map_or(wait_max, |due| wait_max.min(due - self.clock.now())),
        };
        match self.poll.poll(&mut self.events, Some(wait)) {
            Err(cause) if cause.kind() != ErrorKind::Interrupted => Err(cause),
            _ => Ok(()),
        }
    }

    /// All that a turn does happens at this one time.
    fn work(&mut self, now: Instant) -> io::Result<Vec<Fact>> {
        self.has_work = false;
        let ready: Vec<Token> = self.events.iter().map(mio::event::Event::token).collect();
        for token in ready {
            match self.connections.get_mut(&token.0) {
                Some(connection) => connection.socket.is_readable = true,
                None if token == LISTENER => self.accept(now)?,
                None => self.parted.wake(token.0),
            }
        }
        self.exchange.run_timers(now);
        // What arrived while we were held up is read before a keep-alive is judged.
        let to_read = (self.connections.iter())
            .filter(|(_, it)| it.socket.is_readable || it.contract.has_lapsed(now));
        for key in to_read.map(|(key, _)| *key).collect::<Vec<_>>() {
            let Some(mut connection) = self.connections.remove(&key) else { continue };
            if !self.receive(key, &mut connection, now) {
                self.close(key, connection, now);
            } else if connection.contract.has_lapsed(now) {
                self.close_lapsed(key, connection, now);
            } else {
                self.has_work |= connection.socket.is_readable;
                self.connections.insert(key, connection);
            }
        }
        self.transmit(now);
        self.reset_if_due(now);
        self.has_work |= self.parted.serve(&mut self.scratch, now);
        Ok(std::mem::take(&mut self.record.facts))
    }

    fn transmit(&mut self, now: Instant) {
        for connection in self.connections.values_mut() {
            connection.send_acks_due(&mut self.record, now);
            connection.socket.flush();
        }
        for session in self.exchange.sessions.values_mut() {
            if let Some(to) = session.connection.and_then(|key| self.connections.get_mut(&key)) {
                let has_more = session.deliver(to, &mut self.record, now);
                to.socket.flush();
                self.has_work |= has_more && to.socket.outgoing.is_empty();
            }
        }
    }
}
