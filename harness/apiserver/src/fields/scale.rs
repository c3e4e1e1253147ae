//! Ownership through the scale subresource, where the server sees only who owns the replicas.

use serde_json::Value;

use super::compare::field_step;
use super::entry::Entry;
use super::set::FieldSet;
use super::{Difference, Manager, take_from};
use crashloop_manifest::json::Json;

impl Manager<'_> {
    /// `path` leads to the replicas, which were `before` and are `after` in `parent`.
    pub fn record_scaling(mut self, parent: &mut Value, path: &[&str], before: i64, after: i64) {
        let replicas = path.iter().rfold(FieldSet::member(true), |inner, name| {
            let mut outer = FieldSet::default();
            outer.add(|| field_step(name), inner);
            outer
        });
        let metadata = parent.slot("metadata");
        let mut entries = Entry::decode_all(&metadata["managedFields"]).unwrap_or_default();
        let is_owner = |entry: &Entry| !entry.fields.intersection(&replicas).is_empty();
        // With no owner, the Scale looks like an object that is not tracked.
        if entries.iter().any(is_owner) {
            let timeless = |entry: &Entry| Entry {
                time: String::new(),
                fields: replicas.clone(),
                ..entry.clone()
            };
            if before == after {
                // The server does not recognise an updater on the way back, and lists it twice.
                let updaters = entries.iter_mut().filter(|it| !it.is_apply && is_owner(it));
                let split = |entry: &mut Entry| {
                    entry.fields.subtract(&replicas);
                    timeless(entry)
                };
                let doubles = Vec::from_iter(updaters.map(split));
                entries.extend(doubles);
            } else {
                self.entry = timeless(&self.entry);
                take_from(&mut entries, &Difference { changed: replicas, ..Default::default() });
                // A Scale leaves out zero replicas, so nobody owns them.
                if after != 0 {
                    entries.push(self.entry);
                }
            }
        }
        metadata.set_items("managedFields", Entry::encode_all(entries));
    }
}
