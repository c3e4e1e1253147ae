//! Searches a binary whose code we cannot read for keys under the program's domains.
//!
//! C ends a string with a zero. Rust and Go do not, so there a key may run into the next string.

use std::collections::BTreeMap;

use memchr::memmem;

use crate::domains::Domains;
use crate::rank::{Literal, Place, Role};

const KEYS_MAX: usize = 256;
/// How far from a key its neighbours are looked for.
const NEAR_BYTES: usize = 96;
const NEIGHBOURS_MAX: usize = 4;

pub(crate) fn places(file: &[u8], domains: &Domains) -> Vec<Place> {
    // Where each key starts, by the place of its slash. The longest domain is found first.
    let mut starts = BTreeMap::new();
    for domain in domains.all() {
        for at in memmem::find_iter(file, format!("{domain}/").as_bytes()).take(KEYS_MAX) {
            starts.entry(at + domain.len()).or_insert(at);
        }
    }
    let mut places = Vec::new();
    for (&slash, &start) in starts.iter().take(KEYS_MAX) {
        let next = starts.range(slash + 1..).next().map_or(file.len(), |(_, &next)| next);
        let limit = next.clamp(slash + 1, file.len().min(slash + NEAR_BYTES));
        let name = file[slash + 1..limit].iter().take_while(|byte| is_in_name(**byte)).count();
        let end = slash + 1 + name;
        let before = &file[start.saturating_sub(NEAR_BYTES)..start];
        let subdomain = before.iter().rev().take_while(|byte| is_in_name(**byte)).count();
        let is_whole = before.ends_with(b".") && before.iter().rev().nth(subdomain) == Some(&0);
        let start = if is_whole { start - subdomain } else { start };

        let key = String::from_utf8_lossy(&file[start..end]).into_owned();
        let mut literals = vec![Literal { text: key, role: Role::Plain }];
        let after = &file[end..file.len().min(end + NEAR_BYTES)];
        // The first part is the rest of the key's own string, and the last may be cut short.
        let mut parts: Vec<_> = after.split(|byte| *byte == 0).skip(1).collect();
        parts.pop();
        let words = parts.into_iter().filter(|part| part.len() > 1);
        let words = words.filter_map(|part| str::from_utf8(part).ok());
        let words = words.take_while(|word| !word.contains('/')).take(NEIGHBOURS_MAX);
        literals.extend(words.map(|word| Literal { text: word.into(), role: Role::Compared }));
        places.push(Place { literals, is_minor: false });
    }
    places
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)
}
