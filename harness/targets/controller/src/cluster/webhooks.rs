//! Calling the subject's own webhooks. Of a configuration's address, only the path is used.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use crashloop_apiserver::review::http_request;
use crashloop_program::net::{Client, Protocol, SendError};
use crashloop_program::{Failure, Supervisor};
use futures::FutureExt;
use futures::future::BoxFuture;
use http::Response;

use super::assumed_conversion::{AssumedConversions, Trial};
use crate::lock;

/// Where kubebuilder's scaffold serves its webhooks.
const CONVENTIONAL_PORT: u16 = 9443;
/// Below the API server's usual time-out, so that the refusal names the cause.
const LISTEN_WAIT_MAX: Duration = Duration::from_secs(8);
const LISTEN_POLL: Duration = Duration::from_millis(10);
/// The longest that a configuration may ask for.
const REPLY_WAIT_MAX: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Webhooks {
    supervisor: Arc<Mutex<Supervisor>>,
    /// How many calls are under way.
    calls: Arc<AtomicUsize>,
    /// Open connections, each with the start of the program that it leads to.
    idle: Arc<Mutex<Vec<(u64, Client)>>>,
    assumed: AssumedConversions,
}

/// Counts as a call until its response has been taken.
struct Calling(Arc<AtomicUsize>);

impl Drop for Calling {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Webhooks {
    pub fn new(supervisor: Arc<Mutex<Supervisor>>, assumed: AssumedConversions) -> Self {
        Self { supervisor, calls: Arc::default(), idle: Arc::default(), assumed }
    }

    /// Closes the open connections. This blocks, so it is not for async code.
    pub fn hang_up(&self) {
        lock(&self.idle).clear();
    }

    pub fn is_calling(&self) -> bool {
        self.calls.load(Ordering::SeqCst) > 0
    }

    /// The body of a successful response, or why there was none.
    pub fn ask(
        &self,
        path: String,
        timeout: Duration,
        review: Bytes,
    ) -> BoxFuture<'static, Result<Bytes, String>> {
        self.calls.fetch_add(1, Ordering::SeqCst);
        let (webhooks, calling) = (self.clone(), Calling(Arc::clone(&self.calls)));
        let asking = tokio::task::spawn_blocking(move || webhooks.post(&path, timeout, review));
        asking
            .inspect(move |_| drop(calling))
            .map(|answer| answer.map_err(|cause| cause.to_string())?)
            .boxed()
    }

    fn post(&self, path: &str, timeout: Duration, review: Bytes) -> Result<Bytes, String> {
        let try_it = |wait| self.try_assumed(path, wait, timeout, review.clone());
        if let Some(response) = self.assumed.respond(path, &review, try_it) {
            return Ok(response);
        }
        let reply = self.send(path, timeout, review)?;
        match reply.status().as_u16() {
            200..=206 => Ok(reply.into_body()),
            status => Err(format!("the webhook answered {path} with {status}")),
        }
    }

    fn try_assumed(&self, path: &str, wait: Duration, timeout: Duration, review: Bytes) -> Trial {
        let is_running = || lock(&self.supervisor).program_mut().is_running();
        if self.port(wait).is_err() {
            return if is_running() { Trial::NotListening } else { Trial::Unknown };
        }
        match self.send(path, timeout, review) {
            Ok(reply) if reply.status().is_success() => Trial::Responded(reply.into_body()),
            Ok(reply) if reply.status().is_server_error() => Trial::Unknown,
            Err(_) if !is_running() => Trial::Unknown,
            Ok(_) | Err(_) => Trial::NotServed,
        }
    }

    fn send(
        &self,
        path: &str,
        timeout: Duration,
        review: Bytes,
    ) -> Result<Response<Bytes>, String> {
        let request = http_request(path, timeout, review).map_err(|cause| cause.to_string())?;
        let start = lock(&self.supervisor).starts();
        let idle = lock(&self.idle).pop().filter(|(its_start, _)| *its_start == start);
        let reused = idle.map(|(_, mut client)| (client.send(request.clone()), client));
        let (reply, client) = match reused {
            // The program may close an idle connection just as it is used again, or may have ended.
            None | Some((Err(SendError::Closed | SendError::Refused), _)) => {
                let mut client = self.connect()?;
                (client.send(request), client)
            }
            Some(exchange) => exchange,
        };
        self.keep_or_close(start, client);
        reply.map_err(|cause| cause.to_string())
    }

    fn connect(&self) -> Result<Client, String> {
        let client = Client::new(self.port(LISTEN_WAIT_MAX)?)
            .protocol(Protocol::Negotiated)
            .follow_redirects();
        let supervisor = lock(&self.supervisor);
        let program = supervisor.program();
        let client = client.network(&program.environment().network).tls(program.certificates());
        Ok(client.timeout(REPLY_WAIT_MAX))
    }

    /// A handshake costs more than a request. But a server may have only one thread, which an idle
    /// connection would hold. One on the virtual clock is written in Go, and has not.
    fn keep_or_close(&self, start: u64, client: Client) {
        let mut supervisor = lock(&self.supervisor);
        let program = supervisor.program_mut();
        let clock = &program.environment().clock;
        if clock.is_virtual() && !clock.skipped().is_zero() && program.is_running() {
            lock(&self.idle).push((start, client));
        }
        // Some servers log it as an error when we hang up.
        supervisor.failures().note(Failure::Connection);
    }

    /// Always one that the subject itself has opened.
    fn port(&self, wait_max: Duration) -> Result<u16, String> {
        let began = Instant::now();
        loop {
            let mut supervisor = lock(&self.supervisor);
            let program = supervisor.program_mut();
            if !program.is_running() {
                return Err("no endpoints available for the service".to_owned());
            }
            let (open, given) = (program.listening_ports(), program.port());
            drop(supervisor);
            if let Some(port) = [given, CONVENTIONAL_PORT].into_iter().find(|it| open.contains(it))
            {
                return Ok(port);
            }
            if began.elapsed() >= wait_max {
                return Err(format!(
                    "the controller listens neither on {{port}} nor on {CONVENTIONAL_PORT}: give \
                     its webhook port with --port, or leave out the webhook configuration"
                ));
            }
            thread::sleep(LISTEN_POLL);
        }
    }
}
