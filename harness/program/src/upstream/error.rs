//! Why the mocks cannot be served.

use crashloop_manifest::ReadError;
use std::io;

/// Why the mocks could not be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UpstreamError {
    /// The file is not YAML or JSON.
    #[error("--upstream: {0}")]
    Read(#[from] ReadError),
    /// It holds no response or a malformed route, or could be either a body or a route.
    #[error("--upstream: {place}: {cause}")]
    Route {
        /// The file, and the line if there is one.
        place: String,
        /// What is wrong.
        cause: String,
    },
    /// Two mocks have the same name.
    #[error("--upstream: the name {0} is given twice")]
    Twice(String),
    /// A script for Pods was given to a command that has none.
    #[error("--upstream: only `crashloop controller` takes a script for {0}")]
    NoPods(String),
    /// No port could be opened.
    #[error("--upstream: cannot listen: {0}")]
    Listen(#[from] io::Error),
}
