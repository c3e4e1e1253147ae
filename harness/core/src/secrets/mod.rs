//! Keeps secret values out of all that crashloop writes.
//!
//! Code that sees a secret adds it here, and text is masked on output: in a finding, in a report
//! and on the terminal. The whole process shares one set of secrets, since any job may print what
//! another has seen.

mod index;
mod known;
mod placeholder;
mod substitute;
mod view;

pub use placeholder::{STAND_IN, STAND_IN_BASE64};
pub(crate) use substitute::hide_in_input;
pub use substitute::{each_string, fill, hide_in_command, listed};

use index::Index;
use known::with_known;
pub use known::{apart, is_plain};
use std::ops::Range;

/// What a reader sees in place of a secret.
pub const MASK: &str = "<masked>";
/// A subject may make new secrets in every case, so the older ones are forgotten beyond this.
const RECENT_BYTES_MAX: usize = 8 << 20;

/// From now on, a value that is part of `text`, such as an object's name, is not taken for a secret.
pub fn exempt(text: &str) {
    with_known(|known| known.exempt.extend([text, "\n"]));
}

/// Adds a secret that the subject made.
pub fn add(value: &[u8]) {
    with_known(|known| {
        if known.recent.bytes() > RECENT_BYTES_MAX {
            known.older = std::mem::replace(&mut known.recent, Index::new());
        }
        for secret in known.secrets_of(value) {
            known.recent.add(secret);
        }
    });
}

/// Adds a secret that the user gave, and can give again. A replay finds it by its `name`.
pub fn add_given(name: &str, value: &[u8]) {
    with_known(|known| {
        for secret in known.secrets_of(value) {
            known.given.add(secret);
        }
        let is_secret = known.is_secret(value);
        known.add_placeholders(name, value, is_secret);
    });
}

/// If `text` holds a secret in a form that has no placeholder, such as escaped, the whole of it gets
/// one. Says whether it did. The user must be able to give `text` again under the same `name`.
pub fn add_if_copy(name: &str, text: &str) -> bool {
    let is_copy = !places(&hide_in_input(text)).is_empty();
    if is_copy {
        with_known(|known| known.add_placeholders(name, text.as_bytes(), true));
    }
    is_copy
}

/// `text` for a reader: without any secret, be it quoted, escaped, cut short or in base64.
pub fn mask(text: &str) -> String {
    replaced(text, MASK)
}

pub(crate) fn replaced(text: &str, by: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for place in places(text) {
        masked.extend([&text[done..place.start], by]);
        done = place.end;
    }
    masked + &text[done..]
}

/// Where the secrets in `text` are, in order and apart.
pub(crate) fn places(text: &str) -> Vec<Range<usize>> {
    let mut found = with_known(|known| {
        let mut indexes = vec![&known.given, &known.recent, &known.older];
        indexes.retain(|index| index.bytes() > 0);
        let views = if indexes.is_empty() { Vec::new() } else { view::all_of(text) };
        let found = views.iter().flat_map(|view| indexes.iter().flat_map(|it| it.find(view)));
        Vec::from_iter(found)
    });
    found.sort_by_key(|place| place.start);
    let mut places: Vec<Range<usize>> = Vec::new();
    for Range { start, end } in found {
        let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(end));
        match places.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => places.push(start..end),
        }
    }
    places
}
