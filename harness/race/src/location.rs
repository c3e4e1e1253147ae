//! Source locations, as findings show them.

use std::panic::Location;

/// `file:line`, without the folders, which differ between machines.
pub(crate) fn place(location: &Location) -> String {
    let file = location.file().rsplit(['/', '\\']).next().unwrap_or_default();
    format!("{file}:{}", location.line())
}
