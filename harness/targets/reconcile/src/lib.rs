//! Putting a controller through workloads and faults, and judging what it did.
//!
//! A [`Plan`] makes cases of [`Step`]s. A [`FaultProxy`] runs one: it stands between the controller and
//! any [`Api`](crashloop_apiserver::Api), makes the changes, injects the faults and records [`Fact`]s. A
//! [`ControllerSubject`] compares such runs and feeds the checks. Nothing here reads a clock or does I/O: a
//! [`Host`] and a [`CaseRunner`] supply those, for a controller in process or an outside program alike.

mod answered;
mod capture;
mod checks;
mod compare;
mod contrasts;
mod disturbance;
mod drift;
mod examined;
mod executor;
mod expiry;
mod fact;
mod fault;
mod fault_free;
mod fields;
mod health;
mod host;
mod injector;
mod latency;
mod lease;
mod locate;
mod moving;
mod name;
mod neglected;
mod nondeterministic;
mod order;
mod overrun;
mod plan;
mod random;
mod recovery;
mod refusals;
mod retries;
mod run;
mod settle;
mod shape;
mod snapshot;
mod stable_hash;
mod stages;
mod state;
mod step;
mod streaks;
mod subject;
mod sweep;
mod told;
mod traffic;
mod user;
mod watch;
mod write_log;

pub use checks::{ADDED_WITH_WORKLOADS, CHECKS, INVARIANT, NEED_NO_WRITE, WRITES_ACCEPTED};
pub use disturbance::Disturbance;
pub use drift::Drifted;
pub use examined::Examined;
pub use fact::{Action, Aspect, Called, Changed, Difference, Fact};
pub use fault::{CallClass, Effect, Expiry, NthCall, Outage};
pub use host::{Host, Settings, Timeouts};
pub use name::ObjectName;
pub use nondeterministic::NondeterministicFields;
pub use plan::{Plan, SampleError};
pub use refusals::Refused;
pub use run::{CaseRunner, Run, Wait};
pub use shape::Shape;
pub use snapshot::Snapshot;
pub use stages::{Abilities, Stage, mark_untried_checks};
pub use state::FaultProxy;
pub use step::{Intent, Step, When, together};
pub use subject::{ControllerSubject, checks_needing_a_write};
