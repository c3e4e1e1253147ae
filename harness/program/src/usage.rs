//! What a program holds of the machine, in amounts and in files.

use crate::program::Program;
use crate::sockets::descendants;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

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

    /// The device and the inode of each regular file that it has open for writing, other than to
    /// append to it, as to a log. There are none where there is no `/proc`.
    pub fn files_being_written(&self) -> BTreeSet<(u64, u64)> {
        let mut files = BTreeSet::new();
        for id in self.root().into_iter().flat_map(descendants) {
            for entry in fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten() {
                let info = format!("/proc/{id}/fdinfo/{}", entry.file_name().display());
                if let Ok(file) = fs::metadata(entry.path())
                    && file.is_file()
                    && is_written_in_place(&fs::read_to_string(info).unwrap_or_default())
                {
                    files.insert((file.dev(), file.ino()));
                }
            }
        }
        files
    }
}

fn is_written_in_place(fdinfo: &str) -> bool {
    let flags = fdinfo.lines().find_map(|line| line.strip_prefix("flags:"));
    let flags = flags.and_then(|octal| libc::c_int::from_str_radix(octal.trim(), 8).ok());
    flags.is_some_and(|it| it & libc::O_ACCMODE != libc::O_RDONLY && it & libc::O_APPEND == 0)
}
