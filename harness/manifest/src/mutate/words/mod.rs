//! Puts the strings that a program looks for into a document, as keys and as values.

mod described;
mod fields;
mod hosts;
mod keys;
mod placing;
mod plans;
mod random;
mod slots;
mod vocabulary;

pub(super) use placing::instead;
pub(super) use plans::plans;
pub(super) use random::random;
pub(super) use vocabulary::Vocabulary;
