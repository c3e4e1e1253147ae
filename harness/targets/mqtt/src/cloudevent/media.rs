//! Content types.

use crate::Message;
use serde::de::IgnoredAny;

/// The Go SDK once wrote the content type as a user property.
pub(super) fn is_content_type_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("content-type")
}

pub(super) fn content_type(message: &Message) -> Option<&str> {
    let property = || message.user_properties.iter().find(|(key, _)| is_content_type_key(key));
    let own = message.content_type.as_deref().filter(|value| !value.is_empty());
    own.or_else(|| property().map(|(_, value)| value.as_str()))
}

pub(super) fn media_type(content_type: &str) -> &str {
    content_type.split(';').next().unwrap_or_default().trim()
}

pub(super) fn is_json(content_type: &str) -> bool {
    let subtype = media_type(content_type).rsplit(['/', '+']).next().unwrap_or_default();
    subtype.eq_ignore_ascii_case("json")
}

pub(super) fn check_json(data: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(data).map_err(|cause| cause.to_string())?;
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|cause| cause.to_string())
}
