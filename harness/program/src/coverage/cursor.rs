//! Reading the numbers and strings of Go's coverage formats. `None` means that the bytes are damaged.

/// The bytes that are still to be read.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.bytes(4)?.try_into().ok()?))
    }

    pub fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    /// A number in LEB128: seven bits to a byte, the lowest first.
    pub fn varint(&mut self) -> Option<u32> {
        let length = 1 + self.0.iter().take(5).position(|byte| *byte < 0x80)?;
        let bytes = self.bytes(length)?.iter().rev();
        Some(bytes.fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
    }

    pub fn string(&mut self) -> Option<String> {
        let length = self.varint()? as usize;
        Some(String::from_utf8_lossy(self.bytes(length)?).into_owned())
    }
}
