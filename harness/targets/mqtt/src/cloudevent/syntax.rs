//! What the names of attributes, and a `time`, must look like.

use jiff::civil::DateTime;
use regex::Regex;
use std::sync::LazyLock;

/// jiff alone would also take the other forms of ISO 8601, which the SDKs refuse.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let local = "[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}";
    let offset = "[Zz]|[+-]([01][0-9]|2[0-3]):[0-5][0-9]";
    Regex::new(&format!(r"^{local}(\.[0-9]+)?({offset})$")).expect("the pattern is valid")
});

pub(crate) fn is_attribute_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
}

pub(crate) fn is_rfc_3339(time: &str) -> bool {
    TIMESTAMP.is_match(time) && time[.."2026-01-02T03:04:05".len()].parse::<DateTime>().is_ok()
}
