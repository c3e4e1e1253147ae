//! `GOCOVERDIR`, and the file of counters that a Go program writes there when it exits cleanly.

use super::code::Code;
use super::cursor::Cursor;
use super::process::Process;
use crate::LaunchError;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

const VARIABLE: &str = "GOCOVERDIR";
const PREFIX: &str = "covcounters.";
/// The magic number, and version 1.
const START: &[u8] = b"\0cwm\x01\0\0\0";
const FLAVOUR_VARINT: u8 = 2;

#[derive(Debug)]
pub(super) struct CoverDir {
    path: PathBuf,
    /// If not, it is the user's, and is only read.
    is_private: bool,
    /// Files from before this time, in nanoseconds since 1970, are of earlier processes.
    since: u128,
}

impl CoverDir {
    /// The user's folder, or else one in `work_dir`, which is then added to `variables`.
    pub fn choose(
        work_dir: &Path,
        working_folder: &Path,
        variables: &mut Vec<(String, String)>,
    ) -> Result<Self, LaunchError> {
        let given = variables.iter().rfind(|(name, _)| name == VARIABLE);
        let given = given.map(|(_, value)| value.into()).or_else(|| std::env::var_os(VARIABLE));
        if let Some(given) = given.filter(|it| !it.is_empty()) {
            return Ok(Self { path: working_folder.join(given), is_private: false, since: 0 });
        }
        let path = work_dir.join(".go-cover");
        fs::create_dir(&path).map_err(LaunchError::file("make", &path))?;
        variables.push((VARIABLE.to_owned(), path.display().to_string()));
        Ok(Self { path, is_private: true, since: 0 })
    }

    /// What `process` wrote. An earlier process may have had its id, so the time counts too.
    pub fn file_of(&self, process: &Process) -> Option<Vec<u8>> {
        let hash: String = process.hash.iter().map(|byte| format!("{byte:02x}")).collect();
        let prefix = format!("{PREFIX}{hash}.{}.", process.id);
        let time = |entry: &DirEntry| -> Option<u128> {
            entry.file_name().to_str()?.strip_prefix(&prefix)?.parse().ok()
        };
        fs::read(self.entries().find(|entry| time(entry) >= Some(self.since))?.path()).ok()
    }

    /// Prepares for the next start. Each exit leaves a file, and a run can have thousands of exits.
    pub fn turn_over(&mut self) {
        self.since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let entries = self.is_private.then(|| self.entries()).into_iter().flatten();
        for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)) {
            let _ = fs::remove_file(entry.path());
        }
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        fs::read_dir(&self.path).into_iter().flatten().flatten()
    }
}

/// Each block that has run according to `file`, and its count.
pub(super) fn counts(file: &[u8], code: &Code) -> Option<Vec<(u32, u32)>> {
    let mut cursor = Cursor(file.strip_prefix(START)?);
    let (_hash, flavour) = (cursor.bytes(16)?, cursor.bytes(8)?[0]);
    let (functions, strings, arguments) = (cursor.u64()?, cursor.u32()?, cursor.u32()?);
    cursor.bytes(strings as usize + arguments as usize).filter(|_| flavour == FLAVOUR_VARINT)?;
    let mut counts = Vec::new();
    for _ in 0..functions {
        let (length, package, function) = (cursor.varint()?, cursor.varint()?, cursor.varint()?);
        let numbers =
            code.function_at(package as usize, function).filter(|it| it.count == length)?;
        for index in 0..length {
            if let (count @ 1.., Some(first)) = (cursor.varint()?, numbers.first) {
                counts.push((first + index, count));
            }
        }
    }
    Some(counts)
}
