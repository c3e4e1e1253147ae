//! An ELF file as it would lie in memory.

use object::elf::{PF_W, R_AARCH64_RELATIVE, R_X86_64_RELATIVE};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Architecture, LittleEndian, Object, ObjectSection, ObjectSegment};

/// A part of the file that is loaded.
struct Segment {
    address: u64,
    bytes: std::ops::Range<usize>,
    is_writable: bool,
}

/// The loaded parts of a 64-bit, little-endian program.
pub(crate) struct Image {
    file: Vec<u8>,
    segments: Vec<Segment>,
    /// The address and size of Go's build information.
    build_info: Option<(u64, u64)>,
    pub(crate) is_x86_64: bool,
}

impl Image {
    /// Gives the file back if it is not such a program.
    pub(crate) fn new(file: Vec<u8>) -> Result<Self, Vec<u8>> {
        let Ok(elf) = ElfFile64::<LittleEndian>::parse(&*file) else { return Err(file) };
        let segments = elf.segments().filter_map(|segment| {
            let (start, size) = segment.file_range();
            let bytes =
                usize::try_from(start).ok()?..usize::try_from(start.checked_add(size)?).ok()?;
            segment.address().checked_add(size)?;
            let is_writable = segment.elf_program_header().p_flags.get(LittleEndian) & PF_W != 0;
            file.get(bytes.clone())?;
            Some(Segment { address: segment.address(), bytes, is_writable })
        });
        let segments = segments.collect();
        let build_info = elf.section_by_name(".go.buildinfo");
        let build_info = build_info.map(|section| (section.address(), section.size()));
        let is_x86_64 = elf.architecture() == Architecture::X86_64;

        // In a position-independent program, it is the loader that fills in the pointers.
        let mut pointers = Vec::new();
        for section in elf.elf_section_table().iter() {
            let Ok(Some((entries, _))) = section.rela(LittleEndian, &*file) else { continue };
            for entry in entries {
                if matches!(
                    entry.r_type(LittleEndian, false),
                    R_X86_64_RELATIVE | R_AARCH64_RELATIVE
                ) {
                    pointers
                        .push((entry.r_offset.get(LittleEndian), entry.r_addend.get(LittleEndian)));
                }
            }
        }
        let mut image = Self { file, segments, build_info, is_x86_64 };
        for (address, pointer) in pointers {
            if let Some((_, at)) = image.locate(address, 8) {
                image.file[at..at + 8].copy_from_slice(&pointer.to_le_bytes());
            }
        }
        Ok(image)
    }

    /// The segment that holds `size` bytes at `address`, and where they are in the file.
    fn locate(&self, address: u64, size: u64) -> Option<(&Segment, usize)> {
        self.segments.iter().find_map(|segment| {
            let offset = address.checked_sub(segment.address)?;
            (offset.checked_add(size)? <= segment.bytes.len() as u64)
                .then(|| (segment, segment.bytes.start + offset as usize))
        })
    }

    pub(crate) fn file(&self) -> &[u8] {
        &self.file
    }

    pub(crate) fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.locate(address, size).map(|(_, at)| &self.file[at..at + size as usize])
    }

    /// The eight bytes that are `offset` after `address`, as a number.
    pub(crate) fn number(&self, address: u64, offset: u64) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(address.checked_add(offset)?, 8)?.try_into().ok()?))
    }

    /// The constant text at `address`, if it is printable.
    pub(crate) fn text(&self, address: u64, size: u64) -> Option<&str> {
        let (segment, at) = self.locate(address, size)?;
        let bytes = &self.file[at..at + size as usize];
        let is_text = size > 0 && bytes.iter().all(|byte| matches!(byte, b' '..=b'~'));
        (is_text && !segment.is_writable).then(|| str::from_utf8(bytes).ok())?
    }

    pub(crate) fn build_info(&self) -> Option<&[u8]> {
        self.build_info.and_then(|(address, size)| self.bytes(address, size))
    }

    /// Each segment's address and bytes, and whether the program can write to it.
    pub(crate) fn segments(&self) -> impl Iterator<Item = (u64, &[u8], bool)> {
        (self.segments.iter()).map(|segment| {
            (segment.address, &self.file[segment.bytes.clone()], segment.is_writable)
        })
    }
}
