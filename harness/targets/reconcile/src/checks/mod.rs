//! The checks on controllers. All but the first judge what happens after the faults have healed.

mod end_state;
mod finalizer;
mod hot_loop;
mod invariant;
mod neglect;
mod orphan;
mod settles;

use crashloop_core::{Check, CheckInfo, Judgement, NoCrash, Violation};

use super::Fact;

pub(super) use hot_loop::INFO as HOT_LOOP;

/// The checks that a controller is held to.
pub const CHECKS: [CheckInfo; 8] = [
    NoCrash::INFO,
    settles::INFO,
    hot_loop::INFO,
    finalizer::INFO,
    orphan::INFO,
    neglect::INFO,
    end_state::INFO,
    invariant::INFO,
];

pub(super) fn all() -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::<NoCrash>::default(),
        Box::<settles::Settles>::default(),
        Box::<hot_loop::NoHotLoop>::default(),
        Box::<finalizer::NoStuckFinalizer>::default(),
        Box::<orphan::NoOrphan>::default(),
        Box::<neglect::OthersGoOn>::default(),
        Box::<end_state::SameEndState>::default(),
        Box::<invariant::Invariants>::default(),
    ]
}

/// For a check that only some cases put to the test.
fn if_it_applies(violations: impl IntoIterator<Item = Violation>, applies: bool) -> Judgement {
    match Judgement::of(violations, applies, "") {
        Judgement::Untested(_) => Judgement::Inapplicable,
        judgement => judgement,
    }
}
