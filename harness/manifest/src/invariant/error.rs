//! Why an invariant cannot be used.

/// A mistake in an Invariant document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: this Invariant is invalid: {problem}")]
pub struct InvariantError {
    /// Its file, and the line of the field that is wrong.
    pub place: String,
    /// The field, and what is wrong with it. Safe to print.
    pub problem: String,
}
