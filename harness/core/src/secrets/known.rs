//! The secrets that are known so far.

use super::index::{self, Index};
use super::placeholder::Placeholder;
use std::cell::RefCell;
use std::sync::{Mutex, PoisonError};

/// Secrets hold these too, but so does every other line of output.
const COMMON: &str =
    "masked default kube-system localhost 127.0.0.1 cluster.local enabled disabled";

static OF_PROCESS: Mutex<Known> = Mutex::new(Known::new());

thread_local! {
    static OF_THREAD: RefCell<Option<Known>> = const { RefCell::new(None) };
}

pub(super) struct Known {
    /// Texts that are not secret, one per line.
    pub exempt: String,
    pub given: Index,
    pub placeholders: Vec<Placeholder>,
    pub recent: Index,
    pub older: Index,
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

    pub fn is_secret(&self, value: &[u8]) -> bool {
        let text = String::from_utf8_lossy(value.trim_ascii());
        index::is_distinct(value) && !COMMON.contains(&*text) && !self.exempt.contains(&*text)
    }

    pub fn add_placeholders(&mut self, name: &str, value: &[u8], is_secret: bool) {
        self.placeholders.extend(Placeholder::all_for(name, value, is_secret));
        // One value may hold another.
        self.placeholders.sort_by_key(|it| std::cmp::Reverse(it.value.len()));
    }

    /// `value`, and each of its lines that is one token: a message may hold only one of them.
    pub fn secrets_of<'a>(&self, value: &'a [u8]) -> Vec<&'a [u8]> {
        let lines = value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let tokens = lines.filter(|line| index::is_short_token(line));
        std::iter::once(value).chain(tokens).filter(|it| self.is_secret(it)).collect()
    }
}

pub(super) fn with_known<T>(work: impl FnOnce(&mut Known) -> T) -> T {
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

/// Whether `value` could be an ordinary word or number, which turns up in text by chance.
pub fn is_plain(value: &[u8]) -> bool {
    index::is_plain(value.trim_ascii())
}
