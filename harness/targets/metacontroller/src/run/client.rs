//! Sending requests to the hook's process.

use crate::input::Endpoint;
use crashloop_core::Trouble;
use crashloop_program::net::{Client, SendError};
use crashloop_program::{Clock, Failure, Program, ProgramEvent, Supervisor, Unserved};
use std::time::Duration;

/// How long a port that nobody named must be the hook's only one, before it gets a request.
const OTHER_PORT_WAIT: Duration = Duration::from_secs(2);
/// How long a trace or an exit may take to follow a connection that the hook closed.
const TRACE_WAIT: Duration = Duration::from_millis(150);
/// Servers print the trace of a 500 before they send it, or just after.
const TRACE_WAIT_AFTER_500: Duration = Duration::from_millis(15);
const SHORT_TIMEOUT_MIN: Duration = Duration::from_millis(500);

/// What came of one request.
pub(super) enum Delivery {
    Response {
        status: u16,
        body: Vec<u8>,
    },
    TimedOut,
    Dropped(String),
    /// The run is over, for the supervisor's reason. The hook is not to blame for this request.
    Abandoned,
}

#[derive(Debug)]
pub(crate) struct HookClient {
    pub supervisor: Supervisor,
    pub clock: Clock,
    /// Where a hook with a fixed port is expected.
    declared_ports: Vec<u16>,
    port: u16,
    start_time_max: Duration,
    /// With its time-out.
    connection: Option<(Duration, Client)>,
    slowest_response: Duration,
}

impl HookClient {
    pub fn new(supervisor: Supervisor, declared_ports: Vec<u16>, start_time_max: Duration) -> Self {
        Self {
            port: supervisor.program().port(),
            clock: supervisor.program().environment().clock.clone(),
            supervisor,
            declared_ports,
            start_time_max,
            connection: None,
            slowest_response: Duration::ZERO,
        }
    }

    /// Waits until a process that has just been started listens and is ready.
    pub fn await_start(&mut self) -> Result<(), Unserved> {
        self.connection = None;
        let began = self.clock.now();
        let mut other_port_seen = None;
        let serves = |program: &mut Program, port: u16| {
            if port == self.port || self.declared_ports.contains(&port) {
                return true;
            }
            // A metrics port may be opened before the one that serves the hooks.
            let probe = program.probe_port();
            port != probe
                && self.clock.since(*other_port_seen.get_or_insert(self.clock.now()))
                    >= OTHER_PORT_WAIT
                && program.listening_ports().iter().all(|it| [port, probe].contains(it))
        };
        let program = self.supervisor.program_mut();
        self.port = program.await_port(self.start_time_max, serves)?;
        program.await_ready(self.start_time_max)?;
        tracing::info!(
            "the hook is ready on port {} after {:.1?}",
            self.port,
            self.clock.since(began)
        );
        self.supervisor.mark_up();
        Ok(())
    }

    /// Starts the hook again if it has died or hung. False if the run is over.
    pub(super) fn ensure_up(&mut self) -> Result<bool, Trouble> {
        let trouble = |cause| Trouble::new("restart the hook", cause);
        while self.supervisor.restart_if_needed().map_err(trouble)? {
            match self.await_start() {
                // One that ends gets another try, since its port may not have been free yet.
                Ok(()) | Err(Unserved::Ended(_)) => {}
                Err(_) if self.supervisor.program().is_cut_off() => {}
                Err(cause) => self.give_up(format!("the hook did not restart: {cause}")),
            }
        }
        if self.supervisor.program().is_cut_off() {
            self.supervisor.give_up("the run ended in the middle of a case".to_owned());
        }
        Ok(self.supervisor.down_reason().is_none())
    }

    /// Ends the run for `reason`, to which the hook's last output is added.
    pub fn give_up(&mut self, reason: String) {
        self.supervisor.give_up(self.supervisor.with_output(reason));
    }

    /// Enough for a hook that has answered before. It is for a hang that has been confirmed.
    pub(super) fn short_timeout(&self) -> Duration {
        SHORT_TIMEOUT_MIN.max(self.slowest_response * 5)
    }

    /// Sends one request, and says what the process did meanwhile.
    pub(super) fn send(
        &mut self,
        endpoint: &Endpoint,
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<(Delivery, Vec<ProgramEvent>), Trouble> {
        if !self.supervisor.is_up() && !self.ensure_up()? {
            return Ok((Delivery::Abandoned, Vec::new()));
        }
        let trouble = |cause: String| Trouble::new("send a request to the hook", cause);
        let request = http::Request::post(&endpoint.path)
            .header(http::header::CONTENT_TYPE, "application/json")
            .header(http::header::USER_AGENT, "Go-http-client/1.1")
            .body(body.into())
            .map_err(|cause| trouble(cause.to_string()))?;
        self.supervisor.begin_input();
        let began = self.clock.now();
        let sent = self.connection(timeout).send(request);
        let took = self.clock.since(began);

        let reason_to_end = match &sent {
            Ok(response) => self.foreign_redirect(endpoint, response),
            Err(_) if self.supervisor.program().is_cut_off() => Some(format!(
                "the run ended when a request to {} had waited {took:.1?}; to prove a hang takes \
                 two of its time-outs of {:?}",
                endpoint.path, endpoint.timeout
            )),
            Err(_) => None,
        };
        if let Some(reason) = reason_to_end {
            self.supervisor.give_up(reason);
            return Ok((Delivery::Abandoned, Vec::new()));
        }
        match sent {
            Ok(response) => {
                self.slowest_response = self.slowest_response.max(took);
                Ok(self.received(response.status().as_u16(), response.into_body().into()))
            }
            Err(SendError::Local(cause)) => Err(trouble(cause)),
            Err(cause) => Ok(self.failed(&cause)),
        }
    }

    fn received(&mut self, status: u16, body: Vec<u8>) -> (Delivery, Vec<ProgramEvent>) {
        let wait = if status == 500 { TRACE_WAIT_AFTER_500 } else { Duration::ZERO };
        let mut events = self.supervisor.observe(wait);
        // A trace in the body is usually the one in the output again.
        if status != 200 && !events.iter().any(|it| matches!(it, ProgramEvent::Crashed(_))) {
            events.extend(self.supervisor.observe_response(&String::from_utf8_lossy(&body)));
        }
        (Delivery::Response { status, body }, events)
    }

    fn failed(&mut self, cause: &SendError) -> (Delivery, Vec<ProgramEvent>) {
        tracing::info!("the request failed: {cause}");
        let is_closed_by_hook = matches!(cause, SendError::Closed | SendError::Refused);
        let events = if is_closed_by_hook {
            self.supervisor.observe(TRACE_WAIT)
        } else {
            // We have hung up, so the hook is right to log a broken pipe.
            self.supervisor.failures().note(Failure::Connection);
            self.supervisor.observe(Duration::ZERO)
        };
        // Many servers close the connection after an exception, and are fit for the next request.
        if *cause != SendError::Closed {
            self.supervisor.stop();
        }
        match cause {
            SendError::TimedOut(_) => (Delivery::TimedOut, events),
            _ => (Delivery::Dropped(cause.to_string()), events),
        }
    }

    /// Why the run must end, if `response` redirects to another server.
    fn foreign_redirect<T>(&self, to: &Endpoint, response: &http::Response<T>) -> Option<String> {
        if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
            return None;
        }
        let location = response.headers().get(http::header::LOCATION)?.to_str().ok()?;
        let location: http::Uri = location.parse().ok()?;
        let server = format!("{}://{}", location.scheme()?, location.authority()?);
        if server == format!("http://127.0.0.1:{}", self.port) {
            return None;
        }
        Some(format!(
            "the hook redirects {} to {server}; metacontroller would follow, but only a redirect \
             to the hook's own address can be tested",
            to.path
        ))
    }

    fn connection(&mut self, timeout: Duration) -> &mut Client {
        if self.connection.take_if(|(current, _)| *current != timeout).is_some() {
            self.supervisor.failures().note(Failure::Connection);
        }
        let connect = || {
            let network = &self.supervisor.program().environment().network;
            let client = Client::new(self.port).network(network).clock(&self.clock);
            (timeout, client.follow_redirects().timeout(timeout))
        };
        &mut self.connection.get_or_insert_with(connect).1
    }
}
