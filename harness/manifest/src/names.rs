//! The grammars of names and labels.

/// An RFC 1123 label, such as the name of a namespace.
pub fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text, is_lower, b"-")
}

/// An RFC 1123 subdomain, such as the name of most objects.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_word(part, is_lower, b"-"))
}

/// An RFC 1035 label.
pub fn is_service_name(text: &str) -> bool {
    is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase())
}

/// A name that can be one segment of a request's path.
pub fn is_path_segment(text: &str) -> bool {
    !matches!(text, "." | "..") && !text.contains(['/', '%'])
}

/// The value of a label.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_."))
}

/// A name with an optional domain, such as the key of a label.
pub fn is_qualified(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match text.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_name(name),
        None => is_name(text),
    }
}

/// A finalizer that a built-in kind accepts.
pub(crate) fn is_finalizer(text: &str) -> bool {
    text.contains('/') || matches!(text, "kubernetes" | "orphan" | "foregroundDeletion")
}

pub(crate) fn is_sysctl(text: &str) -> bool {
    text.len() <= 253 && text.split(['.', '/']).all(|part| is_word(part, is_lower, b"-_"))
}

/// Whether `text` starts and ends with an `edge` byte, and has only those and `inner` between.
fn is_word(text: &str, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_lower(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}
