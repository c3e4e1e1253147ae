//! Errors that mean a bug, whatever led to them.

use super::pattern::pattern;

/// Whether `text` is a runtime error that indicates a bug, as a catch-all handler reports it.
pub fn is_runtime_error(text: &str) -> bool {
    runtime_error_phrase(text).is_some()
}

/// The runtime's error in `text`, without what a logger has put around it.
pub fn runtime_error_in(text: &str) -> Option<&str> {
    let phrase = runtime_error_phrase(text)?;
    let name = pattern!(r#"\w*(?:Error|Exception): [^":]*$"#).find(&text[..phrase.start()]);
    let start = name.map_or(phrase.start(), |name| name.start());
    let end = pattern!(r#"[\t\n]|"[,} ]|"$| \w+="#).find_at(text, phrase.end());
    Some(text[start..end.map_or(text.len(), |end| end.start())].trim_end())
}

pub(super) fn runtime_error_phrase(text: &str) -> Option<regex::Match<'_>> {
    let phrases = pattern!(
        r#"Cannot (read|set) propert|Cannot destructure|is not (a function|iterable)\b|'NoneType' object|list index out of range|\b(Key|Index|Attribute|Reference|UnboundLocal)Error[:(]|NullPointerException|Cannot invoke "|\bruntime error: "#
    );
    phrases.find(text)
}

/// Whether an exception, given as `Type: message`, is one that only wrong code raises.
pub(crate) fn is_programming_error(exception: &str) -> bool {
    let types = pattern!(
        r"^[\w.$]*?\b(?:Api)?((Key|Index|Attribute|Name|UnboundLocal|Type|Reference|Range|ZeroDivision|Assertion|Recursion|Import|ModuleNotFound|FileNotFound|NotImplemented)Error|(NullPointer|ClassCast|\w*IndexOutOfBounds|NoSuchElement|ConcurrentModification|Arithmetic|NumberFormat|ClassNotFound)Exception)\b"
    );
    // Node's fetch reports every network error as a TypeError.
    let is_fetch = pattern!(r"^TypeError: (fetch failed|terminated)").is_match(exception);
    types.is_match(exception) && !is_fetch
}
