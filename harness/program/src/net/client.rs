//! A blocking keep-alive client that can reach nothing but a port of 127.0.0.1.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::response::Parts;
use http::{Request, Response, Version, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::runtime::Runtime;

use crate::clock::Clock;
use crate::net::connection::{Connection, Target};
use crate::net::waiting::within;
use crate::net::{Certificates, Network, Protocol, SendError, Trust, gzip, redirect};

/// As in Go's client.
const REQUESTS_MAX: usize = 10;

/// Sends one request at a time, and reconnects when it must. It reads no proxy variable and
/// never retries. It blocks, so it is not for use in async code.
#[derive(Debug)]
pub struct Client {
    target: Target,
    clock: Clock,
    timeout: Duration,
    reply_bytes_max: usize,
    follows_redirects: bool,
    connection: Option<Connection>,
    runtime: Option<Runtime>,
    keeps_unanswered: bool,
    /// It holds the connection of the last request, if that timed out.
    unanswered: Option<Runtime>,
}

impl Client {
    /// A plain HTTP client, with a time-out of 10 s and a response limit of 16 MiB.
    pub fn new(port: u16) -> Self {
        Self {
            target: Target {
                network: Network::default(),
                port,
                tls: None,
                protocol: Protocol::Negotiated,
            },
            clock: Clock::default(),
            timeout: Duration::from_secs(10),
            reply_bytes_max: 16 << 20,
            follows_redirects: false,
            connection: None,
            runtime: None,
            keeps_unanswered: false,
            unanswered: None,
        }
    }

    /// Connects to that port of `network`.
    pub fn network(mut self, network: &Network) -> Self {
        self.target.network = network.clone();
        self.connection = None;
        self
    }

    /// Counts its time-out on `clock`, and lets that jump while the program only waits. Clients
    /// that send at the same time must do so in [`Clock::concurrently`].
    pub fn clock(mut self, clock: &Clock) -> Self {
        self.clock = clock.clone();
        self
    }

    /// Uses TLS, and trusts only the CA of `certificates`.
    pub fn tls(mut self, certificates: &Certificates) -> Self {
        self.target.tls = Some(certificates.client_config());
        self.connection = None;
        self
    }

    /// Uses TLS, and accepts what `trust` does.
    pub fn trusting(mut self, trust: &Trust) -> Self {
        self.target.tls = Some(trust.client_config());
        self.connection = None;
        self
    }

    /// Leaves the connection of a request that timed out open until the next request, so that the
    /// server can be caught where it is stuck.
    pub fn keep_unanswered(mut self) -> Self {
        self.keeps_unanswered = true;
        self
    }

    /// Chooses the version of HTTP.
    pub fn protocol(mut self, protocol: Protocol) -> Self {
        self.target.protocol = protocol;
        self.connection = None;
        self
    }

    /// Bounds a whole exchange, from connecting to the last byte; for a stream, to its headers.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Bounds a response's body, or one line of a stream.
    pub fn reply_bytes_max(mut self, bytes: usize) -> Self {
        self.reply_bytes_max = bytes;
        self
    }

    /// Follows redirects as Go's client does, but only to the same port. Any other redirect is
    /// returned as the response.
    pub fn follow_redirects(mut self) -> Self {
        self.follows_redirects = true;
        self
    }

    /// Sends a GET.
    pub fn get(&mut self, path: &str) -> Result<Response<Bytes>, SendError> {
        let request = Request::get(path).body(Bytes::new());
        self.send(request.map_err(|error| SendError::Local(error.to_string()))?)
    }

    /// Sends a request and reads the whole response. Only the path and query of its URI are used. A
    /// request that accepts gzip gets its response decompressed.
    pub fn send(&mut self, mut request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        let began = self.clock.now();
        let mut sent = 0;
        loop {
            let time_left = self.timeout.saturating_sub(self.clock.since(began));
            let response = match self.send_once(request.clone(), time_left) {
                Err(SendError::TimedOut(_)) => return Err(SendError::TimedOut(self.timeout)),
                result => result?,
            };
            sent += 1;
            if self.follows_redirects
                && sent < REQUESTS_MAX
                && let Some(next) = redirect::next_request(&self.target, &request, &response)
            {
                request = next;
                continue;
            }
            let mut response = gzip::decompress(&request, response, self.reply_bytes_max)?;
            // Where the redirects have led.
            response.extensions_mut().insert(request.uri().clone());
            return Ok(response);
        }
    }

    fn send_once(
        &mut self,
        request: Request<Bytes>,
        timeout: Duration,
    ) -> Result<Response<Bytes>, SendError> {
        self.unanswered = None;
        let runtime = match &mut self.runtime {
            Some(runtime) => runtime,
            none => none.insert(new_runtime()?),
        };
        let target = &self.target;
        let slot = &mut self.connection;
        let bytes_max = self.reply_bytes_max;
        let result = within(runtime, &self.clock, timeout, async {
            if let Some(connection) = slot
                && !connection.is_usable().await
            {
                *slot = None;
            }
            let connection = match &mut *slot {
                Some(connection) => connection,
                none => none.insert(Connection::open(target).await?),
            };
            let (head, mut body) = connection.send(target, request).await?.into_parts();
            let mut whole = BytesMut::new();
            loop {
                match read_more(&mut body, &mut whole).await {
                    Ok(true) if whole.len() > bytes_max => {
                        return Err(SendError::TooLarge(bytes_max));
                    }
                    Ok(true) => {}
                    Ok(false) => break,
                    // Go's client asks for no TLS close alert, and Python's server sends none.
                    Err(SendError::Closed) if ends_with_connection(&head) => break,
                    Err(error) => return Err(error),
                }
            }
            Ok(Response::from_parts(head, whole.freeze()))
        });
        // A reset ends one stream and leaves the connection usable. Dropping the runtime is what
        // closes the socket.
        if !matches!(result, Ok(_) | Err(SendError::Reset { .. })) {
            self.connection = None;
            let is_kept = self.keeps_unanswered && matches!(result, Err(SendError::TimedOut(_)));
            self.unanswered = self.runtime.take().filter(|_| is_kept);
        }
        result
    }

    /// Sends a request on a connection of its own, and returns once the headers are in.
    pub fn stream(&self, request: Request<Bytes>) -> Result<Response<Lines>, SendError> {
        let runtime = new_runtime()?;
        let (connection, response) = within(&runtime, &self.clock, self.timeout, async {
            let mut connection = Connection::open(&self.target).await?;
            let response = connection.send(&self.target, request).await?;
            Ok((connection, response))
        })?;
        Ok(response.map(|body| Lines {
            body,
            buffer: BytesMut::new(),
            line_bytes_max: self.reply_bytes_max,
            _connection: connection,
            runtime,
        }))
    }
}

/// A streaming body, such as a watch. Dropping it closes its connection.
#[derive(Debug)]
pub struct Lines {
    body: Incoming,
    buffer: BytesMut,
    line_bytes_max: usize,
    _connection: Connection,
    runtime: Runtime,
}

impl Lines {
    /// The next line without its newline, or `None` at a clean end. After
    /// [`SendError::TimedOut`] nothing is lost, and it can be called again.
    pub fn next_line(&mut self, timeout: Duration) -> Result<Option<Bytes>, SendError> {
        let body = &mut self.body;
        let buffer = &mut self.buffer;
        let bytes_max = self.line_bytes_max;
        within(&self.runtime, &Clock::default(), timeout, async {
            let mut searched = 0;
            loop {
                let end = buffer[searched..].iter().position(|&b| b == b'\n').map(|i| searched + i);
                if end.unwrap_or(buffer.len()) > bytes_max {
                    return Err(SendError::TooLarge(bytes_max));
                }
                if let Some(end) = end {
                    return Ok(Some(buffer.split_to(end + 1).freeze().slice(..end)));
                }
                searched = buffer.len();
                if !read_more(body, buffer).await? {
                    return Ok((!buffer.is_empty()).then(|| buffer.split().freeze()));
                }
            }
        })
    }
}

/// Whether nothing but the end of the connection marks the end of the body.
fn ends_with_connection(head: &Parts) -> bool {
    head.version < Version::HTTP_2
        && !head.headers.contains_key(header::CONTENT_LENGTH)
        && !head.headers.contains_key(header::TRANSFER_ENCODING)
}

/// Appends the next frame's data; false at the end of the body.
async fn read_more(body: &mut Incoming, into: &mut BytesMut) -> Result<bool, SendError> {
    let Some(frame) = body.frame().await else { return Ok(false) };
    if let Some(data) = frame.map_err(SendError::exchanging)?.data_ref() {
        into.extend_from_slice(data);
    }
    Ok(true)
}

pub(super) fn new_runtime() -> Result<Runtime, SendError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| SendError::Local(error.to_string()))
}
