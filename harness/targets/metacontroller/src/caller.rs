//! Calling the hook's process, and starting it again when it has died or hung.

use crate::input::Endpoint;
use crashloop_core::{Crash, Trouble};
use crashloop_program::net::{Client, SendError};
use crashloop_program::{LaunchError, Program, Unserved, Upstreams, crashes_in};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How long a port that nobody named must be the subject's only one, before it is called.
const OTHER_PORT_WAIT: Duration = Duration::from_secs(2);
/// How long a trace or an exit may take to follow a failed call.
const TRACE_WAIT: Duration = Duration::from_millis(150);
/// After this many full time-outs a hang is proved, and is only counted and shrunk.
const FULL_TIMEOUTS_MAX: u32 = 2;
const SHORT_TIMEOUT_MIN: Duration = Duration::from_millis(500);
const TAIL_LINES: usize = 15;

/// What came of one call.
pub(crate) enum Answer {
    Reply {
        status: u16,
        body: Vec<u8>,
    },
    Crashed(Vec<Crash>),
    TimedOut,
    Dropped(String),
    /// The run is over, or the subject would not start again. Nobody is to blame for this call.
    Abandoned,
}

#[derive(Debug)]
pub(crate) struct Caller {
    pub program: Program,
    pub upstreams: Upstreams,
    /// Why the run cannot go on. The generator of cases shares it.
    pub doubt: Rc<OnceCell<String>>,
    /// Where a hook with a fixed port is expected.
    ports: Vec<u16>,
    port: u16,
    start_time_max: Duration,
    client: Option<(Duration, Client)>,
    slowest: Duration,
    full_timeouts: BTreeMap<String, u32>,
}

impl Caller {
    pub fn new(
        program: Program,
        upstreams: Upstreams,
        ports: Vec<u16>,
        start_time_max: Duration,
    ) -> Self {
        Self {
            port: program.port(),
            program,
            upstreams,
            doubt: Rc::default(),
            ports,
            start_time_max,
            client: None,
            slowest: Duration::ZERO,
            full_timeouts: BTreeMap::new(),
        }
    }

    pub fn start(&mut self) -> Result<Result<(), Unserved>, LaunchError> {
        self.client = None;
        self.program.start()?;
        let (mut first_seen, known, ports) = (None, self.port, &self.ports);
        let serves = |program: &mut Program, port: u16| {
            port == known
                || ports.contains(&port)
                || port != program.probe_port()
                    && first_seen.get_or_insert_with(Instant::now).elapsed() >= OTHER_PORT_WAIT
                    && program
                        .listening_ports()
                        .iter()
                        .all(|it| [port, program.probe_port()].contains(it))
        };
        let served = self.program.await_port(self.start_time_max, serves).and_then(|port| {
            self.port = port;
            self.program.await_ready(self.start_time_max)
        });
        Ok(served)
    }

    /// `words`, and then the subject's last output.
    pub fn with_output(&self, words: String) -> String {
        match self.program.tail(TAIL_LINES) {
            tail if tail.is_empty() => words,
            tail => format!("{words}; its last output:\n{tail}"),
        }
    }

    pub fn give_up(&self, doubt: String) {
        self.doubt.get_or_init(|| doubt);
    }

    pub fn is_over(&self) -> bool {
        self.doubt.get().is_some() || self.program.is_cut_off()
    }

    /// Makes sure that the subject listens. False if the run is over.
    pub fn revive(&mut self) -> Result<bool, Trouble> {
        if !self.is_over() && !self.program.is_running() {
            let served = self.start().map_err(|cause| Trouble::new("restart the hook", cause))?;
            if let Some(cause) = served.err().filter(|_| !self.program.is_cut_off()) {
                self.give_up(self.with_output(format!("the hook did not restart: {cause}")));
            }
        }
        Ok(!self.is_over())
    }

    pub fn call(&mut self, endpoint: &Endpoint, body: Vec<u8>) -> Result<Answer, Trouble> {
        let ours = |cause: String| Trouble::new("call the hook", cause);
        let request = http::Request::post(&endpoint.path)
            .header(http::header::CONTENT_TYPE, "application/json")
            .header(http::header::USER_AGENT, "Go-http-client/1.1")
            .body(body.into())
            .map_err(|cause| ours(cause.to_string()))?;
        let started = Instant::now();
        let sent = self.client(endpoint).send(request);
        let took = started.elapsed();
        if self.program.is_cut_off() {
            if sent.is_err() && took >= self.short_timeout() && !self.is_hang_proved(endpoint) {
                self.give_up(format!(
                    "the run ended when a call to {} had waited {took:.1?}; to prove a hang takes \
                     two of its time-outs of {:?}",
                    endpoint.path, endpoint.timeout
                ));
            }
            return Ok(Answer::Abandoned);
        }
        if let Some(server) = sent.as_ref().ok().and_then(|reply| self.redirected_to(reply)) {
            self.give_up(format!(
                "the hook redirects {} to {server}; metacontroller would follow, but only a \
                 redirect to the hook's own address can be tested",
                endpoint.path
            ));
            return Ok(Answer::Abandoned);
        }
        let is_unexplained = matches!(sent, Err(SendError::Closed | SendError::Refused));
        let failed = sent.as_ref().is_ok_and(|reply| reply.status() == 500);
        // Servers print the trace of a 500 before they send it, or just after.
        let patience =
            if failed { TRACE_WAIT / 10 } else { TRACE_WAIT * u32::from(is_unexplained) };
        let mut seen = self.program.aftermath(patience);
        if let Some(reply) = sent.as_ref().ok().filter(|it| it.status() != 200 && seen.is_empty()) {
            seen = crashes_in(&String::from_utf8_lossy(reply.body()));
        }
        let answer = match sent {
            Ok(reply) => {
                self.slowest = self.slowest.max(took);
                Answer::Reply { status: reply.status().as_u16(), body: reply.into_body().into() }
            }
            Err(SendError::Local(cause)) => return Err(ours(cause)),
            Err(SendError::TimedOut(_)) => {
                *self.full_timeouts.entry(endpoint.path.clone()).or_default() += 1;
                self.program.stop();
                Answer::TimedOut
            }
            Err(cause) => {
                if cause != SendError::Closed {
                    self.program.stop();
                }
                Answer::Dropped(cause.to_string())
            }
        };
        let crashes: Vec<Crash> = seen.into_iter().map(|sighting| sighting.crash).collect();
        Ok(if crashes.is_empty() { answer } else { Answer::Crashed(crashes) })
    }

    /// Says that a case ran with no time-out, so one before it proves nothing.
    pub fn forgive(&mut self) {
        self.full_timeouts.retain(|_, count| *count >= FULL_TIMEOUTS_MAX);
    }

    /// The other server to which `reply` redirects.
    fn redirected_to<T>(&self, reply: &http::Response<T>) -> Option<String> {
        let location = reply.headers().get(http::header::LOCATION)?.to_str().ok()?;
        let location: http::Uri = location.parse().ok()?;
        let server = format!("{}://{}", location.scheme()?, location.authority()?);
        let is_own = server == format!("http://127.0.0.1:{}", self.port);
        (matches!(reply.status().as_u16(), 301..=303 | 307 | 308) && !is_own).then_some(server)
    }

    fn is_hang_proved(&self, endpoint: &Endpoint) -> bool {
        self.full_timeouts.get(&endpoint.path).is_some_and(|count| *count >= FULL_TIMEOUTS_MAX)
    }

    fn short_timeout(&self) -> Duration {
        SHORT_TIMEOUT_MIN.max(self.slowest * 5)
    }

    fn client(&mut self, endpoint: &Endpoint) -> &mut Client {
        let timeout = match self.is_hang_proved(endpoint) {
            true => endpoint.timeout.min(self.short_timeout()),
            false => endpoint.timeout,
        };
        let connect = || Client::new(self.port).follow_redirects().timeout(timeout);
        self.client.take_if(|(current, _)| *current != timeout);
        &mut self.client.get_or_insert_with(|| (timeout, connect())).1
    }
}
