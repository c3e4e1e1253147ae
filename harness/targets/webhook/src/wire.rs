//! Sending calls to the subject: one at a time, or many at once.

use crate::call::{Call, UID};
use bytes::Bytes;
use crashloop_apiserver::review::{Endpoint, http_request};
use crashloop_program::net::{Certificates, Client, Protocol, SendError};
use http::Version;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{mem, thread};

/// As many connections as the shortest listen queue in common use, Python's, holds.
pub(crate) const LANES: usize = 6;

/// A status and a body.
pub(crate) type Received = Result<(u16, String), SendError>;

#[derive(Debug)]
pub(crate) struct Wire {
    port: u16,
    certificates: Certificates,
    negotiated: Client,
    http1: Client,
    /// A server without HTTP/2 gets one connection at a time, since it may have only one thread.
    pub has_http2: bool,
}

impl Wire {
    pub fn new(port: u16, certificates: &Certificates) -> Self {
        let client =
            |protocol| Client::new(port).tls(certificates).protocol(protocol).follow_redirects();
        Self {
            port,
            certificates: certificates.clone(),
            negotiated: client(Protocol::Negotiated),
            http1: client(Protocol::Http1),
            has_http2: false,
        }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Waits no longer than the API server would, nor than `patience`.
    pub fn send(&mut self, call: &Call, patience: Duration) -> Received {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let uid = format!("{}{:012x}", &UID[..24], SERIAL.fetch_add(1, Ordering::Relaxed));
        let Endpoint { path, timeout, .. } = call.question.endpoint();
        let request = http_request(path, *timeout, Bytes::from(call.body.replacen(UID, &uid, 1)))
            .map_err(|error| SendError::Local(error.to_string()))?;
        let is_apart = call.is_http1 && self.has_http2;
        let client = if is_apart { &mut self.http1 } else { &mut self.negotiated };
        let timeout = patience.min(*timeout);
        *client = mem::replace(client, Client::new(self.port)).timeout(timeout);
        let reply = client.send(request)?;
        self.has_http2 |= reply.version() == Version::HTTP_2;
        Ok((reply.status().as_u16(), String::from_utf8_lossy(reply.body()).replace(&uid, UID)))
    }

    /// Gives each of [`LANES`] threads a wire of its own, and lets them go together. Every other
    /// one speaks HTTP/1.1.
    pub fn in_lanes<T: Send>(&mut self, lane: impl Fn(usize, &mut Wire) -> T + Sync) -> Vec<T> {
        if !self.has_http2 {
            *self = Self::new(self.port, &self.certificates);
        }
        let (port, certificates, gate) = (self.port, &self.certificates, Barrier::new(LANES));
        let run = |index: usize| {
            let mut wire = Self::new(port, certificates);
            if index % 2 == 1 {
                mem::swap(&mut wire.negotiated, &mut wire.http1);
            }
            gate.wait();
            lane(index, &mut wire)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..LANES).map(|index| scope.spawn(move || run(index))).collect();
            let joined = threads.into_iter().map(thread::ScopedJoinHandle::join);
            joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    /// Whether a server on `port` presents our certificate.
    pub fn is_served_on(port: u16, certificates: &Certificates) -> bool {
        Client::new(port).tls(certificates).timeout(Duration::from_millis(500)).get("/").is_ok()
    }
}
