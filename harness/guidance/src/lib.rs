//! Guides a search by what its cases reach.
//!
//! A subject's [`Observer`] says what each step [`Reached`]: blocks of a Go program's code, and the
//! behaviour of any program. [`Guided`] wraps a target's own strategy. It keeps the inputs that
//! reached something new in a corpus, minimises them, and gives part of the time to their
//! variations. The target describes its cases through [`Inputs`].

mod corpus;
mod echoes;
mod entry;
mod fixed;
mod guidance;
mod guide;
mod inputs;
mod knowledge;
mod messages;
mod observer;
mod reached;
mod refusals;
mod round;
mod stored;
mod strategy;
mod vary;

pub use echoes::Echoes;
pub use guidance::Guidance;
pub use inputs::{Document, Inputs};
pub use observer::Observer;
pub use reached::{Reached, Reaching};
pub use refusals::Refusals;
pub use strategy::Guided;
