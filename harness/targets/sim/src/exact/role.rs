//! How a process knows that it is a worker.

use std::os::unix::process::parent_id;

use super::system;

/// Tells a process that it is a worker. It holds the parent's id and the test's name, so that it
/// means nothing to any other process or thread which inherits it.
pub(super) const ROLE: &str = "CRASHLOOP_WORKER";

pub(super) fn role(parent: u32) -> Option<String> {
    Some(format!("{parent} {}", std::thread::current().name()?))
}

pub(super) fn is_worker() -> bool {
    std::env::var(ROLE).is_ok_and(|told| Some(told) == role(parent_id()))
}

/// Call this as early as possible: ahash picks its keys once for the whole process.
pub(crate) fn prepare() {
    if is_worker() {
        system::fix_ahash();
    }
}
