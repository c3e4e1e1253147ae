//! The crate as its users see it.

mod broker;
mod cloudevents;
