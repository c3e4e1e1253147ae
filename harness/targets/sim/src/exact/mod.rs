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
mod protocol;
mod role;
mod serve;
mod standby;
#[allow(unsafe_code)]
mod system;
mod warm_up;
mod worker;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Simulation};
use protocol::RESULTS;
use role::is_worker;

pub(crate) use role::prepare;
pub(crate) use worker::Worker;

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
