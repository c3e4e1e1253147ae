//! A place in a sample that can be changed.

use std::sync::OnceLock;

use super::Edit;
use super::variants::Change;
use crate::path::Path;

/// Both lists have the places nearest to the root first.
pub(super) struct Sites {
    pub present: Vec<Site>,
    pub absent: Vec<Path>,
}

pub(super) struct Site {
    pub path: Path,
    /// Made on first use.
    pub edits: OnceLock<Vec<(Change, Edit)>>,
}
