//! Signals for the process that serves a port.
//!
//! A launcher such as a shell or `go run` is left out. It would die of the signal, and the guardian
//! would then kill the server before that had had its turn.

use crate::Program;
use crate::coverage::is_go;
use crate::crash::Hang;
use crate::sockets::servers_of;
use crate::task::{self, State, Thread};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::File;
use std::time::Duration;

/// How long Go may take to print its goroutines and exit. A program may also catch the signal.
const DUMP_TIME_MAX: Duration = Duration::from_secs(2);
/// A busy program can be stopped just as its scheduler moves a goroutine between two threads.
const STOPS_MAX: usize = 10;
const TIME_BETWEEN_STOPS: Duration = Duration::from_millis(10);

impl Program {
    /// Sends SIGTERM to what listens on `port`, and says whether there is any such process.
    pub(crate) fn terminate_server(&mut self, port: u16) -> bool {
        self.meter.read();
        self.servers_of(port).into_iter().filter(|id| send(*id, Signal::TERM)).count() > 0
    }

    /// Ends a Go program that listens on `port` with SIGQUIT, and reads from its goroutines where it
    /// is stuck. What it prints from then on is neither searched for crashes nor kept as its log.
    pub(crate) fn quit_server(&mut self, port: u16) -> Option<Hang> {
        let is_go = |id: &u32| File::open(format!("/proc/{id}/exe")).is_ok_and(is_go);
        let server = self.servers_of(port).into_iter().find(is_go)?;
        self.meter.read();
        self.output.as_ref()?.divert();
        if quit_busy_thread(server) || send(server, Signal::QUIT) {
            self.wait(DUMP_TIME_MAX);
        }
        Hang::in_dump(&self.output.as_ref()?.diverted(), &self.rules)
    }

    fn servers_of(&self, port: u16) -> Vec<u32> {
        let network = &self.environment().network;
        self.root().map(|root| servers_of(root, network, port)).unwrap_or_default()
    }
}

/// Sends SIGQUIT to a thread that runs the program's code, and says whether there is one.
///
/// Go prints no stack for a goroutine that runs on another thread than the one which got the signal,
/// unless that thread gets a core in time. Goroutines move between threads, so the process is
/// stopped while the thread is chosen.
fn quit_busy_thread(process: u32) -> bool {
    for _ in 0..STOPS_MAX {
        let mut runnable = task::threads(process);
        runnable.retain(|id| Thread::new(process, *id).letter() == Some('R'));
        if runnable.is_empty() {
            return false;
        }
        let stopped = task::stop(process);
        // On some CPUs, a thread that was asleep in a system call looks held too.
        let held = stopped.iter().flatten().filter(|it| matches!(it.state(), State::Held(_)));
        let busiest = held.max_by_key(|it| (runnable.contains(&it.id), it.user_ticks()));
        if let Some(thread) = busiest {
            task::signal(process, thread.id, libc::SIGQUIT);
        }
        task::signal(process, process, libc::SIGCONT);
        if busiest.is_some() || stopped.is_none() {
            return busiest.is_some();
        }
        std::thread::sleep(TIME_BETWEEN_STOPS);
    }
    false
}

fn send(id: u32, signal: Signal) -> bool {
    Pid::from_raw(id as i32).is_some_and(|id| kill_process(id, signal).is_ok())
}
