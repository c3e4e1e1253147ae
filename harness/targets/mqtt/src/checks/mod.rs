//! The checks on an agent.

mod backs_off;
mod bounded_memory;
mod causes;
mod expectations;
mod list;
mod none_lost;
mod occasional;
mod retained_once;
mod sent;
#[cfg(test)]
mod tests;
mod unique_events;
mod well_formed;
mod whole_events;

pub(crate) use bounded_memory::{BOUNDED_MEMORY, has_rising_handles, has_rising_memory};
pub(crate) use expectations::{
    SERVER_KEEP_ALIVE, Timeouts, drop_explained, is_about_a_timeout, silence_time,
};
pub use list::checks;
pub(crate) use list::{all, applying_to, is_occasional_advice};
pub(crate) use none_lost::NONE_LOST;
pub(crate) use well_formed::WELL_FORMED;
