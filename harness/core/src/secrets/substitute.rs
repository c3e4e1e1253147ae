//! A given secret in an input or a command becomes `{masked:NAME}`, which a replay can fill in.

use super::known::{is_plain, with_known};
use super::placeholder::OPENINGS;
use serde_json::Value;
use std::collections::BTreeSet;

const LISTED_MAX: usize = 6;

/// A word of the subject's command, with a placeholder for each given secret. [`fill`] undoes it.
pub fn hide_in_command(word: &str) -> String {
    hide(word, |_| true)
}

/// The same for a string in a case. A plain word stays, since it may be one of the case's own.
pub(crate) fn hide_in_input(text: &str) -> String {
    hide(text, |value| !is_plain(value.as_bytes()))
}

fn hide(text: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    with_known(|known| {
        let mut text = text.to_owned();
        for it in known.placeholders.iter().filter(|it| it.is_secret && is_wanted(&it.value)) {
            text = text.replace(&it.value, &it.text);
        }
        text
    })
}

/// `text` with the value of each placeholder. One that was not given gets the stand-in, and its
/// name is added to `lacking`.
pub fn fill(text: &str, lacking: &mut BTreeSet<String>) -> String {
    let mut text = text.to_owned();
    with_known(|known| {
        known.placeholders.iter().for_each(|it| text = text.replace(&it.text, &it.value));
    });
    for (opening, stand_in) in OPENINGS {
        while let Some((before, rest)) = text.split_once(opening)
            && let Some((name, after)) = rest.split_once('}')
        {
            lacking.insert(name.to_owned());
            text = [before, stand_in, after].concat();
        }
    }
    text
}

/// The first few names in `lacking`, for a message.
pub fn listed(lacking: &BTreeSet<String>) -> String {
    let names = Vec::from_iter(lacking.iter().take(LISTED_MAX).map(String::as_str)).join(", ");
    match lacking.len().saturating_sub(LISTED_MAX) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}

/// Calls `visit` on each string in `value`, except the keys.
pub fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| each_string(item, visit)),
        _ => {}
    }
}
