//! What is wrong with a CustomResourceDefinition.

use crate::path::Trail;

/// A CustomResourceDefinition that the API server would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct CrdError {
    /// The field at fault.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl CrdError {
    pub(crate) fn new(at: &Trail, problem: impl Into<String>) -> Self {
        Self { field: at.to_string(), problem: problem.into() }
    }
}
