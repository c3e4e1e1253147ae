//! The checks on an agent.

mod causes;
mod expectations;
mod list;
mod sent;
#[cfg(test)]
mod tests;
mod unique_events;
mod well_formed;
mod whole_events;

pub(crate) use expectations::{Timeouts, is_about_a_timeout};
pub(crate) use list::all;
pub use list::checks;
pub(crate) use well_formed::WELL_FORMED;
