//! The eight ways in which the operator can be broken.

/// One mistake. Each is a few lines in `controller.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// It unwraps an optional field.
    UnwrapsDomain,
    /// It counts its reconciles in the status, and each such write sets off the next.
    CountsReconciles,
    /// It makes a new token at every periodic reconcile.
    RotatesToken,
    /// After an error it waits for a change, which may never come.
    NeverRetries,
    /// It takes the first child as proof that it made the second.
    AssumesToken,
    /// Its cleanup fails if it was done already.
    CleansUpOnce,
    /// It publishes the route before it adds its finalizer.
    FinalizerLast,
    /// Its one worker retries a failure in place.
    RetriesInPlace,
}

impl Bug {
    /// Each bug, and the check that catches it.
    pub const ALL: [(Self, &str); 8] = [
        (Self::UnwrapsDomain, "no-crash"),
        (Self::CountsReconciles, "no-hot-loop"),
        (Self::RotatesToken, "settles"),
        (Self::NeverRetries, "same-end-state"),
        (Self::AssumesToken, "same-end-state"),
        (Self::CleansUpOnce, "no-stuck-finalizer"),
        (Self::FinalizerLast, "no-orphan"),
        (Self::RetriesInPlace, "others-go-on"),
    ];
}
