//! A file of `/proc` that is read often. It stays open, since opening it costs more than the read.

use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

/// Only descriptors in the lowest quarter of the limit are kept. Many jobs with many threads each
/// would otherwise leave none for sockets.
const LIMIT_DIVISOR: u64 = 4;

#[derive(Debug)]
pub(crate) struct ProcFile {
    path: String,
    kept: Option<File>,
}

impl ProcFile {
    pub fn new(path: String) -> Self {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self::kept_below(path, limit / LIMIT_DIVISOR)
    }

    fn kept_below(path: String, descriptor_end: u64) -> Self {
        let kept = File::open(&path).ok().filter(|it| (it.as_raw_fd() as u64) < descriptor_end);
        Self { path, kept }
    }

    /// How it begins now. Empty if it cannot be read.
    pub fn start(&self) -> String {
        let mut buffer = [0; 256];
        let length = match self.kept.as_ref().map(|file| file.read_at(&mut buffer, 0)) {
            Some(Ok(length)) => length,
            // A kept file dies with its thread, whose id may have passed to another.
            _ => File::open(&self.path).and_then(|it| it.read_at(&mut buffer, 0)).unwrap_or(0),
        };
        String::from_utf8_lossy(&buffer[..length]).into_owned()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn each_read_is_fresh_whether_or_not_a_descriptor_is_to_spare() {
        const NAME: &str = "/proc/thread-self/comm";
        for (descriptor_end, is_kept) in [(u64::MAX, true), (0, false)] {
            let file = ProcFile::kept_below(NAME.to_owned(), descriptor_end);
            assert_eq!(file.kept.is_some(), is_kept);
            for name in ["before", "after"] {
                std::fs::write(NAME, name).unwrap();
                assert_eq!(file.start().trim_end(), name);
            }
        }
    }
}
