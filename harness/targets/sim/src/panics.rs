//! Catches the panics of one simulated thread, and tells the controller's from the harness's.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;
use std::task::Waker;

use crashloop_core::Crash;

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static CRASHES: RefCell<Vec<Crash>> = const { RefCell::new(Vec::new()) };
    static WAKER: RefCell<Option<Waker>> = const { RefCell::new(None) };
}

/// From now on, this thread's panics are kept and not printed. Other threads are unaffected.
pub(crate) fn watch() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_WATCHED.get() {
                return previous(info);
            }
            CRASHES.with_borrow_mut(|crashes| crashes.push(crash(info)));
            WAKER.take().into_iter().for_each(Waker::wake);
        }));
    });
    IS_WATCHED.set(true);
}

/// The panics since the last call, in whichever task. The next one wakes `waker`.
pub(crate) fn take(waker: &Waker) -> Vec<Crash> {
    WAKER.set(Some(waker.clone()));
    CRASHES.take()
}

/// Runs code that is not the controller's, so that its panic is not taken for the controller's.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Crash> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(|_| {
        let unknown = || Crash::new("panic".to_owned(), None, None);
        CRASHES.with_borrow_mut(Vec::pop).unwrap_or_else(unknown)
    })
}

/// Whether this only passes on the panic of a task, as kube's `Controller` does.
pub(crate) fn is_echo(crash: &Crash) -> bool {
    crash.message.contains("JoinError::Panic")
}

fn crash(info: &PanicHookInfo) -> Crash {
    let text = info.payload_as_str().unwrap_or("a value that is not text");
    let location = info.location().map(|at| {
        format!("{}:{}", at.file().rsplit(['/', '\\']).next().unwrap_or_default(), at.line())
    });
    let (first, more) = text.split_once('\n').unwrap_or((text, ""));
    let trace = (!more.is_empty()).then(|| more.to_owned());
    Crash::new(format!("panic: {first}"), location, trace)
}
