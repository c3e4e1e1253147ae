//! Deterministic simulation of kube-rs controllers.
//!
//! A [`Simulation`] gives an unmodified controller a `kube::Client`, and runs it through seeded
//! workloads, schedules and faults in virtual time. A failure comes back shrunk, and replays exactly.

mod clock;
mod error;
mod explore;
mod host;
mod invariant;
mod panics;
mod report;
mod run;
mod runtime;
mod simulation;
mod simulator;
mod strategy;
mod world;

#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
mod exact;
#[cfg(not(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static"))))]
#[path = "inexact.rs"]
mod exact;

pub use error::Error;
pub use invariant::Objects;
pub use report::Report;
pub use simulation::Simulation;
