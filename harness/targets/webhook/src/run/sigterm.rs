//! SIGTERM in the middle of a request.
//!
//! A graceful server refuses new connections and closes idle ones, so a request that merely races
//! with the signal proves nothing. This one has been read in part before the signal is sent.

use super::log::CaseLog;
use super::server::{Server, has_crash};
use crate::fact::{Fact, Fate};
use crashloop_core::Notes;
use crashloop_program::net::{HeldRequest, SendError};
use crashloop_program::{Failure, Program};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(2);
/// A program has done what it can once none of its threads has been seen running for this long.
const QUIET: Duration = Duration::from_millis(20);
/// Some never come to rest.
const QUIET_WAIT_MAX: Duration = Duration::from_millis(400);
/// The rest of the request comes this long after the signal. A program that serves on for longer
/// outlasts its traffic, as it does with a `preStop` hook.
const HOLD: Duration = Duration::from_millis(600);
/// Or this long after its port has closed, by when one that does not wait for requests has ended.
const HOLD_AFTER_CLOSING: Duration = Duration::from_millis(100);
const RESPONSE_TIME_MIN: Duration = Duration::from_millis(500);

impl Server {
    /// Leaves no process. The log has no verdict unless the program had provably begun on the request.
    pub(super) fn terminate_during_request(
        &mut self,
        reports_crashes: bool,
        notes: &Notes,
    ) -> CaseLog {
        let mut log = CaseLog::new(&self.clock);
        let Some(review) = self.profile.served_smoke_reviews().into_iter().next() else {
            return log;
        };
        let (port, timeout) = (self.client.port(), review.payload.endpoint().timeout);
        let held = self.client.begin(&review).ok();
        let held = held.filter(|held| is_taken_up(held, self.supervisor.program_mut(), timeout));
        if let Some(mut held) = held
            && self.supervisor.send_sigterm_to_server(port)
        {
            self.traffic.requests += 1;
            log.fact(Fact::Kubelet(format!("SIGTERM, once the program has read half of {review}")));
            self.let_it_react(port, HOLD.min(timeout / 2));
            let fate = match held.finish(RESPONSE_TIME_MIN.max(self.slowest_response * 3)) {
                Ok(status) => Fate::Answered(status),
                Err(SendError::Closed) => Fate::Dropped,
                // aiohttp, for one, waits for its handlers but reads no more for them.
                Err(_) => Fate::Kept,
            };
            if self.is_cut_off() {
                log.unanswered(review.path());
                return log;
            }
            if fate == Fate::Kept {
                notes.note(
                    "after SIGTERM, the program kept a half-read request open and did not answer it \
                     at once: drains holds only in that it was not dropped",
                );
            }
            let events = self.supervisor.observe(Duration::ZERO);
            let has_crashed = reports_crashes && has_crash(&events);
            log.fact(Fact::Terminated { review, fate, has_crashed });
            log.program_events(events);
        } else {
            self.supervisor.failures().note(Failure::Connection);
            log.program_events(self.supervisor.observe(Duration::ZERO));
        }
        // The rest of its grace period would only cost time.
        self.supervisor.stop();
        log
    }

    fn let_it_react(&mut self, port: u16, hold: Duration) {
        let program = self.supervisor.program_mut();
        let has_closed = |it: &mut Program| (!it.listening_ports().contains(&port)).then_some(());
        if program.poll(hold, has_closed) == Ok(Some(())) {
            let _ = program.poll(HOLD_AFTER_CLOSING, |_| None::<()>);
            // On a busy machine, an interpreter takes a while to exit.
            await_quiet(program);
        }
    }
}

/// Waits until the program has read what was sent, and has had the time to parse it.
fn is_taken_up(held: &HeldRequest, program: &mut Program, patience: Duration) -> bool {
    let began = Instant::now();
    while !held.has_been_read() {
        if began.elapsed() > patience || program.wait(POLL).is_some() {
            return false;
        }
    }
    await_quiet(program);
    held.has_been_read()
}

fn await_quiet(program: &mut Program) {
    let (began, mut quiet_since) = (Instant::now(), Instant::now());
    while quiet_since.elapsed() < QUIET
        && began.elapsed() < QUIET_WAIT_MAX
        && program.wait(POLL).is_none()
    {
        if program.is_computing() {
            quiet_since = Instant::now();
        }
    }
}
