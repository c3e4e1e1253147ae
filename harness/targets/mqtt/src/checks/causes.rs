//! One violation for each cause.

use crashloop_core::Violation;

/// Adds the violation that `make` gives, unless there is one with this signature.
pub(super) fn add(
    causes: &mut Vec<Violation>,
    signature: &str,
    make: impl FnOnce(&str) -> Violation,
) {
    if causes.iter().all(|known| known.signature != signature) {
        causes.push(make(signature));
    }
}
