//! The program's process, and one request to it with whatever the program did meanwhile.

use super::log::CaseLog;
use super::profile::Profile;
use crate::client::WebhookClient;
use crate::registry::Registry;
use crate::review::{Received, RequestError, Response, Review, ReviewResult};
use crate::traffic::Traffic;
use crashloop_core::Trouble;
use crashloop_program::net::SendError;
use crashloop_program::{Clock, ProgramEvent, Supervisor};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// How long a trace may lag behind the failed response that it explains.
const TRACE_LAG_MAX: Duration = Duration::from_millis(250);
/// The same, for a path whose failures have so often come without one.
const TRACE_LAG_USUAL: Duration = Duration::from_millis(10);
const TRACELESS_MIN: u32 = 3;
const HEALTH_TIME_MAX: Duration = Duration::from_secs(2);
const TRUST_POLL: Duration = Duration::from_millis(25);
/// Ports from here on are the system's choice, so copies of a program do not collide on them.
const EPHEMERAL_PORT_MIN: u16 = 32768;

/// One copy of the program, and our client for it.
pub(crate) struct Server {
    pub supervisor: Supervisor,
    pub client: WebhookClient,
    pub clock: Clock,
    pub profile: Profile,
    pub registry: Arc<Registry>,
    pub traffic: Traffic,
    /// The longest that a request has taken to get its response.
    pub slowest_response: Duration,
    /// How many failed requests no trace has followed, for each path.
    traceless: BTreeMap<String, u32>,
}

/// A request that has been sent, and what came of it.
pub(crate) struct Exchange {
    pub received: Received,
    pub result: ReviewResult,
    pub events: Vec<ProgramEvent>,
}

pub(super) fn has_crash(events: &[ProgramEvent]) -> bool {
    events.iter().any(|event| matches!(event, ProgramEvent::Crashed(_)))
}

impl Server {
    pub fn new(supervisor: Supervisor, profile: Profile, registry: Arc<Registry>) -> Self {
        let program = supervisor.program();
        Self {
            client: WebhookClient::new(
                program.environment(),
                program.port(),
                &registry,
                supervisor.failures(),
            ),
            clock: program.environment().clock.clone(),
            supervisor,
            profile,
            registry,
            traffic: Traffic::default(),
            slowest_response: Duration::ZERO,
            traceless: BTreeMap::new(),
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.supervisor.program_mut().is_running()
    }

    /// Whether the process is fit for more requests.
    pub fn is_healthy(&mut self) -> bool {
        self.supervisor.is_up() && self.is_running()
    }

    pub fn is_cut_off(&self) -> bool {
        self.supervisor.program().is_cut_off()
    }

    /// A port that it opens without being told to, and that a second copy could not.
    pub fn fixed_port(&self) -> Option<u16> {
        let program = self.supervisor.program();
        if program.environment().is_sandboxed() {
            return None;
        }
        let mut open = program.listening_ports().into_iter().chain([self.client.port()]);
        let given = [program.port(), program.probe_port()];
        open.find(|port| *port < EPHEMERAL_PORT_MIN && !given.contains(port))
    }

    /// Starts a fresh process, in place of any that runs.
    pub fn start(&mut self) -> Result<(), Trouble> {
        self.disconnect();
        self.supervisor.start().map_err(|cause| Trouble::new("start the subject", cause))
    }

    /// As [`Supervisor::restart_if_needed`].
    pub fn restart_if_needed(&mut self) -> Result<bool, Trouble> {
        if !self.supervisor.is_up() {
            self.disconnect();
        }
        self.supervisor
            .restart_if_needed()
            .map_err(|cause| Trouble::new("start the subject", cause))
    }

    /// It comes before a start, so that closing these connections excuses nothing in the new process.
    pub fn disconnect(&mut self) {
        self.client.reset(self.client.port());
    }

    /// A program that makes its own certificate may serve it before it has published its CA. Waits
    /// up to `patience` for that, and says whether the certificate is trusted.
    pub fn await_trust(&mut self, patience: Duration) -> bool {
        let began = self.clock.now();
        loop {
            match self.client.presented_on(self.client.port()) {
                Ok(presented) if self.client.trust().accepts(&presented) => return true,
                Err(SendError::Tls(_)) => return false,
                _ if self.clock.since(began) >= patience => return false,
                _ if self.is_cut_off() || !self.is_running() => return false,
                _ => self.clock.sleep(TRUST_POLL.max(self.clock.since(began) / 10)),
            }
        }
    }

    /// Sends `review`. `None` if the cutoff came or we could not send, and `log` then has a doubt.
    pub fn exchange(
        &mut self,
        review: &Review,
        wait_max: Duration,
        log: &mut CaseLog,
    ) -> Option<Exchange> {
        let exchange = self.exchange_once(review, wait_max, log)?;
        // A server may close an idle connection just as it is used again.
        let was_closed = exchange.received == Err(SendError::Closed);
        if was_closed && !has_crash(&exchange.events) && self.is_running() {
            log.program_events(exchange.events);
            return self.exchange_once(review, wait_max, log);
        }
        Some(exchange)
    }

    fn exchange_once(
        &mut self,
        review: &Review,
        wait_max: Duration,
        log: &mut CaseLog,
    ) -> Option<Exchange> {
        self.supervisor.begin_input();
        let began = self.clock.now();
        let received = self.client.send(review, wait_max);
        self.traffic.requests += 1;
        self.traffic.has_http2 |= self.client.has_http2();
        match &received {
            Err(SendError::Local(cause)) => {
                log.doubts.push(format!("a request could not be sent: {cause}"));
                return None;
            }
            Err(_) if self.is_cut_off() => {
                log.unanswered(review.path());
                return None;
            }
            Err(_) => {}
            Ok(_) => self.slowest_response = self.slowest_response.max(self.clock.since(began)),
        }
        let result = review.read(&received);
        let events = self.events_after(review, &result);
        Some(Exchange { received, result, events })
    }

    /// What the program's output shows after `result`, or else the traces in the response itself.
    pub fn events_after(&mut self, review: &Review, result: &ReviewResult) -> Vec<ProgramEvent> {
        let may_be_traced = match result {
            Err(RequestError::Send(SendError::Refused)) => self.supervisor.is_up(),
            Err(RequestError::Send(
                SendError::Closed | SendError::Reset { .. } | SendError::Malformed(_),
            )) => true,
            Err(RequestError::Status { code, .. }) => matches!(code, 500..=502),
            Err(RequestError::Internal { .. }) => true,
            _ => false,
        };
        let trace_lag = match self.traceless.get(review.path()) {
            _ if !may_be_traced => Duration::ZERO,
            Some(TRACELESS_MIN..) => TRACE_LAG_USUAL,
            _ => TRACE_LAG_MAX,
        };
        let mut events = self.supervisor.observe(trace_lag);
        if events.is_empty() && may_be_traced {
            *self.traceless.entry(review.path().to_owned()).or_default() += 1;
        }
        if let Ok(Response::Refused { message, .. })
        | Err(
            RequestError::Internal { message, .. } | RequestError::Status { body: message, .. },
        ) = result
            && !has_crash(&events)
        {
            events.extend(self.supervisor.observe_response(message));
        }
        // The handler may spin for ever, or hold a lock.
        if result.as_ref().is_err_and(RequestError::is_time_out) {
            self.supervisor.mark_for_restart();
        }
        events
    }

    /// After a crash: a process that has ended, or that now fails smoke requests too, is replaced.
    pub fn check_health(&mut self) {
        let responds = self.profile.served_smoke_reviews().iter().all(|review| {
            self.is_healthy() && review.read(&self.client.send(review, HEALTH_TIME_MAX)).is_ok()
        });
        if !responds || !self.is_running() {
            tracing::info!("the program is unhealthy after its crash, and will be restarted");
            self.supervisor.mark_for_restart();
        }
    }
}
