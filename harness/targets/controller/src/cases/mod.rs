//! The cases that follow the clean run.

mod at_fault;
mod batch;
mod inputs;
mod strategy;
mod waiting;

pub(crate) use at_fault::part_named_in;
pub(crate) use strategy::{AGING, Cases, FAULTS, MUTATIONS, Material, StageTimes};
