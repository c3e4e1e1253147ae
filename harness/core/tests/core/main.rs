//! The pipeline, driven with a toy subject.

mod baseline;
mod coverage;
mod driver;
mod files;
#[cfg(feature = "report")]
mod jobs;
mod reports;
mod search;
mod secrets;
mod shrink;
mod text;
mod toy;
