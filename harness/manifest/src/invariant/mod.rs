//! The user's own rules in CEL, from documents of the kind `Invariant`.

mod compile;
mod declared;
mod error;
mod evaluate;
mod field;
mod kinds;

pub use declared::DeclaredInvariant;
pub use error::InvariantError;
pub use evaluate::{Invariant, Ruling};
