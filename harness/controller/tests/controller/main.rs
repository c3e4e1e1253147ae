//! Real controllers, each with a flaw and without.

mod incidents;
mod input;
mod operators;
mod small_cases;
mod support;
