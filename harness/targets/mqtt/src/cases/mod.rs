//! The cases for an agent, and their order.

mod inputs;
mod mutations;
mod plan;
mod strategy;
#[cfg(test)]
mod tests;

pub(crate) use strategy::AgentStrategy;
