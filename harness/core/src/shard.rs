//! Slices of the cases.

use serde::{Deserialize, Serialize};

/// One of several slices that together hold each case once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which one, counted from 0.
    pub index: u64,
    /// How many there are.
    pub count: u64,
}

impl Shard {
    /// All the cases.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Whether case `index` is in this slice.
    pub fn holds(self, index: u64) -> bool {
        index.checked_rem(self.count) == Some(self.index)
    }

    /// How many of the first `cases` are in this slice.
    pub fn share_of(self, cases: u64) -> u64 {
        cases.saturating_sub(self.index).div_ceil(self.count.max(1))
    }

    pub(crate) fn part(self, part: u64, parts: u64) -> Self {
        Self { index: self.index + part * self.count, count: self.count * parts }
    }
}
