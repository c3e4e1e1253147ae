//! Sockets that the broker is done with, but that are still open. What arrives is thrown away.
//!
//! To drop a socket with unread bytes would send a reset, which can overtake a DISCONNECT.

use super::socket::Socket;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// After this, a client that writes and never reads gets the reset that tells it of the close.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Parted(BTreeMap<usize, Entry>);

struct Entry {
    socket: Socket,
    /// `None` for a silent one, which only the client closes.
    until: Option<Instant>,
    owes_fin: bool,
}

impl Parted {
    /// Closes in order, once all that is waiting has been written.
    pub fn close(&mut self, key: usize, socket: Socket, now: Instant) {
        self.0.insert(key, Entry { socket, until: Some(now + LINGER), owes_fin: true });
        self.wake(key);
    }

    /// Sends nothing more.
    pub fn silence(&mut self, key: usize, socket: Socket) {
        self.0.insert(key, Entry { socket, until: None, owes_fin: false });
    }

    pub fn wake(&mut self, key: usize) {
        if let Some(entry) = self.0.get_mut(&key) {
            entry.socket.is_readable = true;
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.0.values().filter_map(|entry| entry.until).min()
    }

    /// Says whether there may be more to read.
    pub fn serve(&mut self, scratch: &mut [u8], now: Instant) -> bool {
        self.0.retain(|_, Entry { socket, until, owes_fin }| {
            *owes_fin = *owes_fin && !socket.finish();
            let is_open = !socket.is_readable || socket.discard(scratch).is_ok();
            is_open && until.is_none_or(|until| now < until)
        });
        self.0.values().any(|entry| entry.socket.is_readable)
    }
}
