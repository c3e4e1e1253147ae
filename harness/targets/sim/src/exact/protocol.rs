//! What a test and its worker say to each other.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use crate::world::Output;

thread_local! {
    /// The results of this test's simulations so far, in JSON.
    pub(super) static RESULTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// One line from a worker.
#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    Ready,
    /// The worker cannot serve, for this reason.
    Refused(String),
    Output(Output),
    /// The run came to its end.
    Done,
    /// The fork is gone, with this wait status.
    Reaped(i32),
}
