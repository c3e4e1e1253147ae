//! The crate's integration tests.

mod builtin;
mod bundle;
mod corpus;
mod custom;
mod diff;
mod guided;
mod inputs;
mod invariants;
mod limits;
mod properties;
mod read;
mod search;
mod secrets;
mod selector;
mod support;
mod written;
