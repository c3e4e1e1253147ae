//! What a scheduler knows about one thread.

use std::panic::Location;
use std::time::Duration;

pub(crate) const MAIN: usize = 0;

pub(crate) struct Thread {
    pub name: String,
    pub state: State,
    /// What it is about to do, while it stands at a shared access.
    pub next: Option<(&'static str, &'static Location<'static>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Runnable,
    /// Until it is woken, or until this time.
    Waiting(Option<Duration>),
    /// Main has returned, and lets the others run as far as they can without time passing.
    Draining,
    Finished,
}
