//! Follows the writes that the API server refuses for good, and what the user is told of them.
//!
//! A history leaves out repeats, Events and the content of writes, so these are summed up here.

mod cause;
mod ledger;
mod refused;
mod report;
#[cfg(test)]
mod tests;

pub(crate) use ledger::Refusals;
pub use refused::Refused;
pub(crate) use report::{is_unwell, is_warning, names_a_failure};
