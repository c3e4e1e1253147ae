//! The cases for an agent, and their order.

mod inputs;
mod mutations;
mod plan;
mod slow;
mod strategy;
#[cfg(test)]
mod tests;
mod topics;

pub(crate) use slow::SlowStage;
pub(crate) use strategy::{AgentStrategy, slow_stages};
