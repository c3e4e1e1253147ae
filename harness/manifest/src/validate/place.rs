//! A value, with where it is and what it replaces.

use serde_json::Value;

use crate::path::Trail;

/// A value under validation.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub value: &'a Value,
    /// What stood here before an update, where the server can tell.
    pub old: Option<&'a Value>,
    pub at: &'a Trail<'a>,
}
