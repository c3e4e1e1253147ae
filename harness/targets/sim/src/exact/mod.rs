//! Making unmodified kube-rs deterministic, on Linux with glibc.
//!
//! tokio and futures seed `select!` from process-wide counters, which other tests disturb. So the
//! test starts its own binary again as a *worker*, with only itself selected. The worker runs the
//! test up to the same simulation, which gives it the closures, and from there forks once for each
//! run. In the fork, the C library's clock and entropy follow from the case.
//!
//! A test may hold several simulations. A worker for a later one is given the results of the
//! earlier ones, and passes through them without running anything.

mod death;
mod serve;
#[allow(unsafe_code)]
mod system;
mod worker;

use std::cell::RefCell;
use std::os::unix::process::parent_id;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::world::Output;
use crate::{Error, Simulation};

pub(crate) use worker::Worker;

/// Tells a process that it is a worker. It holds the parent's id and the test's name, so that it
/// means nothing to any other process or thread which inherits it.
const ROLE: &str = "CRASHLOOP_WORKER";

thread_local! {
    /// The results of this test's simulations so far, in JSON.
    static RESULTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// One line from a worker.
#[derive(Serialize, Deserialize)]
enum Message {
    Ready,
    Output(Output),
    /// The run came to its end.
    Done,
    /// The fork is gone, with this wait status.
    Reaped(i32),
}

fn role(parent: u32) -> Option<String> {
    Some(format!("{parent} {}", std::thread::current().name()?))
}

fn is_worker() -> bool {
    std::env::var(ROLE).is_ok_and(|told| Some(told) == role(parent_id()))
}

/// To be called as early as can be: ahash takes its keys once for the whole process.
pub(crate) fn prepare() {
    if is_worker() {
        system::fix_ahash();
    }
}

/// Does `work` in the test itself. In a worker, this gives the result that the test got, or else
/// serves the test and never returns.
pub(crate) fn once<T: Serialize + DeserializeOwned>(
    simulation: &Simulation,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    if is_worker() {
        return serde_json::from_str(&serve::earlier_result(simulation)).map_err(Error::trouble)?;
    }
    let result = work();
    let json = serde_json::to_string(&result).map_err(Error::trouble)?;
    RESULTS.with_borrow_mut(|results| results.push(json));
    result
}
