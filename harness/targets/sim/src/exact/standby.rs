//! A fork that is made before its job is known, while the one before it still runs.

use std::ffi::c_int;
use std::io::{self, PipeWriter, Read, Write};

use super::system::{self, Fork, Forker};

/// About what a short run allocates.
const HEAP_BYTES_MAPPED: usize = 384 << 10;

pub(super) struct Standby {
    fork: Fork,
    pipe: PipeWriter,
}

impl Standby {
    /// The fork calls `run` with its job. It exits if it is given none, or if the worker dies.
    pub fn new(forker: &Forker, run: impl FnOnce(&[u8])) -> io::Result<Self> {
        let (mut reader, writer) = io::pipe()?;
        let mut writer = Some(writer);
        let ours = &mut writer;
        let fork = forker.fork(move || {
            drop(ours.take());
            system::map_heap(HEAP_BYTES_MAPPED);
            let mut job = Vec::new();
            if reader.read_to_end(&mut job).is_ok_and(|length| length > 0) {
                drop(reader);
                run(&job);
            }
        })?;
        Ok(Self { fork, pipe: writer.expect("only the fork closes it") })
    }

    pub fn start(mut self, job: &[u8]) -> Fork {
        // If the fork is dead, its wait status says why.
        let _ = self.pipe.write_all(job);
        self.fork
    }

    pub fn dismiss(self) -> io::Result<c_int> {
        self.start(&[]).wait()
    }
}
