//! How a process ended.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// How the subject's process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited, with this status.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
}

impl Exit {
    pub(crate) fn from_wait_status(raw: i32) -> Self {
        let status = ExitStatus::from_raw(raw);
        status.code().map_or(Self::Signal(status.signal().unwrap_or_default()), Self::Code)
    }

    /// Whether it exited with status 0.
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match *self {
            Self::Code(code) => return write!(f, "exited with status {code}"),
            Self::Signal(libc::SIGABRT) => "SIGABRT",
            Self::Signal(libc::SIGBUS) => "SIGBUS",
            Self::Signal(libc::SIGFPE) => "SIGFPE",
            Self::Signal(libc::SIGILL) => "SIGILL",
            Self::Signal(libc::SIGKILL) => "SIGKILL",
            Self::Signal(libc::SIGPIPE) => "SIGPIPE",
            Self::Signal(libc::SIGSEGV) => "SIGSEGV",
            Self::Signal(libc::SIGTERM) => "SIGTERM",
            Self::Signal(number) => return write!(f, "was ended by signal {number}"),
        };
        write!(f, "was ended by {name}")
    }
}
