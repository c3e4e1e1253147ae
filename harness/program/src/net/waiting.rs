//! Waiting for a response, on the program's clock.

use crate::clock::{Clock, Look};
use crate::net::SendError;
use futures::future::{Either, select};
use std::pin::pin;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;

/// Most responses come sooner than this, and cost no look at the program.
const FIRST_LOOK: Duration = Duration::from_millis(5);
/// Enough for bytes that have arrived to pass through a connection's tasks to whoever awaits them.
const TURNS: usize = 8;

pub(super) fn within<T>(
    runtime: &Runtime,
    clock: &Clock,
    timeout: Duration,
    work: impl Future<Output = Result<T, SendError>>,
) -> Result<T, SendError> {
    runtime.block_on(async {
        match select(pin!(work), pin!(pass(clock, timeout))).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(SendError::TimedOut(timeout)),
        }
    })
}

async fn pass(clock: &Clock, time: Duration) {
    let until = clock.now() + time;
    if !clock.is_virtual() || Clock::is_this_thread_watched() {
        return clock.sleep_until(until).await;
    }
    tokio::time::sleep(FIRST_LOOK.min(time)).await;
    let mut jumped: Option<Instant> = None;
    loop {
        let look = clock.look();
        take_turns().await;
        // A response that is due just as the time ends is still waited for.
        let is_waking =
            matches!(look, Look::Busy) && jumped.is_some_and(|at| at.elapsed() < FIRST_LOOK);
        match look {
            _ if is_waking => std::thread::sleep(Clock::pause(jumped.unwrap_or(until))),
            _ if clock.now() >= until => return,
            Look::Idle(idle) => {
                clock.jump(idle, until, Duration::ZERO);
                jumped = Some(Instant::now());
            }
            Look::Busy | Look::Real(_) => tokio::time::sleep(FIRST_LOOK).await,
        }
    }
}

async fn take_turns() {
    for _ in 0..TURNS {
        tokio::task::yield_now().await;
    }
}
