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
    /// What follows `pods:` is no port.
    #[error("--upstream: {0}: write it as pods:PORT, with a port from 1 to 65535")]
    NoPort(String),
    /// A port of Pods was to be served on this machine's own network.
    #[error(
        "--upstream: pods:{0} needs a sandbox, since without one the port would be open on every \
         address of this machine. Run with --sandbox on, which says why if there can be none"
    )]
    NoSandbox(u16),
    /// No port could be opened.
    #[error("--upstream: cannot listen: {0}")]
    Listen(#[from] io::Error),
}
