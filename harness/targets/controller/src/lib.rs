//! Tests an outside controller or operator, in any language.
//!
//! The workloads, faults and checks are those of [`crashloop_reconcile`]. This crate adds what
//! a real process needs: a cluster on loopback, its webhooks and upstreams, a sense of when it is
//! at rest, and an order of cases that suits a subject which takes real time.

mod cases;
mod cluster;
mod coverage;
mod error;
mod manifests;
mod rig;
mod search;
mod setup;
mod step;
mod subject;
mod survey;

pub use coverage::Coverage;
pub use error::Error;
pub use manifests::Manifests;
pub use setup::{Setup, checks};
pub use survey::Survey;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
