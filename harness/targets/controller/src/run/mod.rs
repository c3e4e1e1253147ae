//! Running one case: a fresh cluster, a fresh process, and the fault proxy between them.

mod activity;
mod behaviour;
mod gated;
mod host;
mod late_timers;
mod options;
mod pace;
mod polling;
mod proxy;
mod redis;
mod runner;
mod shared;
mod stride;
mod thresholds;
mod throttling;
mod watcher;

pub(crate) use options::{LateWrite, Observed, Profile, RunOptions};
pub(crate) use runner::ProcessRunner;
pub(crate) use shared::Shared;
pub(crate) use thresholds::IdleThresholds;
