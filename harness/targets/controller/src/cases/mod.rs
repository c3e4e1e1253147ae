//! The cases that follow the clean run.

mod batch;
mod strategy;

pub(crate) use strategy::{AGING, Cases, FAULTS, MUTATIONS, StageTimes};
