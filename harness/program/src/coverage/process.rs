//! Finding the counters of one process.

use super::code::Code;
use super::executable::{Executable, Symbols};
use super::metadata;
use crate::auxv;
use crashloop_core::lock;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, Mutex};

const COUNTER_BYTES_MAX: u64 = 256 << 20;
/// In `/proc`, a folder of threads has two links and one for each thread.
const LINKS_OF_ONE_THREAD: u64 = 3;

/// A file's device, inode, size and time of change.
type FileId = (u64, u64, u64, i64, i64);
type Hash = [u8; 16];

/// Each binary is read once, however many jobs start it.
static EXECUTABLES: Mutex<BTreeMap<FileId, Arc<Executable>>> = Mutex::new(BTreeMap::new());
static CODE: Mutex<BTreeMap<(FileId, Hash), Arc<Code>>> = Mutex::new(BTreeMap::new());

/// Why a process gives no counters. Of several, the greatest says most.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum Lack {
    #[error("the program is not written in Go")]
    NotGo,
    #[error("build the program with `go build -cover` for statement coverage and a better search")]
    Plain,
    #[error(
        "the program was built with -cover but stripped, so its counters cannot be found: build it \
         without -ldflags=-s, and do not run strip"
    )]
    Stripped,
    #[error("statement coverage needs the program's memory, which cannot be read: {0}")]
    Unreadable(String),
    #[error("the program's coverage counters are in a format that this crashloop does not know")]
    Unknown,
    #[error("the program is starting or ending, so it is too early or too late to tell")]
    Starting,
}

/// A process that has counters.
#[derive(Debug)]
pub(super) struct Process {
    pub id: u32,
    /// Tied to the program that ran when this was opened, so it never reaches another process.
    pub memory: File,
    /// Where the counters are, and how many 32-bit words they take.
    pub address: u64,
    pub words: usize,
    pub hash: Hash,
    pub code: Arc<Code>,
}

impl Process {
    pub fn open(id: u32, working_folder: &Path) -> Result<Self, Lack> {
        Self::try_open(id, working_folder).unwrap_or_else(|cause| match cause.kind() {
            // A process that is ending refuses too.
            io::ErrorKind::PermissionDenied if has_threads(id) => {
                Err(Lack::Unreadable(cause.to_string()))
            }
            _ => Err(Lack::Starting),
        })
    }

    fn try_open(id: u32, working_folder: &Path) -> io::Result<Result<Self, Lack>> {
        // Go always has several threads. A fork has one, and may still share its parent's memory.
        if !has_threads(id) {
            return Ok(Err(Lack::NotGo));
        }
        let link = format!("/proc/{id}/exe");
        let file = File::open(&link)?;
        let about = file.metadata()?;
        let file_id = (about.dev(), about.ino(), about.len(), about.mtime(), about.mtime_nsec());
        let read = || Arc::new(Executable::read(file));
        let executable = Arc::clone(lock(&EXECUTABLES).entry(file_id).or_insert_with(read));
        let Symbols { entry, counters, package_list, hash, main_module } = match &*executable {
            Executable::NotGo => return Ok(Err(Lack::NotGo)),
            Executable::Plain => return Ok(Err(Lack::Plain)),
            Executable::Stripped => return Ok(Err(Lack::Stripped)),
            Executable::Covered(symbols) => symbols,
        };
        let path = format!("/proc/{id}/mem");
        let memory = File::options().read(true).write(true).open(&path);
        let memory = memory.or_else(|_| File::open(&path))?;
        // It may have run another program in the meantime.
        if fs::metadata(&link)?.ino() != about.ino() {
            return Ok(Err(Lack::Starting));
        }
        let shift = auxv::value(id, auxv::ENTRY)?.wrapping_sub(*entry);
        let (hash_address, mut hash) = (hash.wrapping_add(shift), Hash::default());
        memory.read_exact_at(&mut hash, hash_address)?;
        if hash == Hash::default() {
            return Ok(Err(Lack::Starting));
        }
        let mut known = lock(&CODE);
        let code = match known.get(&(file_id, hash)) {
            Some(code) => Arc::clone(code),
            None => {
                let metadata = metadata::read(&memory, package_list.wrapping_add(shift))
                    .filter(|_| counters.end - counters.start <= COUNTER_BYTES_MAX);
                // If this fails too, the process has ended.
                memory.read_exact_at(&mut [0], hash_address)?;
                let Some(metadata) = metadata else { return Ok(Err(Lack::Unknown)) };
                let binary = fs::read_link(&link).unwrap_or_default();
                let code = Code::new(metadata, main_module.as_deref(), &[working_folder, &binary]);
                Arc::clone(known.entry((file_id, hash)).or_insert(Arc::new(code)))
            }
        };
        let address = counters.start.wrapping_add(shift);
        let words = (counters.end - counters.start) as usize / 4;
        Ok(Ok(Self { id, memory, address, words, hash, code }))
    }
}

fn has_threads(id: u32) -> bool {
    fs::metadata(format!("/proc/{id}/task")).is_ok_and(|it| it.nlink() != LINKS_OF_ONE_THREAD)
}
