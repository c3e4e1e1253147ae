//! Threads and time.

use crate::now;
use crate::{Signal, model, runtime};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// A thread that can be waited for.
#[derive(Debug)]
pub struct JoinHandle<T> {
    done: Arc<Signal>,
    result: mpsc::Receiver<std::thread::Result<T>>,
}

/// Starts a thread. Under a scheduler, its panic ends the whole execution.
#[track_caller]
pub fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let (sender, result) = mpsc::sync_channel(1);
    let done = Arc::new(Signal::new());
    let handle = JoinHandle { done: Arc::clone(&done), result };
    runtime::start(name, move || {
        let result = match model::with(|_| ()) {
            Some(()) => Ok(body()),
            None => panic::catch_unwind(AssertUnwindSafe(body)),
        };
        // Nobody may be waiting.
        let _ = sender.send(result);
        done.set_as("end");
    });
    handle
}

impl<T> JoinHandle<T> {
    /// Waits for the thread's result. A real thread's panic goes on here.
    #[track_caller]
    pub fn join(self) -> T {
        self.done.wait();
        let result = self.result.recv().expect("the result is sent before the signal");
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// Waits. Under a scheduler this takes no real time.
pub fn sleep(duration: Duration) {
    let deadline = now().saturating_add(duration);
    while now() < deadline {
        runtime::wait(Some(deadline));
    }
}
