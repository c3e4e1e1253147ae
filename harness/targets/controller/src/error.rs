//! Why a controller could not be tested.

use crashloop_apiserver::ControlPlaneError;
use crashloop_core::{ReplayError, Trouble};
use crashloop_program::{LaunchError, UpstreamError};
use crashloop_reconcile::SampleError;

/// Bad input, or a harness error. None of these is a finding.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to apply.
    #[error("there is no sample: give at least one object that the controller handles, with -f")]
    NoSample,
    /// A sample cannot be applied.
    #[error("{place}: {cause}")]
    Sample {
        /// Its file and line.
        place: String,
        /// What is wrong with it.
        cause: SampleError,
    },
    /// A document cannot be installed.
    #[error("{place}: {cause}")]
    Manifest {
        /// Its file and line.
        place: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A finding does not say what the cluster held.
    #[error("it does not hold the manifests that it was found with")]
    NoContext,
    /// The subject could not be prepared.
    #[error(transparent)]
    Launch(#[from] LaunchError),
    /// A mock could not be served.
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    /// The real control plane is not running.
    #[error("--cluster real: {0}")]
    ControlPlane(#[from] ControlPlaneError),
    /// A finding could not be run again.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// The harness could not go on.
    #[error(transparent)]
    Trouble(#[from] Trouble),
}
