//! The virtual time of the thread that runs a case.

use std::cell::Cell;
use std::time::Duration;

/// 2026-01-01.
const EPOCH: Duration = Duration::from_secs(1_767_225_600);

thread_local! {
    // These need no destructor, so `clock_gettime` can read them at any point in a thread's life.
    static BEGAN: Cell<Duration> = const { Cell::new(EPOCH) };
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Cases begin at different times of day, so that whatever is derived from the time varies.
pub(crate) fn begin(seed: u64) {
    BEGAN.set(EPOCH + Duration::from_secs(seed.wrapping_mul(3671) % 86_400));
}

pub(crate) fn set_elapsed(elapsed: Duration) {
    ELAPSED.set(elapsed);
}

/// Since the case began.
pub(crate) fn elapsed() -> Duration {
    ELAPSED.get()
}

pub(crate) fn unix_time() -> Duration {
    BEGAN.get() + elapsed()
}
