//! Go's slices: a pointer, a length and a capacity, stored one at a time.

use super::panic::fatal;
use crate::Word;
use std::sync::Arc;

/// A variable of several words.
pub trait Element: Default {
    /// Its words, as one thread read them or will write them.
    type Copy;
    /// A variable that no other thread has seen yet.
    fn new(value: Self::Copy) -> Self;
    /// Reads it, word by word.
    fn load(&self) -> Self::Copy;
    /// Writes it, word by word.
    fn store(&self, value: Self::Copy);
}

/// A variable of type `[]T`.
#[derive(Debug, Default)]
pub struct Slice<T> {
    buffer: Word<Arc<[T]>>,
    length: Word<usize>,
    capacity: Word<usize>,
}

impl<T: Element> Slice<T> {
    /// A slice of `values` with a buffer of its own.
    pub fn new(values: Vec<T::Copy>) -> Self {
        let length = values.len();
        let buffer = Word::new(values.into_iter().map(T::new).collect());
        Self { buffer, length: Word::new(length), capacity: Word::new(length) }
    }

    /// `s = make([]T, 0)`
    #[track_caller]
    pub fn reset(&self) {
        self.length.store_as("zero a slice's length", 0);
        self.capacity.store_as("zero a slice's capacity", 0);
        self.buffer.store_as("point a slice at an empty buffer", Arc::default());
    }

    /// `s = append(s, value)`. The new length is stored before the element that it covers.
    #[track_caller]
    pub fn append(&self, value: T::Copy) {
        let (mut buffer, length) = self.header();
        if length >= self.capacity.load_as("read a slice's capacity") {
            let capacity = (2 * length).max(1);
            let kept = copy(&buffer[..length.min(buffer.len())]).into_iter().map(T::new);
            buffer = kept.chain(std::iter::repeat_with(T::default)).take(capacity).collect();
            self.capacity.store_as("store a slice's capacity", capacity);
            self.buffer.store_as("store a slice's pointer", Arc::clone(&buffer));
        }
        self.length.store_as("store a slice's length", length + 1);
        if let Some(element) = buffer.get(length) {
            element.store(value);
        }
    }

    /// Reads each element in turn, as a `range` loop does.
    #[track_caller]
    pub fn copy(&self) -> Vec<T::Copy> {
        let (buffer, length) = self.header();
        match buffer.get(..length) {
            Some(elements) => copy(elements),
            None => fatal("a slice's length reaches past the end of its buffer"),
        }
    }

    #[track_caller]
    fn header(&self) -> (Arc<[T]>, usize) {
        let buffer = self.buffer.load_as("read a slice's pointer");
        (buffer, self.length.load_as("read a slice's length"))
    }
}

#[track_caller]
fn copy<T: Element>(elements: &[T]) -> Vec<T::Copy> {
    let mut values = Vec::with_capacity(elements.len());
    for element in elements {
        values.push(element.load());
    }
    values
}
