//! The table that Go's compiler puts into each package: its functions, and the lines of their blocks.
//!
//! The formats are those of `internal/coverage` in Go's source.

use super::cursor::Cursor;
use crashloop_core::coverage::{Block, Function};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// The size of `CovMetaBlob`, an entry of the runtime's list of packages.
const ENTRY_BYTES: usize = 64;
const READ_BYTES_MAX: usize = 256 << 20;
const MODE_SET: u8 = 1;

pub(super) struct Metadata {
    /// What its counters call the package.
    pub id: u32,
    /// Whether its counters are only set to 1, and do not count.
    pub is_set_mode: bool,
    pub name: String,
    pub path: String,
    pub module: String,
    /// Each function, and the file that it is in.
    pub functions: Vec<(String, Function)>,
}

/// The packages in the slice at `address` of a process's `memory`.
pub(super) fn read(memory: &File, address: u64) -> Option<Vec<Metadata>> {
    let read = |address: u64, length: usize| {
        let mut bytes = vec![0; Some(length).filter(|it| *it <= READ_BYTES_MAX)?];
        memory.read_exact_at(&mut bytes, address).ok().map(|()| bytes)
    };
    let slice = read(address, 16)?;
    let mut slice = Cursor(&slice);
    let entries = read(slice.u64()?, (slice.u64()? as usize).checked_mul(ENTRY_BYTES)?)?;
    let package = |(entry, position): (&[u8; ENTRY_BYTES], u32)| {
        let mut entry = Cursor(entry);
        let table = read(entry.u64()?, entry.u32()? as usize)?;
        // Its hash, padding, and its path.
        entry.bytes(16 + 4 + 16)?;
        // The runtime's packages run before they can register, so they have fixed, negative ids.
        let id = match entry.u64()? as u32 {
            u32::MAX => position,
            fixed => fixed,
        };
        decode(&table, id, entry.bytes(1)? == [MODE_SET])
    };
    entries.as_chunks().0.iter().zip(1..).map(package).collect()
}

fn decode(table: &[u8], id: u32, is_set_mode: bool) -> Option<Metadata> {
    let mut cursor = Cursor(table);
    let (_length, name, path, module) =
        (cursor.u32()?, cursor.u32()?, cursor.u32()?, cursor.u32()?);
    // Its hash, padding, and the number of files.
    cursor.bytes(16 + 4 + 4)?;
    let offsets: Vec<u32> = (0..cursor.u32()?).map(|_| cursor.u32()).collect::<Option<_>>()?;
    let strings: Vec<String> =
        (0..cursor.varint()?).map(|_| cursor.string()).collect::<Option<_>>()?;
    let string = |index: u32| strings.get(index as usize).cloned();
    let function = |offset: u32| {
        let mut cursor = Cursor(table.get(offset as usize..)?);
        let (blocks, name, file) = (cursor.varint()?, cursor.varint()?, cursor.varint()?);
        let blocks = (0..blocks).map(|_| block(&mut cursor)).collect::<Option<_>>()?;
        Some((string(file)?, Function { name: string(name)?, blocks }))
    };
    let functions = offsets.into_iter().map(function).collect::<Option<_>>()?;
    let (name, path, module) = (string(name)?, string(path)?, string(module)?);
    Some(Metadata { id, is_set_mode, name, path, module, functions })
}

fn block(cursor: &mut Cursor) -> Option<Block> {
    let mut place = || Some((cursor.varint()?, cursor.varint()?));
    Some(Block { start: place()?, end: place()?, statements: cursor.varint()?, has_run: false })
}
