//! Why a simulation could not be run.

use crashloop_core::secrets::mask;
use crashloop_core::text::escape_controls;
use serde::{Deserialize, Serialize};

/// Why a simulation could not be run. A controller's failure is never one of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// A CRD, a sample, a finding or a setting is wrong.
    #[error("{0}")]
    Input(String),
    /// The simulator itself could not go on.
    #[error("{0}")]
    Trouble(String),
}

impl Error {
    pub(crate) fn input(cause: impl ToString) -> Self {
        Self::Input(escape_controls(&mask(&cause.to_string())))
    }

    pub(crate) fn trouble(cause: impl ToString) -> Self {
        Self::Trouble(mask(&cause.to_string()))
    }
}
