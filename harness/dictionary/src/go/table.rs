//! Reads the table of functions that Go keeps for its stack traces, the pclntab, which is also in a
//! stripped binary. The layout is that of Go 1.18 and later.

use memchr::{memchr, memmem};

use crate::image::Image;

/// How the table starts on x86-64, from Go 1.20 on and before that.
const MAGICS: [[u8; 8]; 2] = [*b"\xf1\xff\xff\xff\0\0\x01\x08", *b"\xf0\xff\xff\xff\0\0\x01\x08"];
/// Where the runtime's `moduledata` holds the first function's address, and the start of the code.
const MODULE_MIN_PC: u64 = 160;
const MODULE_TEXT: u64 = 176;
const NAME_BYTES_MAX: usize = 1024;

pub(super) struct Function<'a> {
    /// Such as `acme.io/app/hooks.(*Injector).Handle`.
    pub(super) name: &'a str,
    pub(super) start: u64,
    pub(super) end: u64,
    record: usize,
}

pub(super) struct Table<'a> {
    text: u64,
    names: &'a [u8],
    units: &'a [u8],
    files: &'a [u8],
    values: &'a [u8],
    records: &'a [u8],
    /// For each function, and once more for the end, its offset in the code and in `records`.
    index: &'a [[u8; 8]],
}

impl<'a> Table<'a> {
    pub(super) fn find(image: &'a Image) -> Option<Self> {
        // The system's linker merges the table's section into another, so we go by content.
        MAGICS.iter().find_map(|magic| {
            image.segments().find_map(|(address, bytes, _)| {
                let mut starts = memmem::find_iter(bytes, magic).take(16);
                starts.find_map(|at| Self::read(image, address + at as u64, &bytes[at..]))
            })
        })
    }

    fn read(image: &'a Image, address: u64, bytes: &'a [u8]) -> Option<Self> {
        let field = |number: u64| usize::try_from(image.number(address, 8 * number)?).ok();
        let part = |number| bytes.get(field(number)?..);
        let records = part(8)?;
        let index = records.as_chunks().0.get(..=field(1)?)?;
        let first = u64::from(word(&index[0], 0)?);

        // From Go 1.26, only the module's data says where the code starts. It points to the table.
        let pointer = address.to_le_bytes();
        let mut data = image.segments().filter(|(.., is_writable)| *is_writable);
        let text = data.find_map(|(start, bytes, _)| {
            memmem::find_iter(bytes, &pointer).find_map(|at| {
                let field = |offset| image.number(start + at as u64, offset);
                let text = field(MODULE_TEXT).filter(|text| *text != 0)?;
                text.checked_add(u32::MAX.into())?;
                (text + first == field(MODULE_MIN_PC)?).then_some(text)
            })
        })?;
        let (names, units, files, values) = (part(4)?, part(5)?, part(6)?, part(7)?);
        Some(Self { text, names, units, files, values, records, index })
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        (0..self.index.len() - 1).filter_map(|number| self.function(number))
    }

    /// The function that `address` lies in.
    pub(super) fn function_at(&self, address: u64) -> Option<Function<'a>> {
        let offset = u32::try_from(address.checked_sub(self.text)?).ok()?;
        let after = self.index.partition_point(|entry| word(entry, 0) <= Some(offset));
        self.function(after.checked_sub(1)?)
    }

    fn function(&self, number: usize) -> Option<Function<'a>> {
        let address =
            |number: usize| Some(self.text + u64::from(word(self.index.get(number)?, 0)?));
        let record = word(self.index.get(number)?, 4)? as usize;
        let name = name(self.names, word(self.records, record + 4)?)?;
        Some(Function { name, start: address(number)?, end: address(number + 1)?, record })
    }

    /// The source file in which `function` starts.
    pub(super) fn file(&self, function: &Function) -> Option<&'a str> {
        let values = self.values.get(word(self.records, function.record + 20)? as usize..)?;
        // The file's number is a zigzag varint, as a step from -1.
        let size = values.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1;
        let step = values[..size].iter().rfold(0, |sum, byte| sum << 7 | usize::from(byte & 0x7f));
        let unit = word(self.records, function.record + 32)? as usize;
        name(self.files, word(self.units, 4 * (unit + (step / 2).checked_sub(1)?))?)
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// The name at `at`. That of a generic function can be very long, and is cut short.
fn name(names: &[u8], at: u32) -> Option<&str> {
    let rest = names.get(at as usize..)?;
    let rest = &rest[..rest.len().min(NAME_BYTES_MAX)];
    str::from_utf8(&rest[..memchr(0, rest).unwrap_or(rest.len())]).ok()
}
