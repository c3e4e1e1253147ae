//! The clock: virtual under a scheduler, and real otherwise.

use crate::model;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The time since the execution began, or on a real thread since the first call.
pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    model::with(|model| model.now).unwrap_or_else(|| START.elapsed())
}
