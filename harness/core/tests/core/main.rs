//! The pipeline, driven with a toy subject.

mod files;
#[cfg(feature = "report")]
mod reports;
mod search;
mod shrink;
mod text;
mod toy;
