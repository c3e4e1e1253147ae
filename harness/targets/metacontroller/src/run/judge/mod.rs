//! Judging where a hook has ended up, between the steps of a case.

mod drift;
mod edit;
mod honesty;
mod invariants;
mod neighbour;
mod patience;
mod reference;
mod sequence;

pub(super) use sequence::Judge;
