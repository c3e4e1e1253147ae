//! What etcd does for the real server: objects in order, one revision a write, and recent history.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use serde_json::Value;

pub use crate::history::Change;
use crate::history::History;
use crate::{EventKind, Key, Object};
use crashloop_manifest::json::Json;

/// Every case begins with a clone, so a clone shares the objects of each resource until it writes one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Store {
    /// By resource, then by position.
    objects: BTreeMap<String, Arc<BTreeMap<String, Object>>>,
    history: History,
}

impl Store {
    pub fn revision(&self) -> u64 {
        self.history.revision()
    }

    /// The oldest revision that can still be read or watched from.
    pub fn compacted(&self) -> u64 {
        self.history.compacted()
    }

    pub fn compact(&mut self, revision: u64) {
        self.history.compact(revision);
    }

    pub fn changes_since(&self, revision: u64) -> impl DoubleEndedIterator<Item = &Change> {
        self.history.since(revision)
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
        self.objects.values().flat_map(|objects| objects.values())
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
        let prefix = if namespace.is_empty() { String::new() } else { [namespace, "/"].concat() };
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
        let objects = Arc::make_mut(self.objects.entry(key.resource.clone()).or_default());
        let object = Object::new(key, value);
        let before = objects.insert(object.key().position(), object.clone());
        let kind = if before.is_some() { EventKind::Modified } else { EventKind::Added };
        self.record(Change { revision, kind, before, object })
    }

    pub fn remove(&mut self, key: &Key) -> Option<Change> {
        let before = Arc::make_mut(self.objects.get_mut(&key.resource)?).remove(&key.position())?;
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
        self.history.push(change.clone());
        change
    }
}
