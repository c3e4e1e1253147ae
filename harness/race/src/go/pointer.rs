//! Go's pointers and interfaces: one word, which may be nil.

use crate::Word;
use std::sync::Arc;

/// A variable of type `*T`. It starts as nil.
#[derive(Debug)]
pub struct Pointer<T>(Word<Option<Arc<T>>>);

impl<T> Default for Pointer<T> {
    fn default() -> Self {
        Self::new(None)
    }
}

impl<T> Pointer<T> {
    /// A pointer to `target`.
    pub fn new(target: Option<Arc<T>>) -> Self {
        Self(Word::new(target))
    }

    /// Copies the pointer, not what it points to.
    #[track_caller]
    pub fn load(&self) -> Option<Arc<T>> {
        self.0.load_as("read a pointer")
    }

    /// Points it at `target`.
    #[track_caller]
    pub fn store(&self, target: Arc<T>) {
        self.0.store_as("write a pointer", Some(target));
    }

    /// What it points to. It panics if that is nil.
    #[track_caller]
    pub fn follow(&self) -> Arc<T> {
        match self.load() {
            Some(target) => target,
            None => super::panic::nil_dereference(),
        }
    }
}
