//! The broker to which the agent connects. It records every packet, and injects faults.
//!
//! It is not built on rumqttd, which would drop a correct client: for acknowledging out of order,
//! for a keep-alive of 0, for a `/` in its name, or for subscribing to a topic that starts with `$`.
//! It does nothing between calls of [`FaultBroker::turn`], so an agent never gets ahead of the checks.
//!
//! Not modelled: keep-alive time-outs, the expiry of messages and sessions, and delayed wills.

mod connection;
mod exchange;
mod faults;
mod receive;
mod routing;
mod session;
mod socket;
#[cfg(test)]
mod tests;

pub(crate) use faults::{AckPace, Reset};
pub(crate) use routing::matches;

use crate::wire::{Subscription, Version, encode};
use crate::{Fact, Message};
use connection::Connection;
use crashloop_program::{Clock, Environment};
use exchange::Exchange;
use faults::Record;
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};
use routing::{RoutedMessage, Sender};
use rustls::ServerConfig;
use socket::Socket;
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

const LISTENER: Token = Token(0);
const READ_BYTES_MAX: usize = 256 << 10;

pub(crate) struct FaultBroker {
    pub pace: AckPace,
    /// The highest ticket that the agent has acknowledged.
    pub acknowledged: u64,
    /// Why a connection never got as far as MQTT.
    pub handshake_error: Option<String>,
    clock: Clock,
    poll: Poll,
    events: Events,
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    connections: BTreeMap<usize, Connection>,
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
            acknowledged: 0,
            handshake_error: None,
            clock: clock.clone(),
            poll,
            events: Events::with_capacity(64),
            listener,
            tls: tls.map(Arc::new),
            connections: BTreeMap::new(),
            exchange: Exchange::default(),
            record: Record::default(),
            scratch: vec![0; READ_BYTES_MAX],
            last_key: LISTENER.0,
            last_ticket: 0,
            has_work: false,
        })
    }

    pub fn port(&self) -> io::Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// When it next has something to do, if nothing more arrives.
    pub fn next_due(&self) -> Option<Instant> {
        if self.has_work {
            return Some(self.clock.now());
        }
        self.connections.values().filter_map(Connection::next_ack_due).min()
    }

    /// Waits up to `wait_max` for something to do, does it, and says what happened.
    pub fn turn(&mut self, wait_max: Duration) -> io::Result<Vec<Fact>> {
        let wait = self.next_due().map_or(wait_max, |due| wait_max.min(due - self.clock.now()));
        self.has_work = false;
        match self.poll.poll(&mut self.events, Some(wait)) {
            Err(cause) if cause.kind() != ErrorKind::Interrupted => return Err(cause),
            _ => {}
        }
        let ready: Vec<Token> = self.events.iter().map(mio::event::Event::token).collect();
        for token in ready {
            match self.connections.get_mut(&token.0) {
                Some(connection) => connection.socket.is_readable = true,
                None => self.accept()?,
            }
        }
        let readable = self.connections.iter().filter(|(_, it)| it.socket.is_readable);
        for key in readable.map(|(key, _)| *key).collect::<Vec<_>>() {
            let Some(mut connection) = self.connections.remove(&key) else { continue };
            if self.receive(key, &mut connection) {
                self.has_work |= connection.socket.is_readable;
                self.connections.insert(key, connection);
            } else {
                self.close(connection);
            }
        }
        self.transmit();
        self.reset_if_due();
        Ok(std::mem::take(&mut self.record.facts))
    }

    /// Publishes a message of our own, at the QoS of each subscription, and gives its ticket.
    pub fn publish(&mut self, message: &Message) -> u64 {
        self.last_ticket += 1;
        self.has_work = true;
        self.exchange.route(
            &message.topic,
            &RoutedMessage {
                topic: message.topic.clone().into(),
                properties: encode::properties(message).into(),
                payload: message.payload.clone(),
                qos: 2,
                retain: false,
                sender: Sender::Ticket(self.last_ticket),
            },
        );
        self.last_ticket
    }

    /// The reset that is yet to come. One that is due waits for there to be a connection.
    pub fn reset(&mut self) -> &mut Option<Reset> {
        &mut self.record.reset
    }

    pub fn is_reset_pending(&self) -> bool {
        self.record.reset.is_some()
    }

    /// Forgets every connection, session and retained message.
    pub fn clear(&mut self) -> io::Result<()> {
        self.accept()?;
        self.connections.clear();
        self.exchange.clear();
        Ok(())
    }

    pub fn connections(&self) -> usize {
        self.exchange.connected().count()
    }

    /// Those of the clients that are connected.
    pub fn subscriptions(&self) -> impl Iterator<Item = &Subscription> {
        self.exchange.connected().flat_map(|session| &session.subscriptions)
    }

    pub fn has_v5_subscriber(&self) -> bool {
        let subscribers = self.exchange.connected().filter(|it| !it.subscriptions.is_empty());
        let mut connections = subscribers.filter_map(|it| self.connections.get(&it.connection?));
        connections.any(|connection| connection.version() == Some(Version::V5))
    }

    /// Whether a limit has made us drop a message since [`FaultBroker::forget_drops`].
    pub fn has_dropped(&self) -> bool {
        self.exchange.has_dropped
    }

    pub fn forget_drops(&mut self) {
        self.exchange.has_dropped = false;
    }

    fn accept(&mut self) -> io::Result<()> {
        while let Ok((mut stream, _)) = self.listener.accept() {
            self.last_key += 1;
            let interest = Interest::READABLE | Interest::WRITABLE;
            self.poll.registry().register(&mut stream, Token(self.last_key), interest)?;
            if let Ok(socket) = Socket::new(stream, self.tls.as_ref()) {
                self.connections.insert(self.last_key, Connection::new(socket, self.clock.clone()));
            }
        }
        Ok(())
    }

    fn transmit(&mut self) {
        for connection in self.connections.values_mut() {
            connection.send_acks_due(&mut self.record);
            connection.socket.flush();
        }
        for session in self.exchange.sessions.values_mut() {
            if let Some(to) = session.connection.and_then(|key| self.connections.get_mut(&key)) {
                let has_more = session.deliver(to, &mut self.record);
                to.socket.flush();
                self.has_work |= has_more && to.socket.outgoing.is_empty();
            }
        }
    }

    fn reset_if_due(&mut self) {
        if !self.record.is_cut() || self.connections.is_empty() {
            return;
        }
        let Some(Reset { sessions_lost, .. }) = self.record.reset.take() else { return };
        self.record.facts.push(Fact::Reset { sessions_lost });
        for connection in std::mem::take(&mut self.connections).into_values() {
            connection.socket.abort();
            if let Some(connect) = connection.connect {
                self.exchange.detach(*connect);
            }
        }
        if sessions_lost {
            self.exchange.sessions.clear();
        }
    }

    fn close(&mut self, mut connection: Connection) {
        connection.socket.flush();
        if let Some(connect) = connection.connect {
            self.record.facts.push(Fact::Closed);
            self.exchange.detach(*connect);
        }
    }
}
