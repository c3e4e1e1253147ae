//! Why a Deployment cannot be used.

/// A name or a manifest from which no Pod could start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name does not pick one workload.
    #[error("--deployment {name}: {cause}")]
    Name {
        /// What was given.
        name: String,
        /// What there is instead.
        cause: String,
    },
    /// The API server or the kubelet would refuse the workload, or an object that it uses.
    #[error("{place}: {object}: {cause}")]
    Manifest {
        /// Its file and line.
        place: String,
        /// Its kind and name.
        object: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl Error {
    pub(crate) fn at(document: &crashloop_manifest::Document, cause: impl ToString) -> Self {
        let (kind, name) = (document.kind().unwrap_or_default(), document.name());
        let object = format!("{kind} {}", name.unwrap_or_default());
        Self::Manifest { place: document.place(), object, cause: cause.to_string() }
    }
}
