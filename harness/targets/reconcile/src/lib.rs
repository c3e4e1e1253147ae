//! Putting a controller through workloads and faults, and judging what it did.
//!
//! A [`Plan`] makes cases of [`Step`]s. A [`Trial`] runs one: it stands between the controller and
//! any [`Api`](crashloop_apiserver::Api), makes the changes, injects the faults and records [`Fact`]s. An
//! [`Examiner`] compares such runs and feeds the checks. Nothing here reads a clock or does I/O: a
//! [`Host`] and a [`Rig`] supply those, for a controller in process or an outside program alike.

mod answered;
mod checks;
mod compare;
mod conductor;
mod examiner;
mod expiry;
mod fact;
mod fault;
mod fields;
mod host;
mod injector;
mod latency;
mod ledger;
mod plan;
mod random;
mod references;
mod run;
mod settle;
mod snapshot;
mod stable_hash;
mod state;
mod step;
mod sweep;
mod traffic;
mod user;
mod watch;

pub use checks::CHECKS;
pub use examiner::{Examiner, FAULT_TAG};
pub use fact::{Action, Called, Changed, Difference, Fact};
pub use fault::{CallClass, Effect, Expiry, NthCall, Outage};
pub use host::{Host, Patience, Settings};
pub use plan::{Plan, SampleError};
pub use run::{Pace, Rig, Run};
pub use snapshot::Snapshot;
pub use state::Trial;
pub use step::{ObjectName, Step, When};
