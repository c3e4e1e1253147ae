//! The requests and connections of a program that really failed. Only they excuse an exception.

use crashloop_core::lock;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How long after a failure a program may log it. Clients try a few times before they give up.
const LOGGING_DELAY_MAX: Duration = Duration::from_secs(15);
/// A stall is noted as it begins, and the client's time-out may be long.
const STALL_MAX: Duration = Duration::from_secs(600);

/// How a request or a connection failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// The response had this error status.
    Status(u16),
    /// The connection was closed, reset or refused, by a server or by a client.
    Connection,
    /// The response, or an acknowledgement, is being held back.
    Stall,
    /// The body of the response could not be decoded.
    Garbled,
}

/// When each kind of failure last happened. Clones share it, so any server can note its own.
#[derive(Clone, Debug, Default)]
pub struct FailureLog(Arc<Mutex<Log>>);

#[derive(Debug, Default)]
struct Log {
    last: BTreeMap<Failure, Instant>,
    has_fault: bool,
    has_issued_certificate: bool,
}

impl FailureLog {
    /// Notes a failure as it happens, whether or not we caused it on purpose.
    pub fn note(&self, failure: Failure) {
        lock(&self.0).last.insert(failure, Instant::now());
    }

    /// Notes that a fault was injected. A client may react to that by exiting, to be restarted.
    pub fn note_fault(&self) {
        lock(&self.0).has_fault = true;
    }

    /// Notes that the program has stored a certificate in a Secret. It may then exit with status 0,
    /// since a new Pod gets the Secret sooner than a running one.
    pub fn note_issued_certificate(&self) {
        lock(&self.0).has_issued_certificate = true;
    }

    /// Whether the present process has done that.
    pub fn has_issued_certificate(&self) -> bool {
        lock(&self.0).has_issued_certificate
    }

    /// The failures that something logged at `at` may be about.
    pub fn just_before(&self, at: Instant) -> Vec<Failure> {
        let log = lock(&self.0);
        let recent = log.last.iter().filter(|(failure, when)| {
            let delay_max = if **failure == Failure::Stall { STALL_MAX } else { LOGGING_DELAY_MAX };
            at.saturating_duration_since(**when) <= delay_max
        });
        recent.map(|(failure, _)| *failure).collect()
    }

    pub(crate) fn has_fault(&self) -> bool {
        lock(&self.0).has_fault
    }

    /// A new case may garble the program's input itself. Its retries and reconnects may still be
    /// about the case before, so the other failures stay for a while.
    pub(crate) fn begin_case(&self) {
        let mut log = lock(&self.0);
        log.last.remove(&Failure::Garbled);
        if log.last.remove(&Failure::Stall).is_some() {
            log.last.insert(Failure::Connection, Instant::now());
        }
        log.has_fault = false;
    }

    pub(crate) fn clear(&self) {
        *lock(&self.0) = Log::default();
    }
}
