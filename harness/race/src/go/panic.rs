//! Go's two ways to crash: a panic, which can be recovered, and a fatal error, which cannot.

use crate::location;
use crate::unwind::GoPanic;
use crashloop_core::Crash;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

/// Go's `panic`.
#[track_caller]
pub fn panic(message: &str) -> ! {
    raise(format!("panic: {message}"), false)
}

#[track_caller]
pub(super) fn fatal(message: &str) -> ! {
    raise(format!("fatal error: {message}"), true)
}

#[track_caller]
pub(super) fn nil_dereference() -> ! {
    panic("runtime error: invalid memory address or nil pointer dereference")
}

/// Runs `body` under Go's `recover`. A fatal error passes through.
pub fn recover<T>(body: impl FnOnce() -> T) -> Result<T, Crash> {
    catch(body, |panic| !panic.is_fatal)
}

/// Runs `body` as a supervisor runs a process: a panic or a fatal error is its exit.
pub fn process<T>(body: impl FnOnce() -> T) -> Result<T, Crash> {
    catch(body, |_| true)
}

#[track_caller]
fn raise(message: String, is_fatal: bool) -> ! {
    let crash = Crash::new(message, Some(location::place(Location::caller())), None);
    resume_unwind(Box::new(GoPanic { crash, is_fatal }))
}

fn catch<T>(body: impl FnOnce() -> T, stops: fn(&GoPanic) -> bool) -> Result<T, Crash> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|payload| match payload.downcast::<GoPanic>() {
        Ok(panic) if stops(&panic) => panic.crash,
        Ok(panic) => resume_unwind(panic),
        Err(other) => resume_unwind(other),
    })
}
