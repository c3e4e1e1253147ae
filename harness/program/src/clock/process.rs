//! One process of the program: whether it is idle, and moving its clock.

use super::obstacle::Obstacle;
use super::vdso::Vdso;
use super::x86_64::{self, Wait};
use crate::coverage::is_go;
use crate::task::{self, State, Thread};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Go's monitor thread is the first that its runtime starts. It naps on the kernel's clock, and
/// runs none of the program's code.
const MONITOR_THREAD: usize = 1;

#[derive(Debug)]
pub(super) struct Process {
    pub id: u32,
    threads: Vec<Thread>,
    /// Those that waited for sockets at the last look. Whatever we send wakes one of them first.
    pollers: Vec<u32>,
    /// The file that `kind` was read from.
    executable: Option<PathBuf>,
    kind: Kind,
    /// When it was last made to read its clock again, or else first seen.
    woken: Instant,
}

#[derive(Debug)]
enum Kind {
    /// Its clock is not moved, so it must not be waiting for a time.
    NotGo,
    Go {
        vdso: Vdso,
        /// The clock's offset when it was patched. Its timers count only the jumps since then.
        patched_at: Option<Duration>,
    },
    Refused(String),
}

/// What all the threads of a process are doing.
pub(super) enum Activity {
    Busy,
    /// One of them may have ended.
    Changed,
    Idle(Option<Poller>),
    /// It is asleep, but on the real clock.
    Waiting(Obstacle),
}

/// The thread in which Go's scheduler waits for sockets and for its next timer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Poller {
    pub process: u32,
    pub thread: u32,
    /// How long it meant to wait when it began, which was after `began_after`.
    pub timeout: Duration,
    pub began_after: Instant,
}

impl Process {
    pub fn new(id: u32) -> Self {
        let woken = Instant::now();
        Self {
            id,
            threads: Vec::new(),
            pollers: Vec::new(),
            executable: None,
            kind: Kind::NotGo,
            woken,
        }
    }

    /// Lists its threads again, and notices a new program. Says whether anything has changed.
    pub fn refresh(&mut self) -> bool {
        let has_changed = list_threads(self.id, &mut self.threads);
        // Go always has several threads. A fork has one, and may still share its parent's memory.
        if self.threads.len() == 1 {
            (self.executable, self.kind) = (None, Kind::NotGo);
            return has_changed;
        }
        match fs::read_link(format!("/proc/{}/exe", self.id)) {
            Ok(executable) if Some(&executable) == self.executable.as_ref() => return has_changed,
            Ok(executable) => (self.executable, self.kind) = (Some(executable), self.identify()),
            Err(cause) => self.kind = refusal(cause),
        }
        has_changed || matches!(self.kind, Kind::Go { .. })
    }

    fn identify(&self) -> Kind {
        let open = || -> io::Result<Kind> {
            if !is_go(File::open(format!("/proc/{}/exe", self.id))?) {
                return Ok(Kind::NotGo);
            }
            Ok(Kind::Go { vdso: Vdso::open(self.id)?, patched_at: None })
        };
        open().unwrap_or_else(refusal)
    }

    pub fn is_go(&self) -> bool {
        matches!(self.kind, Kind::Go { .. })
    }

    pub fn refusal(&self) -> Option<Obstacle> {
        match &self.kind {
            // The memory of a process that is ending cannot be written either.
            Kind::Refused(cause)
                if Thread::new(self.id, self.id).letter().is_some_and(|it| it != 'Z') =>
            {
                Some(Obstacle::Refused(cause.clone()))
            }
            _ => None,
        }
    }

    pub fn activity(&mut self) -> Activity {
        let (mut poller, mut is_waiting) = (None, false);
        self.pollers.clear();
        for (index, thread) in self.threads.iter().enumerate() {
            let (number, arguments) = match thread.state() {
                State::Blocked(number, arguments) => (number, arguments),
                State::Running => return Activity::Busy,
                // A child that has ended stays listed until its parent asks for it.
                _ if self.threads.len() == 1 && thread.letter() == Some('Z') => {
                    return Activity::Idle(None);
                }
                State::Held(_) | State::Unknown => return Activity::Changed,
            };
            if x86_64::is_epoll(number) {
                self.pollers.push(thread.id);
            }
            match x86_64::wait(number, &arguments) {
                Wait::Endless | Wait::Poller(None) => {}
                Wait::Poller(Some(timeout)) if self.is_go() && poller.is_none() => {
                    let (thread, began_after) = (thread.id, self.woken);
                    poller = Some(Poller { process: self.id, thread, timeout, began_after });
                }
                Wait::Other if self.is_go() && index == MONITOR_THREAD => {}
                Wait::Poller(Some(_)) | Wait::Other => is_waiting = true,
            }
        }
        // This comes last because it costs more, and most looks have ended by now.
        if !self.threads.iter().all(Thread::is_asleep) {
            return Activity::Busy;
        }
        if !is_waiting {
            return Activity::Idle(poller);
        }
        let name = fs::read_to_string(format!("/proc/{}/comm", self.id)).unwrap_or_default();
        Activity::Waiting(Obstacle::OwnTimer(name.trim_end().to_owned()))
    }

    pub fn are_pollers_asleep(&self) -> bool {
        self.pollers.iter().all(|id| self.threads.iter().any(|it| it.id == *id && it.is_asleep()))
    }

    pub fn needs_a_patch(&self) -> bool {
        matches!(self.kind, Kind::Go { patched_at: None, .. })
    }

    /// Puts it on the clock, whose offset is `offset`. Only its wall clock changes, so no timer that
    /// it has already set is cut short.
    pub fn patch(&mut self, offset: Duration) {
        let Kind::Go { vdso, patched_at } = &mut self.kind else { return };
        let stopped = task::stop(self.id);
        // If a thread stands within the bytes that change, the next look tries again.
        let patched = stopped.is_some_and(|threads| stand_clear(&threads, vdso)).then(|| {
            vdso.shift(offset, Duration::ZERO)?;
            vdso.divert()
        });
        self.woken = Instant::now();
        task::signal(self.id, self.id, libc::SIGCONT);
        match patched {
            Some(Ok(())) => *patched_at = Some(offset),
            Some(Err(_)) => self.forget_program(),
            None => {}
        }
    }

    /// Moves its clock to `offset`. It notices when it next reads the time.
    pub fn shift(&mut self, offset: Duration) {
        if let Kind::Go { vdso, patched_at: Some(patched_at) } = &self.kind
            && vdso.shift(offset, offset - *patched_at).is_err()
        {
            self.forget_program();
        }
    }

    /// Interrupts the wait of `poller`. Go takes this signal as a hint to look at its timers.
    pub fn wake(&mut self, poller: &Poller) {
        self.woken = Instant::now();
        task::signal(self.id, poller.thread, libc::SIGURG);
    }

    /// It has ended, or has run its own file again.
    fn forget_program(&mut self) {
        (self.executable, self.kind) = (None, Kind::NotGo);
        self.refresh();
    }
}

/// Brings `threads` up to date, and says whether they have changed.
fn list_threads(process: u32, threads: &mut Vec<Thread>) -> bool {
    let ids = task::threads(process);
    if threads.iter().map(|thread| &thread.id).eq(&ids) {
        return false;
    }
    let mut known: BTreeMap<u32, Thread> = threads.drain(..).map(|it| (it.id, it)).collect();
    for id in ids {
        threads.push(known.remove(&id).unwrap_or_else(|| Thread::new(process, id)));
    }
    true
}

fn refusal(cause: io::Error) -> Kind {
    match cause.kind() {
        // The process has ended.
        io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof | io::ErrorKind::WriteZero => {
            Kind::NotGo
        }
        _ if cause.raw_os_error() == Some(libc::ESRCH) => Kind::NotGo,
        _ => Kind::Refused(cause.to_string()),
    }
}

/// Whether it is safe to patch a process whose `threads` have stopped.
fn stand_clear(threads: &[Thread], vdso: &Vdso) -> bool {
    threads.iter().all(|thread| match thread.state() {
        State::Held(address) => !vdso.overwritten().contains(&address),
        state => matches!(state, State::Blocked(..)),
    })
}
