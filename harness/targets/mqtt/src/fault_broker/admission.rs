//! How a connection begins, or is turned away.

use super::connection::Connection;
use super::socket::Socket;
use super::terms::Contract;
use super::{FaultBroker, Terms};
use crate::wire::{Connect, Version, encode};
use crate::{Fact, Refusal};
use mio::{Interest, Token};
use std::io;
use std::time::Instant;

impl FaultBroker {
    pub(super) fn accept(&mut self, now: Instant) -> io::Result<()> {
        while let Ok((mut stream, _)) = self.listener.accept() {
            self.last_key += 1;
            let interest = Interest::READABLE | Interest::WRITABLE;
            self.poll.registry().register(&mut stream, Token(self.last_key), interest)?;
            let Ok(socket) = Socket::new(stream, self.tls.as_ref()) else { continue };
            if self.refusal == Some(Refusal::Closed) {
                self.record.facts.push(Fact::Refused(Refusal::Closed));
                self.parted.close(self.last_key, socket, now);
            } else {
                self.connections.insert(self.last_key, Connection::new(socket));
            }
        }
        Ok(())
    }

    /// Answers a CONNECT. Says whether the connection lives on.
    pub(super) fn connect(
        &mut self,
        key: usize,
        from: &mut Connection,
        mut connect: Box<Connect>,
        now: Instant,
    ) -> bool {
        if let Some(refusal) = self.refusal {
            if refusal == Refusal::Unavailable {
                from.socket.outgoing.extend(encode::unavailable(connect.version));
            }
            self.record.facts.push(Fact::Refused(refusal));
            return false;
        }
        let assigned = connect.client_id.is_empty().then(|| format!("crashloop-{key}"));
        connect.client_id.extend(assigned.as_deref());
        self.close_rival(&connect.client_id, now);
        let resumed = self.exchange.attach(&connect, key, now);
        let (client_id, v5) = (connect.client_id.clone(), connect.version == Version::V5);
        self.record.packet(Fact::Connected { client_id, v5, resumed });
        let terms = if v5 { self.terms } else { Terms::default() };
        from.contract = Contract::new(terms, connect.keep_alive, now);
        from.is_accepted = !from.is_cut(&self.record);
        let connack = encode::connack(&connect, resumed, assigned.as_deref(), terms);
        from.send(&connack, 0, &mut self.record);
        from.connect = Some(connect);
        true
    }

    fn close_rival(&mut self, client_id: &str, now: Instant) {
        let key = self.exchange.sessions.get(client_id).and_then(|it| it.connection);
        if let Some((key, mut rival)) = key.and_then(|key| self.connections.remove_entry(&key)) {
            if let Some(farewell) = rival.farewell(encode::SESSION_TAKEN_OVER) {
                rival.send(&farewell, 0, &mut self.record);
            }
            self.close(key, rival, now);
        }
    }
}
