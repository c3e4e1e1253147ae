//! Real controllers, each with a flaw and without.

mod cluster;
mod fabric8;
mod guided;
mod incidents;
mod input;
mod living;
mod operators;
mod rbac;
mod refusals;
mod searches;
mod small_cases;
mod support;
mod virtual_time;
