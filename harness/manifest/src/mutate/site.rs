//! A place in a sample that can be changed.

use std::sync::OnceLock;

use super::variants::Change;
use super::{Edit, Term};
use crate::path::Path;

/// Each list has the places nearest to the root first.
pub(super) struct Sites {
    pub present: Vec<Site>,
    pub absent: Vec<Path>,
    /// The absent places that the kind itself defines, with those of its status last.
    pub own: Vec<Path>,
    /// The absent places in metadata and in Kubernetes' own types, such as a pod template.
    pub embedded: Vec<Path>,
    /// Made on first use.
    pub slots: OnceLock<Slots>,
}

pub(super) struct Site {
    pub path: Path,
    /// Whether it is outside metadata and Kubernetes' own types.
    pub is_own: bool,
    /// Made on first use.
    pub edits: OnceLock<Vec<(Change, Edit)>>,
}

/// The places that take the strings of a dictionary.
#[derive(Default)]
pub(super) struct Slots {
    /// The object's own labels and annotations, or the objects of plain JSON; the labels and
    /// annotations further in; and the other maps.
    pub maps: [Vec<Path>; 3],
    /// The kind's own strings that are present; absent beside those; absent with their parent; and
    /// then the strings of its status and of embedded types.
    pub fields: [Vec<Field>; 4],
    /// The terms of each description that names a key.
    pub described: Vec<Vec<Term>>,
}

/// A string with no enum.
pub(super) struct Field {
    pub path: Path,
    /// The values that its description names.
    pub described: Vec<String>,
}
