//! The cases that follow the clean run.

mod batch;
mod inputs;
mod strategy;

pub(crate) use strategy::{AGING, Cases, FAULTS, MUTATIONS, Material, StageTimes};
