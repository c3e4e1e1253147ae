//! Putting a controller through workloads and faults, and judging what it did.
//!
//! A [`Plan`] makes cases of [`Step`]s. A [`FaultProxy`] runs one: it stands between the controller and
//! any [`Api`](crashloop_apiserver::Api), makes the changes, injects the faults and records [`Fact`]s. A
//! [`ControllerSubject`] compares such runs and feeds the checks. Nothing here reads a clock or does I/O: a
//! [`Host`] and a [`CaseRunner`] supply those, for a controller in process or an outside program alike.

mod answered;
mod checks;
mod compare;
mod examined;
mod executor;
mod expiry;
mod fact;
mod fault;
mod fault_free;
mod fields;
mod host;
mod injector;
mod latency;
mod moving;
mod neglected;
mod nondeterministic;
mod order;
mod overrun;
mod plan;
mod random;
mod refusals;
mod retries;
mod run;
mod settle;
mod snapshot;
mod stable_hash;
mod state;
mod step;
mod streaks;
mod subject;
mod sweep;
mod traffic;
mod user;
mod watch;
mod write_log;

pub use checks::{CHECKS, NEED_NO_WRITE, NOT_FOR_SIMULATIONS, WRITES_ACCEPTED};
pub use examined::Examined;
pub use fact::{Action, Called, Changed, Difference, Fact};
pub use fault::{CallClass, Effect, Expiry, NthCall, Outage};
pub use host::{Host, Settings, Timeouts};
pub use nondeterministic::NondeterministicFields;
pub use plan::{Plan, SampleError};
pub use refusals::Refused;
pub use run::{CaseRunner, Run, Wait};
pub use snapshot::Snapshot;
pub use state::FaultProxy;
pub use step::{ObjectName, Step, When};
pub use subject::{ControllerSubject, checks_needing_a_write};
