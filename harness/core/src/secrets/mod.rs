//! Keeps secret values out of all that crashloop writes.
//!
//! Whoever comes upon a secret adds it here, and text is masked where it leaves: in a finding, in
//! a report and on the terminal. The secrets are those of the whole process, since any job may
//! print what another has seen.

mod index;
mod placeholder;
mod view;

pub(crate) use placeholder::hide_in_input;
pub use placeholder::{STAND_IN, STAND_IN_BASE64, each_string, fill, hide_in_command, listed};

use index::Index;
use placeholder::Placeholder;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// What a reader sees in place of a secret.
pub const MASK: &str = "<masked>";
/// Secrets hold these too, but so does every other line of output.
const COMMON: &str =
    "masked default kube-system localhost 127.0.0.1 cluster.local enabled disabled";
/// A subject may make new secrets in every case, so the older ones are forgotten beyond this.
const RECENT_BYTES_MAX: usize = 8 << 20;

static OF_PROCESS: Mutex<Known> = Mutex::new(Known::new());

thread_local! {
    static OF_THREAD: RefCell<Option<Known>> = const { RefCell::new(None) };
}

struct Known {
    /// Texts that are no secret, one a line.
    exempt: String,
    given: Index,
    placeholders: Vec<Placeholder>,
    recent: Index,
    older: Index,
}

impl Known {
    const fn new() -> Self {
        Self {
            exempt: String::new(),
            given: Index::new(),
            placeholders: Vec::new(),
            recent: Index::new(),
            older: Index::new(),
        }
    }

    fn is_secret(&self, value: &[u8]) -> bool {
        let text = String::from_utf8_lossy(value.trim_ascii());
        index::is_distinct(value) && !COMMON.contains(&*text) && !self.exempt.contains(&*text)
    }

    fn add_placeholders(&mut self, name: &str, value: &[u8], is_secret: bool) {
        self.placeholders.extend(Placeholder::all_for(name, value, is_secret));
        // One value may hold another.
        self.placeholders.sort_by_key(|it| std::cmp::Reverse(it.value.len()));
    }

    /// `value`, and each of its lines that is one token: a message may hold only one of them.
    fn secrets_of<'a>(&self, value: &'a [u8]) -> Vec<&'a [u8]> {
        let lines = value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let tokens = lines.filter(|line| index::is_short_token(line));
        std::iter::once(value).chain(tokens).filter(|it| self.is_secret(it)).collect()
    }
}

fn with_known<T>(work: impl FnOnce(&mut Known) -> T) -> T {
    OF_THREAD.with_borrow_mut(|own| match own {
        Some(known) => work(known),
        None => work(&mut OF_PROCESS.lock().unwrap_or_else(PoisonError::into_inner)),
    })
}

/// Runs `work` with secrets of its own on this thread, so that tests which share a process do not
/// change each other's findings.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    let outer = OF_THREAD.replace(Some(Known::new()));
    let result = work();
    OF_THREAD.set(outer);
    result
}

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

/// Whether `value` could be an ordinary word or number, which turns up in text by chance.
pub fn is_plain(value: &[u8]) -> bool {
    index::is_plain(value.trim_ascii())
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
