//! Our threads that talk to the program through tokio. No jump is made while one of them is at work.

use super::{Clock, Look};
use crate::task::{self, Thread};
use std::cell::Cell;
use std::sync::Barrier;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Most work is done sooner than this, and costs no look at the program.
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// Bounds a jump, should nothing have a timer.
const JUMP_MAX: Duration = Duration::from_secs(1);

thread_local! {
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
}

/// Until it is dropped, the clock waits for the thread that made it.
pub(crate) struct WatchedThread(Clock, Option<u32>);

impl Drop for WatchedThread {
    fn drop(&mut self) {
        IS_WATCHED.set(false);
        self.0.with(|watched| watched.threads.retain(|thread| Some(thread.id) != self.1));
    }
}

impl Clock {
    pub(crate) fn watch_this_thread(&self) -> WatchedThread {
        let thread = self.0.as_ref().and_then(|_| task::this_thread());
        IS_WATCHED.set(true);
        self.with(|watched| {
            watched.threads.extend(thread.map(|id| Thread::new(std::process::id(), id)))
        });
        WatchedThread(self.clone(), thread)
    }

    /// Whether another thread takes the looks for this one.
    pub(crate) fn is_this_thread_watched() -> bool {
        IS_WATCHED.get()
    }

    /// Runs `work` on so many threads, which start together. Each may use a
    /// [`Client`](crate::net::Client) on this clock, and is given its index.
    pub fn concurrently<T: Send>(
        &self,
        threads: usize,
        work: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let (barrier, (done, all_done)) = (Barrier::new(threads + 1), mpsc::channel::<()>());
        thread::scope(|scope| {
            let (barrier, work) = (&barrier, &work);
            let spawn = |(index, done)| {
                scope.spawn(move || {
                    let _while_it_runs = (self.watch_this_thread(), done);
                    barrier.wait();
                    work(index)
                })
            };
            let handles: Vec<_> =
                std::iter::repeat_n(done, threads).enumerate().map(spawn).collect();
            barrier.wait();
            let mut pause = LOOK_EVERY;
            let mut jumped = Instant::now();
            while self.is_virtual()
                && all_done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
            {
                if let Look::Idle(idle) = self.look() {
                    self.jump(idle, self.now() + JUMP_MAX, Duration::ZERO);
                    jumped = Instant::now();
                }
                pause =
                    if jumped.elapsed() < LOOK_EVERY { Self::pause(jumped) } else { LOOK_EVERY };
            }
            let joined = handles.into_iter().map(thread::ScopedJoinHandle::join);
            joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }
}
