//! The store's recent writes, which a clone of the server shares with its original.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::{EventKind, Object};

/// Older changes are compacted away, so that a long run holds bounded memory.
const CHANGES_MAX: u64 = 30_000;
const CHUNK_CHANGES_MAX: usize = 256;

/// One write.
#[derive(Debug, Clone)]
pub struct Change {
    /// The revision that it made. Each write takes the next number.
    pub revision: u64,
    /// `Added`, `Modified` or `Deleted`.
    pub kind: EventKind,
    /// The object before it, unless it was added.
    pub before: Option<Object>,
    /// The object after it; for a deletion, its last state.
    pub object: Object,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct History {
    /// None is empty. The first may begin with changes that have been compacted away.
    chunks: VecDeque<Arc<Vec<Change>>>,
    revision: u64,
    compacted: u64,
}

impl History {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn compacted(&self) -> u64 {
        self.compacted
    }

    pub fn compact(&mut self, revision: u64) {
        self.compacted = revision.clamp(self.compacted, self.revision);
        self.chunks.drain(..self.first_chunk_after(self.compacted));
    }

    pub fn since(&self, revision: u64) -> impl DoubleEndedIterator<Item = &Change> {
        let next = revision.clamp(self.compacted, self.revision) + 1;
        let chunks = self.chunks.range(self.first_chunk_after(next - 1)..);
        chunks.flat_map(move |chunk| &chunk[next.saturating_sub(chunk[0].revision) as usize..])
    }

    /// `change` must have the next revision.
    pub fn push(&mut self, change: Change) {
        self.revision = change.revision;
        match self.chunks.back_mut().and_then(Arc::get_mut) {
            Some(chunk) if chunk.len() < CHUNK_CHANGES_MAX => chunk.push(change),
            _ => self.chunks.push_back(Arc::new(vec![change])),
        }
        if self.revision - self.compacted > CHANGES_MAX {
            self.compact(self.compacted + 1);
        }
    }

    fn first_chunk_after(&self, revision: u64) -> usize {
        self.chunks.partition_point(|chunk| chunk[chunk.len() - 1].revision <= revision)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;

    fn write(history: &mut History, count: u64) {
        let object = Object::new(Key::default(), serde_json::Value::Null);
        for _ in 0..count {
            let (revision, object) = (history.revision() + 1, object.clone());
            history.push(Change { revision, kind: EventKind::Added, before: None, object });
        }
    }

    fn revisions(history: &History, since: u64) -> Vec<u64> {
        history.since(since).map(|change| change.revision).collect()
    }

    #[test]
    fn a_clone_and_its_original_are_written_and_compacted_apart() {
        let mut original = History::default();
        write(&mut original, 300);
        let mut clone = original.clone();
        write(&mut clone, 300);
        clone.compact(270);
        write(&mut original, 1);
        for since in 0..=601 {
            assert_eq!(revisions(&original, since), Vec::from_iter(since + 1..=301));
            assert_eq!(revisions(&clone, since), Vec::from_iter(since.max(270) + 1..=600));
        }
    }

    #[test]
    fn only_the_latest_changes_are_kept() {
        let mut history = History::default();
        write(&mut history, CHANGES_MAX + 1000);
        assert_eq!(revisions(&history, 0), Vec::from_iter(1001..=CHANGES_MAX + 1000));
        assert!(history.chunks[0][0].revision > 1000 - CHUNK_CHANGES_MAX as u64);
    }
}
