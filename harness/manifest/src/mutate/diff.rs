//! The edits that turn one document into another.

use serde_json::Value;

use super::Edit;
use crate::diff::{self, Comparison, Difference};

pub(super) fn diff(old: &Value, new: &Value) -> Vec<Edit> {
    let to_edit = |Difference { path, after, .. }| match after {
        Some(value) => Edit::Set { path, value: value.clone() },
        None => Edit::Remove { path },
    };
    diff::diff(old, new, Comparison::Edits).into_iter().map(to_edit).collect()
}
