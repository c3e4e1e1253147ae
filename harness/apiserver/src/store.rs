//! What etcd does for the real server: objects in order, one revision a write, and recent history.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;

use serde_json::Value;

use crate::{EventKind, Key, Object};
use crashloop_manifest::json::Json;

/// Older changes are compacted away, so that a long run holds bounded memory.
const CHANGES_MAX: usize = 30_000;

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
pub(crate) struct Store {
    /// By resource, then by position.
    objects: BTreeMap<String, BTreeMap<String, Object>>,
    changes: VecDeque<Change>,
    compacted: u64,
}

impl Store {
    pub fn revision(&self) -> u64 {
        self.compacted + self.changes.len() as u64
    }

    /// The oldest revision that can still be read or watched from.
    pub fn compacted(&self) -> u64 {
        self.compacted
    }

    pub fn compact(&mut self, revision: u64) {
        let revision = revision.clamp(self.compacted, self.revision());
        self.changes.drain(..(revision - self.compacted) as usize);
        self.compacted = revision;
    }

    pub fn changes_since(&self, revision: u64) -> impl DoubleEndedIterator<Item = &Change> {
        let skipped = revision.clamp(self.compacted, self.revision()) - self.compacted;
        self.changes.range(skipped as usize..)
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.objects.get(&key.resource)?.get(&key.position())
    }

    pub fn get_at(&self, key: &Key, revision: u64) -> Option<&Object> {
        match self.changes_since(revision).find(|change| change.object.key() == key) {
            Some(change) => change.before.as_ref(),
            None => self.get(key),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flat_map(BTreeMap::values)
    }

    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }

    /// The objects of a resource in one namespace, or in all if it is empty.
    pub fn list(&self, resource: &str, namespace: &str) -> impl Iterator<Item = &Object> {
        self.list_at(resource, namespace, "", self.revision())
    }

    /// The same as they were at `revision`, starting after the position `after`.
    pub fn list_at<'a>(
        &'a self,
        resource: &str,
        namespace: &str,
        after: &str,
        revision: u64,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        let prefix = if namespace.is_empty() { String::new() } else { format!("{namespace}/") };
        let start = after.max(&prefix);
        let range = (Bound::Excluded(start), Bound::Unbounded);

        let mut undone = BTreeMap::new();
        for change in self.changes_since(revision).rev() {
            let key = change.object.key();
            if key.resource == resource {
                undone.insert(key.position(), change.before.as_ref());
            }
        }
        undone.retain(|position, _| position.as_str() > start && position.starts_with(&prefix));
        let mut undone = undone.into_iter().peekable();
        let current = self.objects.get(resource).map(|objects| objects.range::<str, _>(range));
        let mut current = (current.into_iter().flatten())
            .take_while(move |(position, _)| position.starts_with(&prefix))
            .peekable();

        let merged = std::iter::from_fn(move || {
            let now = current.peek().map(|(position, _)| *position);
            match undone.next_if(|(then, _)| now.is_none_or(|now| then <= now)) {
                Some((then, object)) => {
                    current.next_if(|(now, _)| **now == then);
                    Some(object)
                }
                None => current.next().map(|(_, object)| Some(object)),
            }
        });
        merged.flatten()
    }

    pub fn put(&mut self, key: Key, mut value: Value) -> Change {
        let revision = self.revision() + 1;
        value.slot("metadata").set("resourceVersion", revision.to_string());
        let objects = self.objects.entry(key.resource.clone()).or_default();
        let object = Object::new(key, value);
        let before = objects.insert(object.key().position(), object.clone());
        let kind = if before.is_some() { EventKind::Modified } else { EventKind::Added };
        self.record(Change { revision, kind, before, object })
    }

    pub fn remove(&mut self, key: &Key) -> Option<Change> {
        let before = self.objects.get_mut(&key.resource)?.remove(&key.position())?;
        let revision = self.revision() + 1;
        let object = before.at_revision(revision);
        Some(self.record(Change {
            revision,
            kind: EventKind::Deleted,
            before: Some(before),
            object,
        }))
    }

    fn record(&mut self, change: Change) -> Change {
        if self.changes.len() == CHANGES_MAX {
            self.compact(self.compacted + 1);
        }
        self.changes.push_back(change.clone());
        change
    }
}
