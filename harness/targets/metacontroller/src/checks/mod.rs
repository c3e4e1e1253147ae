//! The checks on a hook.

mod all;
mod behaviour;
mod churn;
mod crosstalk;
mod finalize_ends;
mod responses;
mod settles;
mod stale;
mod status;
#[cfg(test)]
mod tests;

pub use all::checks;
pub(crate) use all::{Scope, fresh};
pub(crate) use behaviour::{
    EDIT_EQUALS_CREATE, HONEST_STATUS, INVARIANT, NO_CROSSTALK, REPAIRS_DRIFT,
};
pub(crate) use churn::{Churn, may_explain_repeats};
pub(crate) use crosstalk::{clash, leak};
pub(crate) use finalize_ends::{FINALIZE_ENDS, stuck_cause};
pub(crate) use responses::{TIMELY_REPLY, VALID_REPLY, check_of};
pub(crate) use settles::SETTLES;
pub(crate) use stale::{Stale, Staleness, stale};
pub(crate) use status::{
    Ailment, ailment, claims, explains, has_ended, is_behind, is_serving, timeless,
};
