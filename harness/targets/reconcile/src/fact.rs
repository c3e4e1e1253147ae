//! The facts that a run records.

use std::fmt;

use crashloop_apiserver::rbac::Permission;
use serde::{Deserialize, Serialize};

use crate::{CallClass, Drifted, ObjectName, Refused, Snapshot};

/// One thing that happened to a controller, or that it did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Fact {
    /// The controller was started.
    Started,
    /// The controller ended by itself, in this way.
    Exited(String),
    /// The user made a change, or tried to.
    Changed(Changed),
    /// The controller made a request. Repeats are left out until the next step.
    Called(Called),
    /// The API server refused an Event of the controller's, with this message. Repeats are left out.
    EventRefused(String),
    /// The fault of the step with this index fired. `sort` identifies the kind of fault.
    Fired { step: usize, sort: String, words: String },
    /// An outage ended, or a delayed response arrived.
    Resumed(String),
    /// There are no more changes or faults.
    Healed,
    /// One request was repeated `times` times, with no step or new object in between. `objects` is
    /// how many objects the user had created.
    Repeated { call: String, times: usize, within_ms: u64, objects: usize },
    /// The controller stopped changing things, and left this state.
    Settled(Snapshot),
    /// The controller was still making changes at the timeout. `last` is the latest change.
    Restless { last: String },
    /// The run ended before it could be judged, for this reason.
    CutOff(String),
    /// The controller crashed each time it was started.
    CrashLoop,
    /// An object stayed in deletion, held by the controller's finalizer.
    Stuck { object: ObjectName, finalizer: String },
    /// A write stood refused when the controller had settled.
    Refused(Refused),
    /// How the end state differs from those of runs with no faults.
    Compared(Vec<Difference>),
    /// How the end state differs from that of a run which lacks this aspect of the case.
    Contrasted(Aspect, Vec<Difference>),
    /// That comparison was not made, for this reason.
    NotContrasted(Aspect, String),
    /// What became of a child that someone deleted or edited.
    Drifted(Drifted),
    /// Nobody but the controller will undo the fault that has just fired.
    Lasting,
    /// The controller failed to reach these, which nothing serves, as it does in the clean run.
    Unreached(Vec<String>),
    /// The controller has become the leader.
    Elected,
    /// Another replica has taken its Lease.
    Deposed,
    /// It made this write while the other replica held the Lease.
    WroteWithoutLease(String),
    /// The healthy objects that were handled in a run with no mutated ones, and not in this.
    Neglected(Vec<ObjectName>),
    /// One of the user's invariants was evaluated.
    Invariant { name: String, problem: Option<String> },
    /// No particular end state can be expected of this run, for this reason.
    NoEndState(String),
    /// The waits of this run were short, so a controller that is merely slow may seem to fail.
    ShortWaits,
    /// After a crash, the controller is started once more on the stored objects.
    RestartAfterCrash,
    /// The roles of `account` forbid a call that needs `wanted`, and `evidence` says why the
    /// controller cannot do without it. The call goes through, as if `missing` had been granted.
    Forbidden {
        account: String,
        wanted: Box<Permission>,
        missing: Vec<Permission>,
        evidence: String,
    },
}

/// What a case tries, and a run without it is compared for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aspect {
    /// A watch lags.
    Surplus,
    /// A workload is unhealthy.
    Health,
    /// A Job has failed.
    FailedJob,
    /// A spec has a generation, which the status should have observed.
    Generation,
    /// A live object was edited.
    Edit,
    /// An object has a neighbor.
    Neighbor,
}

/// The effect that a change had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Action {
    Create,
    Edit,
    Delete,
}

/// A change by the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Changed {
    /// The index of its step.
    pub step: usize,
    /// The effect that it had.
    pub action: Action,
    /// What it changed.
    pub object: ObjectName,
    /// How the object differs from its sample, if it does.
    pub mutation: Option<String>,
    /// Why the change did not happen, if it did not.
    pub refusal: Option<String>,
}

/// A request made by the controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Called {
    /// Its verb and resource.
    pub class: CallClass,
    /// A description of the request.
    pub words: String,
    /// The response's status code, if there was a response.
    pub code: Option<u16>,
    /// Why the server rejected this write, if no retry could succeed.
    pub refusal: Option<String>,
    /// Whether it is a write with a version precondition.
    pub is_guarded: bool,
    /// Whether it is a read that may be answered from a past state.
    pub allows_stale: bool,
}

/// One way in which an end state is unlike any reached without faults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The same for differences with one cause.
    pub signature: String,
    /// A description of the difference.
    pub words: String,
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started => f.write_str("starts"),
            Self::Exited(how) => write!(f, "ends: {how}"),
            Self::Changed(change) => change.fmt(f),
            Self::Called(Called { words, code: Some(code), refusal: Some(why), .. }) => {
                write!(f, "{words}: {code}, {why}")
            }
            Self::Called(Called { words, code: Some(code), .. }) => write!(f, "{words}: {code}"),
            Self::Called(Called { words, .. }) => write!(f, "{words}: no reply"),
            Self::EventRefused(why) => write!(f, "its Event is refused: {why}"),
            Self::Fired { words, .. } => f.write_str(words),
            Self::Resumed(what) => write!(f, "over: {what}"),
            Self::Healed => f.write_str("no more changes or faults"),
            Self::Repeated { call, times, within_ms, .. } => {
                write!(f, "{call}, {times} times in {:.1}s", *within_ms as f64 / 1000.0)
            }
            Self::Settled(_) => f.write_str("settled"),
            Self::Restless { last } => write!(f, "still not settled: {last}"),
            Self::CutOff(reason) => write!(f, "cut off: {reason}"),
            Self::CrashLoop => f.write_str("crashes again after each restart"),
            Self::Stuck { object, finalizer } => write!(f, "{finalizer} still holds {object}"),
            Self::Refused(refused) => refused.fmt(f),
            Self::Compared(differences) => match differences.first() {
                Some(first) => f.write_str(&first.words),
                None => f.write_str("the end state is that of a run with no faults"),
            },
            Self::Contrasted(aspect, differences) => match (differences.first(), aspect) {
                (Some(first), _) => f.write_str(&first.words),
                (None, Aspect::Surplus) => {
                    f.write_str("the lag caused no more creations or deletions")
                }
                (None, Aspect::Health | Aspect::FailedJob) => {
                    f.write_str("the status hides nothing")
                }
                (None, Aspect::Generation) => f.write_str("observedGeneration has caught up"),
                (None, Aspect::Edit) => f.write_str("the children are those of a fresh object"),
                (None, Aspect::Neighbor) => f.write_str("each object has what it gets alone"),
            },
            Self::NotContrasted(_, why) => write!(f, "no comparison is made: {why}"),
            Self::Drifted(drifted) => drifted.fmt(f),
            Self::Lasting => f.write_str("nobody else will put that right"),
            Self::Unreached(names) => write!(f, "the controller cannot reach {}", names.join(", ")),
            Self::Elected => f.write_str("holds the Lease"),
            Self::Deposed => f.write_str("another replica takes the Lease"),
            Self::WroteWithoutLease(request) => write!(f, "{request}, without the Lease"),
            Self::Neglected(objects) => match objects.first() {
                Some(first) => write!(f, "{first} was never handled"),
                None => f.write_str("the healthy objects were handled"),
            },
            Self::NoEndState(reason) => write!(f, "the end state is not judged: {reason}"),
            Self::ShortWaits => f.write_str("the waits were short"),
            Self::RestartAfterCrash => f.write_str("restarts it with the stored objects"),
            Self::Forbidden { wanted, .. } => {
                write!(f, "{wanted}: the roles forbid it; let through, to test what follows")
            }
            Self::Invariant { name, problem: None } => write!(f, "holds: {name}"),
            Self::Invariant { name, problem: Some(problem) } => write!(f, "{name}: {problem}"),
        }
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match self.action {
            Action::Create => "create",
            Action::Edit => "edit",
            Action::Delete => "delete",
        };
        write!(f, "{action} {}", self.object)?;
        if let Some(mutation) = &self.mutation {
            write!(f, " {mutation}")?;
        }
        self.refusal.iter().try_for_each(|refusal| write!(f, ", refused: {refusal}"))
    }
}
