//! The simulator, as its users meet it.

mod bugs;
mod determinism;
mod example;
mod inconclusive;
mod input;
mod invariants;
#[path = "../../examples/operator/mod.rs"]
mod operator;
mod secrets;
mod sound;
mod support;
