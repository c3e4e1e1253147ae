//! Passing an exchange that a simulation has already decided through real HTTPS.

use crate::net::{Abort, Certificates, Client, Protocol, SendError, Server};
use bytes::Bytes;
use crashloop_core::lock;
use http::{Request, Response};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Far beyond any delay of a busy machine, since timing must not decide what the client sees.
const PATIENCE: Duration = Duration::from_secs(120);

type Handled = Result<Response<Bytes>, Abort>;

/// An HTTPS server, and a client of it for each version of HTTP.
#[derive(Debug)]
pub struct Relay {
    next: Arc<Mutex<Option<Handled>>>,
    http1: Client,
    http2: Client,
    _server: Server,
}

impl Relay {
    /// Starts the server, with fresh certificates.
    pub fn start() -> io::Result<Self> {
        let tls = Certificates::generate(&[]).map_err(io::Error::other)?;
        let next = Arc::new(Mutex::new(None));
        let handled = Arc::clone(&next);
        let server =
            Server::handle(Some(&tls), move |_| lock(&handled).take().unwrap_or(Err(Abort)))?;
        let client = |version| Client::new(server.port()).tls(&tls).protocol(version);
        let [http1, http2] = [Protocol::Http1, Protocol::Http2].map(client);
        let (http1, http2) = (http1.timeout(PATIENCE), http2.timeout(PATIENCE));
        Ok(Self { next, http1, http2, _server: server })
    }

    /// What a client sees when it posts `body` to `path`, and the handler ends as `handled` says: a
    /// status and a body, or how the exchange broke. The outer error is a harness error.
    pub fn post(
        &mut self,
        protocol: Protocol,
        path: &str,
        body: &str,
        handled: Option<(u16, String)>,
    ) -> io::Result<Result<(u16, String), SendError>> {
        let reply = handled.map(|(code, body)| Response::builder().status(code).body(body.into()));
        let reply = reply.transpose().map_err(io::Error::other)?.ok_or(Abort);
        *lock(&self.next) = Some(reply);
        let request = Request::post(path).body(body.to_owned().into()).map_err(io::Error::other)?;
        let client = if protocol == Protocol::Http1 { &mut self.http1 } else { &mut self.http2 };
        match client.send(request) {
            Ok(reply) => {
                Ok(Ok((reply.status().as_u16(), String::from_utf8_lossy(reply.body()).into())))
            }
            Err(broken @ (SendError::Reset { .. } | SendError::Closed)) => Ok(Err(broken)),
            Err(other) => Err(io::Error::other(other)),
        }
    }
}
