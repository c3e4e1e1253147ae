//! The list of the checks.

use crashloop_core::{Check, CheckInfo, NoCrash};

use super::after_waiting::AfterWaiting;
use super::contrast::{self, Contrast};
use super::{
    drift, end_state, finalizer, hot_loop, invariant, neglect, one_leader, orphan, settles,
    writes_accepted,
};
use crate::Fact;

/// The checks that a controller is held to.
pub const CHECKS: [CheckInfo; 15] = [
    NoCrash::INFO,
    settles::INFO,
    hot_loop::INFO,
    finalizer::INFO,
    orphan::INFO,
    neglect::INFO,
    end_state::INFO,
    writes_accepted::INFO,
    drift::INFO,
    contrast::EDIT_EQUALS_CREATE,
    contrast::NO_CROSSTALK,
    contrast::NO_SURPLUS,
    contrast::HONEST_STATUS,
    one_leader::INFO,
    invariant::INFO,
];

/// The checks that came with workloads that run. A finding from before is replayed without them.
pub const ADDED_WITH_WORKLOADS: [&str; 6] = [
    drift::INFO.name,
    contrast::EDIT_EQUALS_CREATE.name,
    contrast::NO_CROSSTALK.name,
    contrast::NO_SURPLUS.name,
    contrast::HONEST_STATUS.name,
    one_leader::INFO.name,
];

/// The checks that still apply to a controller that only reads.
pub const NEED_NO_WRITE: [&str; 4] =
    [NoCrash::INFO.name, settles::INFO.name, hot_loop::INFO.name, invariant::INFO.name];

pub(crate) fn fresh(has_invariants: bool) -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::<NoCrash>::default(),
        AfterWaiting::boxed(settles::Settles::default()),
        Box::<hot_loop::NoHotLoop>::default(),
        AfterWaiting::boxed(finalizer::NoStuckFinalizer::default()),
        AfterWaiting::boxed(orphan::NoOrphan::default()),
        AfterWaiting::boxed(neglect::OthersGoOn::default()),
        AfterWaiting::boxed(end_state::SameEndState::default()),
        AfterWaiting::boxed(writes_accepted::WritesAccepted::default()),
        AfterWaiting::boxed(drift::RepairsDrift::default()),
        AfterWaiting::boxed(Contrast::new(contrast::EDIT_EQUALS_CREATE)),
        AfterWaiting::boxed(Contrast::new(contrast::NO_CROSSTALK)),
        AfterWaiting::boxed(Contrast::new(contrast::NO_SURPLUS)),
        AfterWaiting::boxed(Contrast::new(contrast::HONEST_STATUS)),
        Box::<one_leader::OneLeader>::default(),
        Box::new(invariant::Invariants::new(has_invariants)),
    ]
}
