//! How a connection ends: by itself, for a lapsed keep-alive, or by a fault.

use super::connection::Connection;
use super::{FaultBroker, Reset};
use crate::wire::encode::{KEEP_ALIVE_TIMEOUT, SESSION_TAKEN_OVER};
use crate::{Cut, Fact};
use std::time::Instant;

impl FaultBroker {
    /// For a client that has left, broken a rule, or been turned away.
    pub(super) fn close(&mut self, key: usize, connection: Connection, now: Instant) {
        self.parted.close(key, connection.socket, now);
        if let Some(connect) = connection.connect {
            self.record.facts.push(Fact::Closed);
            self.exchange.detach(*connect, now);
        }
    }

    pub(super) fn close_lapsed(&mut self, key: usize, connection: Connection, now: Instant) {
        self.record.facts.push(Fact::Cut(Cut::Lapse));
        self.cut(key, connection, Some(Cut::Lapse), now);
    }

    pub(super) fn reset_if_due(&mut self, now: Instant) {
        let Some(Reset { sessions_lost, cut, .. }) = self.record.reset_due() else { return };
        // Whom a silence applies to is not known before a CONNECT.
        let awaits_connect = cut == Some(Cut::Silence) && self.connections() == 0;
        if self.connections.is_empty() || awaits_connect {
            return;
        }
        let ended: Vec<_> =
            self.connections.extract_if(.., |_, it| it.is_cut(&self.record)).collect();
        self.record.reset = None;
        self.record.facts.push(cut.map_or(Fact::Reset { sessions_lost }, Fact::Cut));
        for (key, connection) in ended {
            self.cut(key, connection, cut, now);
        }
        if sessions_lost {
            self.exchange.end_detached_sessions(now);
        }
        // A client that was spared may subscribe to the wills.
        self.has_work |= !self.connections.is_empty();
    }

    fn cut(&mut self, key: usize, mut connection: Connection, cut: Option<Cut>, now: Instant) {
        let reason = match cut {
            None | Some(Cut::Silence) => None,
            Some(Cut::Lapse) => Some(KEEP_ALIVE_TIMEOUT),
            Some(Cut::Disconnect { reason }) => Some(reason),
            Some(Cut::Takeover) => Some(SESSION_TAKEN_OVER),
        };
        if let Some(farewell) = reason.and_then(|reason| connection.farewell(reason)) {
            connection.socket.outgoing.extend(farewell);
        }
        match cut {
            None => connection.socket.abort(),
            Some(Cut::Silence) => self.parted.silence(key, connection.socket),
            Some(_) => self.parted.close(key, connection.socket, now),
        }
        if let Some(connect) = connection.connect {
            let client_id = connect.client_id.clone();
            self.exchange.detach(*connect, now);
            if cut == Some(Cut::Takeover) {
                self.exchange.end_session(&client_id, now);
            }
        }
    }
}
