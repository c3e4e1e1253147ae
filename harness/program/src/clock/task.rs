//! What Linux tells of a thread or a process, and the signals that the clock sends.

use super::proc_file::ProcFile;
use super::x86_64::TGKILL;
use std::fs;
use std::time::Duration;

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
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
pub(super) struct Thread {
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
pub(super) fn threads(process: u32) -> Vec<u32> {
    let entries = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub(super) fn this_thread() -> Option<u32> {
    fs::read_link("/proc/thread-self").ok()?.file_name()?.to_str()?.parse().ok()
}

/// The id of the newest thread of any process. While it stays the same, none has been started.
#[derive(Debug)]
pub(super) struct NewestId(ProcFile);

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
pub(super) fn thread_cpu_time(thread: u32) -> Duration {
    cpu_time(!(thread as i32) << 3 | 6)
}

fn cpu_time(clock: i32) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid `timespec`, which stays zero if the call fails.
    unsafe { libc::clock_gettime(clock as _, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A signal to stop or to continue acts on the thread's whole process.
pub(super) fn signal(process: u32, thread: u32, signal: i32) {
    // SAFETY: a plain system call, which takes no memory.
    unsafe { libc::syscall(TGKILL as _, process, thread, signal) };
}
