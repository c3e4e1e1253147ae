//! Making one call, and tying to it the crashes that it caused.

use super::{Answered, Rig};
use crate::call::{Answer, Call, Fault, Reply};
use crate::fact::Fact;
use crate::wire::Received;
use crashloop_program::net::SendError;
use crashloop_program::{CrashKind, DetectedCrash, MockFault, crashes_in};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a trace may lag behind the failed reply that it explains.
const TRACE_LAG_MAX: Duration = Duration::from_millis(250);
/// The same, for a path whose failures have so often come without one.
const TRACE_LAG_USUAL: Duration = Duration::from_millis(10);
const TRACELESS_MIN: u32 = 3;
/// A wait that the budget ends after this long may have been a hang.
const SUSPICIOUS_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Exchange {
    pub received: Received,
    pub reply: Reply,
    pub sightings: Vec<DetectedCrash>,
}

impl Rig<'_> {
    /// The answer, unless the call failed.
    pub(super) fn ask(&mut self, call: &Arc<Call>) -> Option<Answer> {
        if self.life.rehearsal.is_some() {
            return self.ask_patiently(call);
        }
        let Exchange { received, reply, sightings } = self.exchange(call, Duration::MAX)?;
        self.coverage.lock().count(call.path(), &reply);
        let is_explained = self.explains(&reply, &sightings);
        self.record_call(call, &reply, is_explained);
        self.record(sightings);
        let (answer, (_, body)) = (reply.ok()?, received.ok()?);
        if !self.log.is_quiet {
            self.answered.push(Answered { call: Arc::clone(call), body, answer: answer.clone() });
        }
        Some(answer)
    }

    /// `None` if the subject was cut off, or we could not send.
    pub(super) fn exchange(&mut self, call: &Call, patience: Duration) -> Option<Exchange> {
        let exchange = self.exchange_once(call, patience)?;
        // A server may close an idle connection just as it is used again.
        let was_hung_up_on = exchange.received == Err(SendError::Closed);
        match was_hung_up_on && exchange.sightings.is_empty() && self.program.is_running() {
            true => self.exchange_once(call, patience),
            false => Some(exchange),
        }
    }

    fn exchange_once(&mut self, call: &Call, patience: Duration) -> Option<Exchange> {
        let began = Instant::now();
        let received = self.wire.send(call, patience);
        let mut covered = self.coverage.lock();
        covered.requests += 1;
        covered.has_http2 |= self.wire.has_http2;
        match &received {
            Err(SendError::Local(cause)) => {
                covered.doubts.insert(format!("a request could not be sent: {cause}"));
                return None;
            }
            Err(_) if self.program.is_cut_off() => {
                if began.elapsed() >= SUSPICIOUS_WAIT {
                    let path = call.path();
                    covered.doubts.insert(format!(
                        "the time ran out while {path} had not answered; to tell a hang, allow twice its time-out"
                    ));
                }
                return None;
            }
            _ => drop(covered),
        }
        let reply = call.read(&received);
        let sightings = self.sightings_after(call, &reply);
        Some(Exchange { received, reply, sightings })
    }

    /// Those in its output, or else those in the reply.
    pub(super) fn sightings_after(&mut self, call: &Call, reply: &Reply) -> Vec<DetectedCrash> {
        let may_be_traced = match reply {
            Err(Fault::Send(SendError::Refused)) => self.life.is_sound,
            Err(Fault::Send(
                SendError::Closed | SendError::Reset { .. } | SendError::Malformed(_),
            )) => true,
            Err(Fault::Status { code, .. }) => matches!(code, 500..=502),
            Err(Fault::Internal { .. }) => true,
            _ => false,
        };
        let patience = match self.traceless.get(call.path()) {
            _ if !may_be_traced => Duration::ZERO,
            Some(TRACELESS_MIN..) => TRACE_LAG_USUAL,
            _ => TRACE_LAG_MAX,
        };
        let mut sightings = self.program.aftermath(patience);
        if sightings.is_empty() && may_be_traced {
            *self.traceless.entry(call.path().to_owned()).or_default() += 1;
        }
        if let Ok(Answer::Refused { message, .. })
        | Err(Fault::Internal { message, .. } | Fault::Status { body: message, .. }) = reply
            && sightings.is_empty()
        {
            sightings = crashes_in(message);
        }
        // A trace that only reports the outage that we made is no crash, if the subject answers.
        if self.mock_fault.as_ref().is_some_and(MockFault::is_outage)
            && !matches!(reply, Err(Fault::Send(_)))
        {
            sightings.retain(|it| it.kind != CrashKind::Exception);
        }
        sightings
    }

    /// Whether a fault of `reply` is the consequence of something else.
    pub(super) fn explains(&mut self, reply: &Reply, sightings: &[DetectedCrash]) -> bool {
        let has_crashed = sightings.iter().any(|it| it.kind != CrashKind::Race);
        match reply {
            Ok(_) | Err(Fault::ProtocolError(_)) => false,
            Err(Fault::Status { .. } | Fault::Internal { .. }) => {
                has_crashed || self.mock_fault.is_some()
            }
            Err(Fault::Send(_)) => has_crashed || !self.program.is_running(),
        }
    }

    pub(super) fn record_call(&mut self, call: &Arc<Call>, reply: &Reply, is_explained: bool) {
        if reply.as_ref().is_err_and(Fault::is_time_out) {
            self.coverage.lock().time_outs += u32::from(self.life.rehearsal.is_none());
            // Its handler may spin for ever, or hold a lock.
            self.life.is_sound = false;
        }
        let reply = reply.as_ref().map(Answer::words).map_err(Fault::clone);
        self.log.fact(Fact::Called { call: Arc::clone(call), reply, is_explained });
    }

    pub(super) fn record(&mut self, sightings: Vec<DetectedCrash>) {
        for DetectedCrash { crash, kind, .. } in sightings {
            // Go reports each race once in a process's life.
            self.life.is_sound &= !matches!(kind, CrashKind::Race | CrashKind::Fatal);
            if kind != CrashKind::Exit || !self.log.has_crash() {
                self.log.crash(crash);
            }
        }
    }
}
