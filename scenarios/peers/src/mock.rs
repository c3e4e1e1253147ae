//! A stateful HTTP server, and a blocking client of it.

use crate::Wire;
use crashloop_core::Trouble;
use crashloop_core::lock;
use crashloop_program::net::{Abort, Client, Server};
use serde_json::Value;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Far beyond any delay of a busy machine, since timing must not decide a verdict.
const PATIENCE: Duration = Duration::from_secs(120);

/// Takes the state, the method, the path and the body, and gives the status and the body.
type Handler<S> = fn(&mut S, &str, &str, &Value) -> (u16, Vec<u8>);

/// A server with state `S`.
pub struct Mock<S> {
    state: Arc<Mutex<S>>,
    handler: Handler<S>,
    http: Option<(Client, Server)>,
    trouble: Option<Trouble>,
}

impl<S: Default + Send + 'static> Mock<S> {
    /// Starts it with the default state.
    pub fn start(wire: Wire, handler: Handler<S>) -> Result<Self, Trouble> {
        let state = Arc::new(Mutex::default());
        let shared = Arc::clone(&state);
        let serve = || {
            Server::handle(None, move |request| {
                let body = serde_json::from_slice(request.body()).unwrap_or_default();
                let state = &mut lock(&shared);
                let (code, reply) =
                    handler(state, request.method().as_str(), request.uri().path(), &body);
                http::Response::builder().status(code).body(reply.into()).map_err(|_| Abort)
            })
        };
        let server = (wire == Wire::Loopback).then(serve).transpose();
        let server = server.map_err(|cause| Trouble::new("serve a mock", cause))?;
        let http = server.map(|server| (Client::new(server.port()).timeout(PATIENCE), server));
        Ok(Self { state, handler, http, trouble: None })
    }

    /// Replaces its state.
    pub fn set(&self, state: S) {
        *lock(&self.state) = state;
    }

    /// One call by the program: the status and the body of the reply.
    pub fn send(&mut self, method: &str, path: &str, body: &Value) -> (u16, Vec<u8>) {
        let Some((client, _)) = &mut self.http else {
            let state = &mut lock(&self.state);
            return (self.handler)(state, method, path, body);
        };
        let request =
            http::Request::builder().method(method).uri(path).body(body.to_string().into());
        let reply = request.map_err(|cause| cause.to_string());
        match reply.and_then(|request| client.send(request).map_err(|cause| cause.to_string())) {
            Ok(reply) => (reply.status().as_u16(), reply.body().to_vec()),
            Err(cause) => {
                self.trouble.get_or_insert(Trouble::new("call a mock", cause));
                (502, Vec::new())
            }
        }
    }

    /// Fails if a call broke for a reason that was not the server's answer.
    pub fn take_trouble(&mut self) -> Result<(), Trouble> {
        self.trouble.take().map_or(Ok(()), Err)
    }
}
