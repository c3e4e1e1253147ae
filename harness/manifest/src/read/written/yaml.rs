//! From YAML to the JSON that is nearest to what was written.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::de::IgnoredAny;

use super::value::{Written, quoted};
use crate::read::scalar::{binary, resolve};
use crate::read::tree::{Key, Node};

pub(super) fn scalar(text: &str, plain: bool, tag: Option<&str>) -> Result<Written, String> {
    let json = match tag {
        None if plain => untagged(text)?,
        Some("binary") => return Ok(Written::Binary(binary(text)?)),
        Some("int" | "float") if is_json_number(text) => text.to_owned(),
        _ => resolve(text, plain, tag)?.to_string(),
    };
    Ok(Written::Scalar { text: text.to_owned(), json })
}

/// What YAML 1.1 and 1.2 read differently, such as `on` and `0755`, stays a string.
fn untagged(text: &str) -> Result<String, String> {
    if is_json_number(text) {
        return Ok(text.to_owned());
    }
    let value = resolve(text, true, None)?;
    let is_disputed = if value.is_boolean() {
        !text.eq_ignore_ascii_case("true") && !text.eq_ignore_ascii_case("false")
    } else if value.is_number() {
        let has_leading_zero = matches!(
            text.trim_start_matches(['+', '-']).as_bytes(),
            [b'0', second, ..] if !b"x.".contains(second)
        );
        has_leading_zero || text.contains('_')
    } else {
        false
    };
    Ok(if is_disputed { quoted(text) } else { value.to_string() })
}

fn is_json_number(text: &str) -> bool {
    text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        && text.ends_with(|c: char| c.is_ascii_digit())
        && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub(super) fn expand(node: Node<Written>) -> Written {
    match node {
        Node::Scalar(scalar) => scalar,
        Node::List(items) => Written::List(items.into_iter().map(expand).collect()),
        Node::Shared(node) => expand(Rc::unwrap_or_clone(node)),
        Node::Map { line, entries } => Written::Map { line: Some(line), entries: merged(entries) },
    }
}

/// As YAML says, `<<` adds only the keys that the map lacks.
fn merged(written: Vec<(Key, Node<Written>)>) -> Vec<(String, Written)> {
    let mut taken = BTreeSet::new();
    for (key, _) in &written {
        if let Key::Name(name) = key {
            taken.insert(name.clone());
        }
    }
    let mut entries = Vec::new();
    for (key, node) in written {
        let sources = match (key, expand(node)) {
            (Key::Name(name), value) => {
                entries.push((name, value));
                continue;
            }
            (Key::Merge, Written::List(sources)) => sources,
            (Key::Merge, source) => vec![source],
        };
        let offered = sources.iter().flat_map(Written::entries);
        entries.extend(offered.filter(|(name, _)| taken.insert(name.clone())).cloned());
    }
    entries
}
