//! The cases: each sample's lifecycle, then every single variation, then random combinations.

mod inputs;
mod lifecycle;
mod lives;
mod random;
mod stages;
mod strategy;

pub(crate) use lifecycle::Lifecycle;
pub(crate) use strategy::HookStrategy;
