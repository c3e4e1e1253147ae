//! Why a bundle cannot be loaded.

use crate::kind::CrdError;
use crate::read::ReadError;

/// Input that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BundleError {
    /// A file could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A document is not a Kubernetes object.
    #[error("{place}: this is not a Kubernetes object: {problem}")]
    NotAnObject {
        /// Its file and line.
        place: String,
        /// What it lacks.
        problem: &'static str,
    },
    /// A document's kind is a known one, except for its case or a stray character.
    #[error("{place}: there is no kind {given:?}; did you mean {known}?")]
    Misspelt {
        /// Its file and line.
        place: String,
        /// What it says.
        given: String,
        /// The kind that it resembles.
        known: String,
    },
    /// The API server would refuse a CRD.
    #[error("{place}: this CustomResourceDefinition is invalid: {cause}")]
    Crd {
        /// Its file and line.
        place: String,
        /// What is wrong with it.
        cause: CrdError,
    },
    /// A kustomization could not be rendered.
    #[error("{folder}: `kubectl kustomize` could not render it: {problem}")]
    Kustomize {
        /// The folder given to `-k`.
        folder: String,
        /// What went wrong.
        problem: String,
    },
    /// An Invariant has a mistake.
    #[error("{place}: this Invariant is invalid: {problem}")]
    #[non_exhaustive]
    Invariant {
        /// Its file, and the line of the mistake.
        place: String,
        /// What is wrong with it.
        problem: String,
    },
}
