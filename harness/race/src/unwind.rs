//! How threads end early: by a panic of Go's or of Rust's, or because the execution is over.

use crate::location::place;
use crate::model;
use crashloop_core::Crash;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static PANICKED_AT: Cell<Option<String>> = const { Cell::new(None) });

/// Unwinds a thread whose execution is over.
struct Ended;

/// Unwinds a thread as Go's runtime would.
pub(crate) struct GoPanic {
    pub crash: Crash,
    pub is_fatal: bool,
}

pub(crate) fn end_thread() {
    if !std::thread::panicking() {
        panic::resume_unwind(Box::new(Ended));
    }
}

/// Runs a modelled thread's body, and returns its crash.
pub(crate) fn contain(body: impl FnOnce()) -> Option<Crash> {
    let payload = panic::catch_unwind(AssertUnwindSafe(body)).err()?;
    let payload = match payload.downcast::<GoPanic>() {
        Ok(panic) => return Some(panic.crash),
        Err(payload) if payload.is::<Ended>() => return None,
        Err(payload) => payload,
    };
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let text = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let (first, rest) = text.split_once('\n').map_or((text, None), |(a, b)| (a, Some(b)));
    let message = format!("panic: {first}");
    let trace = rest.map(str::to_owned);
    Some(Crash::new(message, PANICKED_AT.take(), trace))
}

/// From here on a modelled thread's panic is noted, not printed. Other panics print as before.
pub(crate) fn install_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let earlier = panic::take_hook();
        // shuttle installs a hook on its first run, which would report any panic anywhere.
        shuttle::check_dfs(|| {}, None);
        panic::set_hook(Box::new(move |info| match model::with(|_| ()) {
            Some(()) => PANICKED_AT.set(info.location().map(place)),
            None => earlier(info),
        }));
    });
}
