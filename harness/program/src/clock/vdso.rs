//! Shifts the clocks of one process, by a patch of its vDSO.
//!
//! The vDSO is the page of code through which a process reads the time. A write to it through
//! `/proc/PID/mem` gives that process a private copy, so no other process is affected.

use super::x86_64::{FUNCTION, OFFSETS_AT, STUB, jump};
use crate::auxv;
use object::NativeEndian;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::{FileHeader, Sym};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::time::Duration;

/// The stub and its offsets go at the end of the vDSO's last page, which nothing uses.
const ROOM_BYTES: u64 = 128;
const PAGE_BYTES: usize = 4096;

type Header = FileHeader64<NativeEndian>;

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
        let start = auxv::value(process, auxv::VDSO)?;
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

/// Its pages, and how much of them is used. The table of sections comes last.
fn read_image(memory: &File, start: u64) -> io::Result<(Vec<u8>, usize)> {
    let mut bytes = vec![0; size_of::<Header>()];
    memory.read_exact_at(&mut bytes, start)?;
    let header = Header::parse(&*bytes).map_err(io::Error::other)?;
    let table_bytes =
        usize::from(header.e_shnum(NativeEndian)) * usize::from(header.e_shentsize(NativeEndian));
    let used_bytes = header.e_shoff(NativeEndian) as usize + table_bytes;
    let mut image = vec![0; used_bytes.next_multiple_of(PAGE_BYTES)];
    memory.read_exact_at(&mut image, start)?;
    Ok((image, used_bytes))
}

fn function_in(image: &[u8]) -> Result<u64, Box<dyn std::error::Error + Send + Sync>> {
    let sections = Header::parse(image)?.sections(NativeEndian, image)?;
    let symbols = sections.symbols(NativeEndian, image, SHT_DYNSYM)?;
    let symbol =
        symbols.iter().find(|it| symbols.symbol_name(NativeEndian, it) == Ok(FUNCTION.as_bytes()));
    Ok(symbol.ok_or("the vDSO has no clock_gettime")?.st_value(NativeEndian))
}
