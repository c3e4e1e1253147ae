//! The checks on a hook.

mod all;
mod churn;
mod finalize_ends;
mod responses;
mod settles;
#[cfg(test)]
mod tests;

pub use all::checks;
pub(crate) use all::fresh;
pub(crate) use churn::{Churn, may_explain_repeats};
pub(crate) use finalize_ends::{FINALIZE_ENDS, stuck_cause};
pub(crate) use responses::{TIMELY_REPLY, VALID_REPLY, check_of};
pub(crate) use settles::SETTLES;
