//! The harness's own errors.

use std::error::Error;

/// The harness itself could not go on. It is never blamed on the subject.
#[derive(Debug, thiserror::Error)]
#[error("could not {doing}: {cause}")]
pub struct Trouble {
    doing: String,
    cause: Box<dyn Error + Send + Sync>,
}

impl Trouble {
    /// `doing` completes "could not …".
    pub fn new(doing: impl Into<String>, cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { doing: doing.into(), cause: cause.into() }
    }
}
