//! The text that stands for a given secret.

use base64::prelude::{BASE64_STANDARD, Engine};

/// What a replay gives the subject in place of a value that it lacks.
pub const STAND_IN: &str = "masked";

/// The same, in base64.
pub const STAND_IN_BASE64: &str = "bWFza2Vk";

/// How a placeholder begins, for a value as it is and for its base64.
pub(super) const OPENINGS: [(&str, &str); 2] =
    [("{masked:", STAND_IN), ("{masked-base64:", STAND_IN_BASE64)];

pub(super) struct Placeholder {
    pub text: String,
    pub value: String,
    pub is_secret: bool,
}

impl Placeholder {
    /// One for `value` if it is text, and one for its base64.
    pub fn all_for(name: &str, value: &[u8], is_secret: bool) -> Vec<Self> {
        let raw = str::from_utf8(value).ok().map(|text| text.trim().to_owned());
        let encodings = OPENINGS.into_iter().zip([raw, Some(BASE64_STANDARD.encode(value))]);
        let all = encodings.filter_map(|((opening, _), value)| {
            Some(Self { text: format!("{opening}{name}}}"), value: value?, is_secret })
        });
        all.collect()
    }
}
