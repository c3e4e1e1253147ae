//! The data types of MQTT.

use bytes::Bytes;

/// The rule that a packet breaks. It holds no particulars, so it also serves as a signature.
pub(crate) type Defect = &'static str;

pub(super) fn require(holds: bool, defect: Defect) -> Result<(), Defect> {
    if holds { Ok(()) } else { Err(defect) }
}

/// Whether a message may be published on `topic`.
pub(crate) fn check_topic(topic: &str) -> Result<(), Defect> {
    require(!topic.is_empty(), "the topic is empty")?;
    require(!topic.contains(['+', '#']), "the topic holds a wildcard")
}

/// What is left of a packet.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub frame: &'a Bytes,
    pub rest: &'a [u8],
    /// Whether to let null characters, empty topics and misplaced wildcards pass.
    pub is_lenient: bool,
}

impl<'a> Reader<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Defect> {
        self.rest.split_off(..length).ok_or("a field runs past the end of the packet")
    }

    pub fn byte(&mut self) -> Result<u8, Defect> {
        Ok(self.take(1)?[0])
    }

    pub fn two_bytes(&mut self) -> Result<u16, Defect> {
        Ok(u16::from_be_bytes([self.byte()?, self.byte()?]))
    }

    pub fn four_bytes(&mut self) -> Result<u32, Defect> {
        Ok(u32::from(self.two_bytes()?) << 16 | u32::from(self.two_bytes()?))
    }

    pub fn variable(&mut self) -> Result<u32, Defect> {
        let (number, width) = variable(self.rest)?.ok_or("a length is cut short")?;
        self.take(width).map(|_| number)
    }

    pub fn packet_id(&mut self) -> Result<u16, Defect> {
        Some(self.two_bytes()?).filter(|id| *id != 0).ok_or("the packet identifier is 0")
    }

    pub fn binary(&mut self) -> Result<&'a [u8], Defect> {
        let length = self.two_bytes()?;
        self.take(length.into())
    }

    pub fn string(&mut self) -> Result<&'a str, Defect> {
        let bytes = self.binary()?;
        require(self.is_lenient || !bytes.contains(&0), "a string holds a null character")?;
        str::from_utf8(bytes).map_err(|_| "a string is not UTF-8")
    }

    pub fn end(self) -> Result<(), Defect> {
        require(self.rest.is_empty(), "bytes are left over after the last field")
    }
}

/// A variable byte integer and its width, or `None` if `bytes` end before it does.
pub(super) fn variable(bytes: &[u8]) -> Result<Option<(u32, usize)>, Defect> {
    let mut number = 0;
    for (index, byte) in bytes.iter().take(4).enumerate() {
        number |= u32::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Ok(Some((number, index + 1)));
        }
    }
    require(bytes.len() < 4, "a length takes more than four bytes").map(|()| None)
}
