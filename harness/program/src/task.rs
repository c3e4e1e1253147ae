//! What Linux tells of a thread or a process, and signals for a single thread.

use crate::proc_file::ProcFile;
use std::fs;
use std::time::{Duration, Instant};

const STOP_TIME_MAX: Duration = Duration::from_secs(1);
const STOP_POLL: Duration = Duration::from_micros(50);

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// It runs, or waits for a core.
    Running,
    /// It is held at this address, by a page fault or a signal.
    Held(u64),
    /// It is off the CPU, in the system call with this number and these arguments.
    /// See [`Thread::is_asleep`].
    Blocked(u64, [u64; 6]),
    /// It has ended, or we may not look at it.
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Thread {
    pub id: u32,
    syscall: ProcFile,
    stat: ProcFile,
}

impl Thread {
    pub fn new(process: u32, id: u32) -> Self {
        let file = |name| ProcFile::new(format!("/proc/{process}/task/{id}/{name}"));
        Self { id, syscall: file("syscall"), stat: file("stat") }
    }

    pub fn state(&self) -> State {
        parse(&self.syscall.start()).unwrap_or(State::Unknown)
    }

    /// The letter that `ps` shows, such as `S` for asleep, `D` for the disk and `T` for stopped.
    pub fn letter(&self) -> Option<char> {
        self.stat.start().rsplit_once(") ")?.1.chars().next()
    }

    /// The clock ticks that it has spent outside the kernel.
    pub fn user_ticks(&self) -> Option<u64> {
        self.stat.start().rsplit_once(") ")?.1.split(' ').nth(11)?.parse().ok()
    }

    /// Whether it waits for an event. One that has had its event can still be [`State::Blocked`]:
    /// while it is handed to another core, or waits for a page of memory or a lock of the kernel's.
    pub fn is_asleep(&self) -> bool {
        self.letter() == Some('S')
    }
}

fn parse(line: &str) -> Option<State> {
    let mut words = line.split_ascii_whitespace();
    let first = words.next()?;
    let mut numbers = words.filter_map(|it| u64::from_str_radix(it.get(2..)?, 16).ok());
    Some(match first {
        "running" => State::Running,
        "-1" => State::Held(numbers.next_back()?),
        number => State::Blocked(
            number.parse().ok()?,
            std::array::from_fn(|_| numbers.next().unwrap_or_default()),
        ),
    })
}

/// Its threads, the oldest first.
pub(crate) fn threads(process: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(crate) fn this_thread() -> Option<u32> {
    fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok()
}

/// The id of the newest thread of any process. While it stays the same, none has been started.
#[derive(Debug)]
pub(crate) struct NewestId(ProcFile);

impl NewestId {
    pub fn new() -> Self {
        Self(ProcFile::new("/proc/sys/kernel/ns_last_pid".to_owned()))
    }

    pub fn get(&self) -> Option<u32> {
        self.0.start().trim_end().parse().ok()
    }
}

/// The CPU time of a process, to the nanosecond. While it stays the same, no thread has run.
pub(crate) fn process_cpu_time(process: u32) -> Duration {
    cpu_time(!(process as i32) << 3 | 2)
}

/// The same for one of our own threads.
pub(crate) fn thread_cpu_time(thread: u32) -> Duration {
    cpu_time(!(thread as i32) << 3 | 6)
}

fn cpu_time(clock: i32) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid `timespec`, which stays zero if the call fails.
    unsafe { libc::clock_gettime(clock as _, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Stops `process`, and returns its threads once all have stopped. The caller must send SIGCONT,
/// even after `None`.
pub(crate) fn stop(process: u32) -> Option<Vec<Thread>> {
    signal(process, process, libc::SIGSTOP);
    let began = Instant::now();
    while began.elapsed() < STOP_TIME_MAX {
        let all: Vec<_> = threads(process).into_iter().map(|id| Thread::new(process, id)).collect();
        let letters: Vec<_> = all.iter().map(Thread::letter).collect();
        if letters.is_empty() || letters.contains(&Some('Z')) {
            return None;
        }
        if letters.iter().all(|letter| *letter == Some('T')) {
            return Some(all);
        }
        std::thread::sleep(STOP_POLL);
    }
    None
}

/// A signal to stop or to continue acts on the thread's whole process.
#[cfg(target_os = "linux")]
pub(crate) fn signal(process: u32, thread: u32, signal: i32) {
    // SAFETY: a plain system call, which takes no memory.
    unsafe { libc::syscall(libc::SYS_tgkill, process, thread, signal) };
}

/// No thread is known where there is no `/proc`.
#[cfg(not(target_os = "linux"))]
pub(crate) fn signal(_process: u32, _thread: u32, _signal: i32) {}
