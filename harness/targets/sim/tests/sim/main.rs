//! The simulator, as its users meet it.

mod bugs;
mod determinism;
mod example;
mod habits;
mod inconclusive;
mod input;
mod invariants;
#[path = "../../examples/operator/mod.rs"]
mod operator;
mod secrets;
mod shop;
mod sound;
mod support;
