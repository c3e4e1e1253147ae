//! A fast hash that is the same in every run.

use std::hash::{BuildHasher, Hash};

pub(super) fn digest(of: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(of)
}
