//! The checks on controllers. All but the first judge what happens after the faults have healed.

mod after_waiting;
mod all;
mod end_state;
mod finalizer;
pub(crate) mod hot_loop;
mod invariant;
mod neglect;
mod orphan;
mod settles;
#[cfg(test)]
mod tests;
pub(crate) mod writes_accepted;

pub(crate) use all::fresh;
pub use all::{CHECKS, NEED_NO_WRITE, NOT_FOR_SIMULATIONS};
pub(crate) use finalizer::INFO as NO_STUCK_FINALIZER;
pub use writes_accepted::INFO as WRITES_ACCEPTED;
