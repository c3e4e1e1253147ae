//! What the scenarios' programs talk to, and what restarts them.

mod cases;
mod kube;
mod mock;
mod supervisor;

pub use cases::{Inputs, Violated, first_violation};
pub use crashloop_apiserver::{ApiServer, Call, Status};
pub use kube::{Kube, custom_resource};
pub use mock::Mock;
pub use supervisor::Supervisor;

/// How a program reaches its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    /// Real HTTP on loopback.
    Loopback,
    /// A function call, for fuzzers and property tests.
    Direct,
}
