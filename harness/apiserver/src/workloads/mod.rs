//! A cluster whose workloads run. `docs/workloads.md` describes it.
//!
//! The [`controllers`] react at once to each write. All that takes time is left to the [`stand_in`],
//! which moves one stage at each advance.

mod advance;
mod controllers;
mod fault;
mod placement;
pub(crate) mod read;
pub(crate) mod resources;
pub(crate) mod stand_in;
mod state;

pub use self::advance::{
    advance_workloads, has_fault_struck, has_workload_work, heal_fault, inject_fault, run_workloads,
};
pub use self::fault::{Reach, WorkloadFault};
pub(crate) use self::state::WorkloadState;
