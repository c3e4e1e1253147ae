//! Shifts the clocks of one process, by a patch of its vDSO.
//!
//! The vDSO is the page of code through which a process reads the time. A write to it through
//! `/proc/PID/mem` gives that process a private copy, so no other process is affected.

use super::x86_64::{FUNCTION, OFFSETS_AT, STUB, jump};
use elf::ElfBytes;
use elf::endian::NativeEndian;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// The stub and its offsets go at the end of the vDSO's last page, which nothing uses.
const ROOM_BYTES: u64 = 128;
/// Entries of the auxiliary vector are pairs of words, and this key gives the vDSO's address.
const AT_SYSINFO_EHDR: u64 = 33;
const PAGE_BYTES: usize = 4096;
const ELF_HEADER_BYTES: usize = 64;

#[derive(Debug)]
pub(super) struct Vdso {
    /// Tied to the program that the process ran when this was opened, so an `exec` ends it.
    memory: File,
    function: u64,
    stub: u64,
}

impl Vdso {
    /// Puts the stub in place. It has no effect until [`Vdso::divert`].
    pub fn open(process: u32) -> io::Result<Self> {
        let memory = File::options().read(true).write(true).open(format!("/proc/{process}/mem"))?;
        let start = address(process)?;
        let (image, used_bytes) = read_image(&memory, start)?;
        if ((image.len() - used_bytes) as u64) < ROOM_BYTES {
            return Err(io::Error::other("this kernel's vDSO has no room"));
        }
        let function = start + function_in(&image).map_err(io::Error::other)?;
        let stub = start + image.len() as u64 - ROOM_BYTES;
        memory.write_all_at(&STUB, stub)?;
        Ok(Self { memory, function, stub })
    }

    /// The addresses at which no thread may stand during [`Vdso::divert`].
    pub fn overwritten(&self) -> Range<u64> {
        self.function + 1..self.function + jump(0, 0).len() as u64
    }

    /// Sends every reading of a clock through the stub.
    pub fn divert(&self) -> io::Result<()> {
        self.memory.write_all_at(&jump(self.function, self.stub), self.function)
    }

    /// Sets how far ahead its wall clock and its monotonic clock are.
    pub fn shift(&self, wall: Duration, monotonic: Duration) -> io::Result<()> {
        let cpu = Duration::ZERO;
        // In the order of Linux's clock ids. They share a cache line, and so change together.
        let offsets = [wall, monotonic, cpu, cpu, monotonic, wall, monotonic, monotonic];
        let bytes = offsets.map(|offset| (offset.as_nanos() as u64).to_ne_bytes());
        self.memory.write_all_at(bytes.as_flattened(), self.stub + OFFSETS_AT)
    }
}

fn address(process: u32) -> io::Result<u64> {
    let vector = fs::read(format!("/proc/{process}/auxv"))?;
    let words: Vec<u64> = vector.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    let entry = words.chunks_exact(2).find(|entry| entry[0] == AT_SYSINFO_EHDR);
    entry.map(|entry| entry[1]).ok_or_else(|| io::Error::other("it has no vDSO"))
}

/// Its pages, and how much of them is used. The table of sections comes last.
fn read_image(memory: &File, start: u64) -> io::Result<(Vec<u8>, usize)> {
    let mut bytes = [0; ELF_HEADER_BYTES];
    memory.read_exact_at(&mut bytes, start)?;
    let (ident, tail) = bytes.split_at(elf::abi::EI_NIDENT);
    let header = elf::file::parse_ident::<NativeEndian>(ident)
        .and_then(|ident| elf::file::FileHeader::parse_tail(ident, tail))
        .map_err(io::Error::other)?;
    let used_bytes =
        header.e_shoff as usize + usize::from(header.e_shnum) * usize::from(header.e_shentsize);
    let mut image = vec![0; used_bytes.next_multiple_of(PAGE_BYTES)];
    memory.read_exact_at(&mut image, start)?;
    Ok((image, used_bytes))
}

fn function_in(image: &[u8]) -> Result<u64, Box<dyn std::error::Error + Send + Sync>> {
    let elf = ElfBytes::<NativeEndian>::minimal_parse(image)?;
    let (symbols, names) = elf.dynamic_symbol_table()?.ok_or("the vDSO has no symbols")?;
    let symbol = symbols.iter().find(|it| names.get(it.st_name as usize).ok() == Some(FUNCTION));
    Ok(symbol.ok_or("the vDSO has no clock_gettime")?.st_value)
}
