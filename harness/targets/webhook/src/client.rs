//! Sending reviews to the program: one at a time, or on several connections at once.

use crate::registry::Registry;
use crate::review::{Payload, Received, Review, UID};
use bytes::Bytes;
use crashloop_apiserver::review::{Endpoint, http_request};
use crashloop_program::net::{Client, HeldRequest, Presented, Protocol, SendError, Trust};
use crashloop_program::{Environment, Failure, FailureLog};
use http::{Request, Version};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// As many connections as the shortest listen queue in common use, Python's, holds.
pub(crate) const CONNECTIONS: usize = 6;
const HANDSHAKE_TIME_MAX: Duration = Duration::from_millis(500);

/// The API server's client for the program's webhooks.
///
/// It notes each connection that it closes, since a correct server may log that as an exception.
#[derive(Debug)]
pub(crate) struct WebhookClient {
    environment: Environment,
    port: u16,
    registry: Arc<Registry>,
    failures: FailureLog,
    negotiated: Client,
    http1: Client,
    has_sent: bool,
    /// A server without HTTP/2 gets one connection at a time, since it may have only one thread.
    has_http2: bool,
}

impl WebhookClient {
    pub fn new(
        environment: &Environment,
        port: u16,
        registry: &Arc<Registry>,
        failures: &FailureLog,
    ) -> Self {
        let client = |protocol| {
            let client = Client::new(port).network(&environment.network).clock(&environment.clock);
            client.trusting(&registry.trust).protocol(protocol).follow_redirects().keep_unanswered()
        };
        Self {
            environment: environment.clone(),
            port,
            registry: Arc::clone(registry),
            failures: failures.clone(),
            negotiated: client(Protocol::Negotiated),
            http1: client(Protocol::Http1),
            has_sent: false,
            has_http2: false,
        }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn has_http2(&self) -> bool {
        self.has_http2
    }

    /// Closes its connections. The next request goes to `port`.
    pub fn reset(&mut self, port: u16) {
        *self = Self::new(&self.environment, port, &self.registry, &self.failures);
    }

    /// Waits no longer than the API server would, nor than `wait_max`.
    pub fn send(&mut self, review: &Review, wait_max: Duration) -> Received {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let uid = format!("{}{:012x}", &UID[..24], SERIAL.fetch_add(1, Ordering::Relaxed));
        let Endpoint { path, timeout, .. } = review.payload.endpoint();
        let request = self.request(review, review.body.replacen(UID, &uid, 1))?;
        let is_apart = review.is_http1 && self.has_http2;
        let client = if is_apart { &mut self.http1 } else { &mut self.negotiated };
        *client = mem::replace(client, Client::new(self.port)).timeout(wait_max.min(*timeout));
        self.has_sent = true;
        let response = client.send(request).inspect_err(|error| {
            // A connection that the program itself closed or refused excuses nothing that it logs.
            if !matches!(error, SendError::Refused | SendError::Closed | SendError::Reset { .. }) {
                tracing::info!("closing the connection of a request to {path}: {error}");
                self.failures.note(Failure::Connection);
            }
        })?;
        self.has_http2 |= response.version() == Version::HTTP_2;
        let body = String::from_utf8_lossy(response.body()).replace(&uid, UID);
        Ok((response.status().as_u16(), body))
    }

    /// As [`Self::send`], and once more if the server closed an idle connection just as it was used.
    pub fn send_or_resend(&mut self, review: &Review, wait_max: Duration) -> Received {
        match self.send(review, wait_max) {
            Err(SendError::Closed) => self.send(review, wait_max),
            received => received,
        }
    }

    /// Runs `work` on [`CONNECTIONS`] threads that start together, each with a client of its own.
    /// Every other one speaks HTTP/1.1.
    pub fn concurrently<T: Send>(&mut self, work: impl Fn(usize, &mut Self) -> T + Sync) -> Vec<T> {
        if !self.has_http2 {
            self.reset(self.port);
        }
        let (port, registry, failures) = (self.port, &self.registry, &self.failures);
        let environment = &self.environment;
        let new_client = |index: usize| {
            let mut client = Self::new(environment, port, registry, failures);
            if index % 2 == 1 {
                let Self { negotiated, http1, .. } = &mut client;
                mem::swap(negotiated, http1);
            }
            client
        };
        environment.clock.concurrently(CONNECTIONS, |index| work(index, &mut new_client(index)))
    }

    /// Sends the first part of `review`, on a connection of its own. Its others are closed, since a
    /// server with one thread would not get to a second connection.
    pub fn begin(&mut self, review: &Review) -> Result<HeldRequest, SendError> {
        let (mut request, timeout) =
            (self.request(review, review.body.clone())?, review.payload.endpoint().timeout);
        // A redirect would come before the rest, so the request is held where that leads.
        self.reset(self.port);
        self.has_sent = true;
        let mut whole = mem::replace(&mut self.http1, Client::new(self.port)).timeout(timeout);
        if let Some(uri) = whole.send(request.clone())?.extensions_mut().remove() {
            *request.uri_mut() = uri;
        }
        drop(whole);
        self.reset(self.port);
        HeldRequest::begin(&self.environment, self.port, self.trust(), &request, timeout)
    }

    fn request(&self, review: &Review, body: String) -> Result<Request<Bytes>, SendError> {
        let Endpoint { path, timeout, .. } = review.payload.endpoint();
        let registered = match &review.payload {
            Payload::Admission(hook, _) => self.registry.path_of(hook),
            Payload::Conversion(..) => None,
        };
        http_request(registered.as_ref().unwrap_or(path), *timeout, body.into())
            .map_err(|error| SendError::Local(error.to_string()))
    }

    pub fn trust(&self) -> &Trust {
        &self.registry.trust
    }

    /// The certificate that a server on `port` gives a new connection.
    pub fn presented_on(&self, port: u16) -> Result<Presented, SendError> {
        self.failures.note(Failure::Connection);
        self.registry.trust.presented_on(&self.environment, port, HANDSHAKE_TIME_MAX)
    }

    /// Whether a server on `port` presents our certificate, or one that the program has published.
    pub fn is_served_on(&self, port: u16) -> bool {
        self.presented_on(port).is_ok_and(|presented| self.registry.trust.accepts(&presented))
    }
}

impl Drop for WebhookClient {
    fn drop(&mut self) {
        if self.has_sent {
            self.failures.note(Failure::Connection);
        }
    }
}
