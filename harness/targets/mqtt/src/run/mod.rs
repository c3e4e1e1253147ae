//! Running one case: the agent's process, its broker, the steps, and the waits that follow them.

mod behaviour;
mod case_run;
mod churn;
mod counting;
mod disconnects;
mod expectations;
mod metrics;
mod process;
mod retained;
mod sending;
mod start;
mod steps;
mod testbed;
mod tracking;
mod waiting;

pub(crate) use case_run::{CaseRun, Flow, Halt, Heard, Waited};
pub(crate) use counting::affordable;
pub use metrics::counts;
pub(crate) use testbed::Testbed;
