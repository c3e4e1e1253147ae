//! Go's strings: a pointer and a length, stored one at a time.

use super::Element;
use crate::Word;
use bytes::Bytes;

/// Stands for whatever lies after a string's own bytes.
const FILLER: u8 = b'?';

/// A variable of type `string`, or a `[]byte` that is never appended to.
#[derive(Debug, Default)]
pub struct Str {
    pointer: Word<Option<Bytes>>,
    length: Word<usize>,
}

/// The two words of a string as one thread read them. They may belong to different strings.
#[derive(Clone, Debug, Default)]
pub struct StrCopy {
    pointer: Option<Bytes>,
    length: usize,
}

impl<T: Into<Bytes>> From<T> for StrCopy {
    fn from(bytes: T) -> Self {
        let bytes = bytes.into();
        Self { length: bytes.len(), pointer: Some(bytes) }
    }
}

impl StrCopy {
    /// Follows the pointer. It panics if that is nil and the length is not zero.
    #[track_caller]
    pub fn bytes(&self) -> Bytes {
        match &self.pointer {
            _ if self.length == 0 => Bytes::new(),
            None => super::panic::nil_dereference(),
            Some(bytes) if self.length <= bytes.len() => bytes.slice(..self.length),
            Some(bytes) => {
                let mut longer = bytes.to_vec();
                longer.resize(self.length, FILLER);
                longer.into()
            }
        }
    }

    /// As [`bytes`](Self::bytes), as text.
    #[track_caller]
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

impl Element for Str {
    type Copy = StrCopy;

    fn new(value: StrCopy) -> Self {
        Self { pointer: Word::new(value.pointer), length: Word::new(value.length) }
    }

    #[track_caller]
    fn load(&self) -> StrCopy {
        let pointer = self.pointer.load_as("read a string's pointer");
        StrCopy { pointer, length: self.length.load_as("read a string's length") }
    }

    #[track_caller]
    fn store(&self, value: StrCopy) {
        self.length.store_as("store a string's length", value.length);
        self.pointer.store_as("store a string's pointer", value.pointer);
    }
}

/// A struct of two strings. Go stores both lengths, then both pointers.
impl Element for (Str, Str) {
    type Copy = (StrCopy, StrCopy);

    fn new((first, second): Self::Copy) -> Self {
        (Str::new(first), Str::new(second))
    }

    #[track_caller]
    fn load(&self) -> Self::Copy {
        (self.0.load(), self.1.load())
    }

    #[track_caller]
    fn store(&self, (first, second): Self::Copy) {
        self.0.length.store_as("store the first string's length", first.length);
        self.1.length.store_as("store the second string's length", second.length);
        self.0.pointer.store_as("store the first string's pointer", first.pointer);
        self.1.pointer.store_as("store the second string's pointer", second.pointer);
    }
}
