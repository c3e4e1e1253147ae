//! The auxiliary vector, in which the kernel tells a new program where things are in its memory.

use std::{fs, io};

/// The address of the executable's first instruction.
pub(crate) const ENTRY: u64 = 9;
/// The address of the vDSO.
pub(crate) const VDSO: u64 = 33;

pub(crate) fn value(process: u32, key: u64) -> io::Result<u64> {
    let vector = fs::read(format!("/proc/{process}/auxv"))?;
    let words: Vec<u64> = vector.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    let entry = words.chunks_exact(2).find(|entry| entry[0] == key);
    let missing = || io::Error::other(format!("its auxiliary vector has no entry {key}"));
    entry.map(|entry| entry[1]).ok_or_else(missing)
}
