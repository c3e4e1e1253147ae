//! An input that is shown with a finding.

use serde::{Deserialize, Serialize};

/// An input that a finding shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exhibit {
    /// What it is.
    pub title: String,
    /// The input itself.
    pub text: String,
    /// The sample that it was made from. Reports then show the difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<String>,
}
