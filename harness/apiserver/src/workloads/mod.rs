//! A cluster whose workloads run.

mod fault;

pub use self::fault::{Reach, WorkloadFault};
use crate::ApiServer;

/// Makes `server` a cluster whose workloads run.
pub fn run_workloads(_server: &mut ApiServer) {}

/// Whether [`advance_workloads`] would change anything.
pub fn has_workload_work(_server: &ApiServer) -> bool {
    false
}

/// Moves every Pod, claim and load balancer on by one stage. False if nothing changed.
pub fn advance_workloads(_server: &mut ApiServer) -> bool {
    false
}

/// Starts a fault, which takes effect at the next advance.
pub fn inject_fault(_server: &mut ApiServer, _fault: WorkloadFault, _reach: Reach) {}

/// Whether this fault has affected any object so far.
pub fn has_fault_struck(_server: &ApiServer, _fault: WorkloadFault) -> bool {
    false
}

/// Ends a fault.
pub fn heal_fault(_server: &mut ApiServer, _fault: WorkloadFault) {}
