//! What a program holds of the machine, for telling whether that levels off.

use crate::program::Program;
use crate::sockets::descendants;
use std::fs;

/// The resources of a process and its descendants, at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Resident memory.
    pub memory_bytes: u64,
    /// Threads.
    pub threads: u64,
    /// Open files, sockets included.
    pub files: u64,
}

impl Program {
    /// `None` if it does not run, or where there is no `/proc`.
    pub fn usage(&self) -> Option<Usage> {
        let mut usage = Usage { memory_bytes: self.memory_bytes()?, ..Usage::default() };
        for id in descendants(self.root()?) {
            let count = |folder| fs::read_dir(format!("/proc/{id}/{folder}")).map(Iterator::count);
            usage.threads += count("task").unwrap_or(0) as u64;
            usage.files += count("fd").unwrap_or(0) as u64;
        }
        Some(usage)
    }
}
