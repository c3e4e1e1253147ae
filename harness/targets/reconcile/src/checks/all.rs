//! The list of the checks.

use crashloop_core::{Check, CheckInfo, NoCrash};

use super::after_waiting::AfterWaiting;
use super::{end_state, finalizer, hot_loop, invariant, neglect, orphan, settles, writes_accepted};
use crate::Fact;

/// The checks that a controller is held to.
pub const CHECKS: [CheckInfo; 9] = [
    NoCrash::INFO,
    settles::INFO,
    hot_loop::INFO,
    finalizer::INFO,
    orphan::INFO,
    neglect::INFO,
    end_state::INFO,
    writes_accepted::INFO,
    invariant::INFO,
];

/// The checks that only an outside controller is held to. The simulator skips them.
pub const NOT_FOR_SIMULATIONS: [&str; 1] = [writes_accepted::INFO.name];

/// The checks that still apply to a controller that only reads.
pub const NEED_NO_WRITE: [&str; 4] =
    [NoCrash::INFO.name, settles::INFO.name, hot_loop::INFO.name, invariant::INFO.name];

pub(crate) fn fresh(has_invariants: bool) -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::<NoCrash>::default(),
        Box::<AfterWaiting<settles::Settles>>::default(),
        Box::<hot_loop::NoHotLoop>::default(),
        Box::<AfterWaiting<finalizer::NoStuckFinalizer>>::default(),
        Box::<AfterWaiting<orphan::NoOrphan>>::default(),
        Box::<AfterWaiting<neglect::OthersGoOn>>::default(),
        Box::<AfterWaiting<end_state::SameEndState>>::default(),
        Box::<AfterWaiting<writes_accepted::WritesAccepted>>::default(),
        Box::new(invariant::Invariants::new(has_invariants)),
    ]
}
