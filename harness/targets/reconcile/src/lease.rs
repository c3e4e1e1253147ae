//! Follows the Lease by which a controller is elected leader.

use std::time::Duration;

use crashloop_apiserver::{Answer, Call, Status};
use crashloop_manifest::json::Json;
use serde_json::Value;

/// The holder that stands for the controller's other replica.
pub(super) const OTHER_REPLICA: &str = "crashloop-second-replica";
/// A finding must not wait for longer than this, whatever a Lease says.
const DURATION_MAX: Duration = Duration::from_secs(180);

#[derive(Default)]
pub(super) struct Election {
    pub lease: Option<Lease>,
    pub standing: Standing,
    /// Whether the controller has read the Lease since it was last started.
    pub is_candidate: bool,
    /// Whether the running process has lost the Lease. It may then end in any way.
    pub is_former_leader: bool,
}

#[derive(Clone)]
pub(super) struct Lease {
    pub path: String,
    pub duration: Duration,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Standing {
    /// It holds the Lease, or elects no leader.
    #[default]
    Leader,
    /// Its writes to the Lease fail, and the Lease has yet to expire.
    CannotRenew,
    /// The other replica holds the Lease.
    Deposed,
    /// The other replica has let the Lease go.
    Vacant,
}

impl Election {
    /// The response to a request that must not reach the server.
    pub fn block(&self, call: &Call) -> Option<Answer> {
        let is_blocked = self.standing == Standing::CannotRenew && self.is_about_lease(call);
        (is_blocked && call.is_write()).then(|| Status::internal("injected by crashloop").into())
    }

    /// Takes in a request about a Lease. `is_starting` says that the user has changed nothing yet: a
    /// Lease that is taken later is a lock on some object. True if it has become the leader.
    pub fn note(&mut self, call: &Call, answer: &Answer, is_starting: bool) -> bool {
        let Answer::Done(reply) = answer else { return false };
        if !call.is_write() || !reply.status().is_success() {
            self.is_candidate |= self.is_about_lease(call);
            return false;
        }
        if self.lease.is_none() && is_starting {
            self.lease = lease_in(call, reply.body());
            return self.lease.is_some();
        }
        // It may take the Lease by its own reckoning of time, and then it is the leader.
        let is_back = self.standing != Standing::Leader
            && self.is_about_lease(call)
            && !String::from_utf8_lossy(reply.body()).contains(OTHER_REPLICA);
        if is_back {
            self.standing = Standing::Leader;
            self.is_former_leader = false;
        }
        is_back
    }

    /// Whether a new process has got as far as a standby does.
    pub fn is_standing_by(&self) -> bool {
        self.standing == Standing::Deposed && self.is_candidate
    }

    fn is_about_lease(&self, call: &Call) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.path == call.path())
    }
}

/// A Lease that is only a heartbeat says nothing of being acquired.
fn lease_in(call: &Call, body: &[u8]) -> Option<Lease> {
    let lease: Value = serde_json::from_slice(body).ok()?;
    let spec = &lease["spec"];
    let is_contested = spec.has("acquireTime") || spec.has("leaseTransitions");
    let duration = Duration::from_secs(spec["leaseDurationSeconds"].as_u64()?);
    let path = match call.name.as_str() {
        "" => format!("{}/{}", call.path(), lease["metadata"]["name"].text()),
        _ => call.path().to_owned(),
    };
    (is_contested && !spec["holderIdentity"].is_zero() && duration <= DURATION_MAX)
        .then_some(Lease { path, duration })
}
