//! Go's map, as it was before 1.24: it may be nil, and a plain flag guards it against races.

use super::panic::{fatal, panic};
use crate::Word;
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A `map[K]V`. The default is nil, and a clone refers to the same entries, as in Go.
#[derive(Clone, Debug)]
pub struct Map<K, V>(Option<Arc<Table<K, V>>>);

#[derive(Debug)]
struct Table<K, V> {
    writing: Word<bool>,
    entries: Word<Arc<BTreeMap<K, V>>>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K, V> FromIterator<(K, V)> for Map<K, V>
where
    K: Ord,
{
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = Word::new(Arc::new(entries.into_iter().collect()));
        Self(Some(Arc::new(Table { writing: Word::new(false), entries })))
    }
}

impl<K: Clone + Ord, V: Clone> Map<K, V> {
    /// Go's `make`: an empty map that is not nil.
    pub fn make() -> Self {
        std::iter::empty().collect()
    }

    /// Whether it is nil.
    pub fn is_nil(&self) -> bool {
        self.0.is_none()
    }

    /// A nil map reads as an empty one.
    #[track_caller]
    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.read("concurrent map read and map write")?.get(key).cloned()
    }

    /// Go's `range`, though in the order of the keys.
    #[track_caller]
    pub fn entries(&self) -> BTreeMap<K, V> {
        let entries = self.read("concurrent map iteration and map write");
        entries.map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    /// Two writes that the flag fails to tell apart lose an entry.
    #[track_caller]
    pub fn insert(&self, key: K, value: V) {
        let Some(table) = &self.0 else { panic("assignment to entry in nil map") };
        if table.writing.load_as("test the map's writing flag") {
            fatal("concurrent map writes");
        }
        table.writing.store_as("set the map's writing flag", true);
        let mut entries = table.entries.load_as("find a free slot in the map");
        Arc::make_mut(&mut entries).insert(key, value);
        table.entries.store_as("store the map entry", entries);
        if !table.writing.load_as("test the map's writing flag again") {
            fatal("concurrent map writes");
        }
        table.writing.store_as("clear the map's writing flag", false);
    }

    #[track_caller]
    fn read(&self, collision: &str) -> Option<Arc<BTreeMap<K, V>>> {
        let table = self.0.as_ref()?;
        if table.writing.load_as("test the map's writing flag") {
            fatal(collision);
        }
        Some(table.entries.load_as("read the map"))
    }
}
