//! One set of threads and sync types that runs on real threads, under a seeded scheduler (shuttle)
//! and under an exhaustive one (loom). No `cfg` is involved: the runner around the code decides.
//!
//! ```
//! use crashloop_race::{Word, exhaust, spawn};
//! use std::sync::Arc;
//!
//! let proof = exhaust(|| {
//!     let count = Arc::new(Word::new(0));
//!     let other = Arc::clone(&count);
//!     let thread = spawn("other", move || other.store(other.load() + 1));
//!     count.store(count.load() + 1);
//!     thread.join();
//!     assert_eq!(count.load(), 2, "an increment was lost");
//! });
//! assert!(proof.to_string().contains("an increment was lost"));
//! ```
//!
//! Memory is sequentially consistent: weaker orderings are not modelled. Time is virtual under both
//! schedulers, and passes only while every thread waits.

mod clock;
mod exhaustive;
pub mod go;
mod journal;
mod location;
mod model;
mod picker;
mod proof;
mod runtime;
mod seeded;
mod sync;
mod thread;
mod thread_state;
mod unwind;

pub use clock::now;
pub use exhaustive::{Exhaustive, exhaust};
pub use journal::{Journal, note};
pub use proof::Proof;
pub use seeded::{explore, simulate};
pub use sync::{Mutex, MutexGuard, Signal, Word};
pub use thread::{JoinHandle, sleep, spawn};
