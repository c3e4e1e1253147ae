//! The checks on controllers. All but the first judge what happens after the faults have healed.

mod after_waiting;
mod all;
mod contrast;
mod drift;
mod end_state;
mod finalizer;
pub(crate) mod hot_loop;
mod invariant;
mod neglect;
mod one_leader;
mod orphan;
mod settles;
#[cfg(test)]
mod tests;
pub(crate) mod writes_accepted;

pub(crate) use all::fresh;
pub use all::{ADDED_WITH_WORKLOADS, CHECKS, NEED_NO_WRITE};
pub(crate) use contrast::{EDIT_EQUALS_CREATE, HONEST_STATUS, NO_CROSSTALK, NO_SURPLUS};
pub(crate) use drift::INFO as REPAIRS_DRIFT;
pub(crate) use finalizer::INFO as NO_STUCK_FINALIZER;
pub use invariant::INFO as INVARIANT;
pub(crate) use one_leader::INFO as ONE_LEADER;
pub use writes_accepted::INFO as WRITES_ACCEPTED;
