//! The cases for the bugs that do not crash. They are planned from what the clean run left.

mod all;
mod clean;
mod drift;
mod edits;
mod health;
mod neighbors;
mod starts;

pub use all::{Abilities, Stage, mark_untried_checks};
