//! A small process that cleans up for us if we end without doing so, even by SIGKILL.
//!
//! It waits for the end of a pipe. We hold the other end, and so does the subject's guardian,
//! so the cleaner starts work only once nothing else writes to the files.

use crate::descriptors::become_helper;
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Dropping it ends the process with its job undone, so drop it after cleaning up.
#[derive(Debug)]
pub(crate) struct Cleaner {
    child: Child,
    pipe: PipeWriter,
}

impl Cleaner {
    /// `job` runs in a fork of a program with threads. It may allocate and use files, which glibc,
    /// musl, macOS and mimalloc on Linux allow there. It must take no other lock: no printing, and no
    /// environment.
    pub fn spawn(job: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        let (theirs, pipe) = io::pipe()?;
        // No program is run: the fork exits in `pre_exec`.
        let mut command = Command::new("cleaner");
        // SAFETY: `wait_then` makes only system calls, and `job` keeps to the rule above.
        unsafe { command.process_group(0).pre_exec(move || wait_then(theirs.as_raw_fd(), &job)) };
        Ok(Self { child: command.spawn()?, pipe })
    }

    /// The cleaner waits for every process that holds this descriptor.
    pub fn pipe(&self) -> RawFd {
        self.pipe.as_raw_fd()
    }
}

impl Drop for Cleaner {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn wait_then(pipe: RawFd, job: &impl Fn()) -> ! {
    // SAFETY: plain system calls, on memory that this frame owns.
    unsafe {
        become_helper(c"folder-cleaner", &[pipe]);
        let mut byte = 0u8;
        while libc::read(pipe, (&raw mut byte).cast(), 1) != 0 {}
        job();
        libc::_exit(0)
    }
}
