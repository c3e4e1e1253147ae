//! Field ownership: `metadata.managedFields`, and server-side apply.
//!
//! Ownership is compared place by place, so it is not carried across a conversion that moves fields.

mod compare;
mod entry;
mod merge;
mod set;

use http::header;
use serde_json::Value;

use self::compare::{Difference, claimed, field_step};
use self::entry::Entry;
use self::set::FieldSet;
use crate::json::{Json, equal_without};
use crate::layout::Layout;
use crate::resource::Resource;
use crate::rest::Request;
use crate::status::Cause;
use crate::{Status, kinds};

/// The parts of `metadata` that nobody owns.
const UNOWNED: [&str; 8] = [
    "f:name",
    "f:namespace",
    "f:creationTimestamp",
    "f:selfLink",
    "f:uid",
    "f:generation",
    "f:managedFields",
    "f:resourceVersion",
];

/// Whoever makes a write.
pub(crate) struct Manager<'a> {
    resource: &'a Resource,
    entry: Entry,
    is_forced: bool,
}

impl<'a> Manager<'a> {
    pub fn new(resource: &'a Resource, name: &str, subresource: &str, time: String) -> Self {
        let (manager, api_version) = (name.into(), resource.api_version.clone());
        let entry = Entry {
            manager,
            api_version,
            subresource: subresource.into(),
            time,
            ..Entry::default()
        };
        Self { resource, entry, is_forced: false }
    }

    pub fn of(request: &'a Request) -> Self {
        let call = request.call;
        let agent =
            || call.header(header::USER_AGENT).split('/').next().filter(|it| !it.is_empty());
        let name = call.query("fieldManager").or_else(agent).unwrap_or("unknown");
        let name = &name[..name.floor_char_boundary(128)];
        let time = request.attempt.timestamp();
        Self {
            is_forced: call.flag("force"),
            ..Self::new(&request.resource, name, &call.subresource, time)
        }
    }

    /// Gives the manager what it changed, and takes that from the others.
    pub fn record_update(mut self, old: Option<&Value>, new: &mut Value) {
        let sent = new.slot("metadata").remove("managedFields").unwrap_or_default();
        let live = old.map_or(&Value::Null, |old| &old["metadata"]["managedFields"]);
        let entries = match sent.items() {
            _ if !self.entry.subresource.is_empty() => Entry::decode_all(live),
            [only] if compare::is_hollow(only) => None,
            _ => Entry::decode_all(&sent).or_else(|| Entry::decode_all(live)),
        };
        // Once its entries have been cleared, an object is not tracked until the next apply.
        let Some(mut entries) = entries.or_else(|| old.is_none().then(Vec::new)) else { return };
        let difference = self.difference(old, new);
        take_from(&mut entries, &difference);
        if !difference.changed.is_empty() {
            self.entry.fields =
                self.withdraw(&mut entries).map(|own| own.fields).unwrap_or_default();
            self.entry.fields.unite(difference.changed);
            entries.push(self.entry);
        }
        new.slot("metadata").set_items("managedFields", Entry::encode_all(entries));
    }

    /// The object after `configuration` is applied to it, pruned and defaulted.
    pub fn apply(mut self, old: Option<&Value>, configuration: Value) -> Result<Value, Status> {
        let kind = &self.resource.kind;
        let layout = Layout::of(kind);
        if let Some(place) = merge::duplicate(layout, &configuration) {
            return Err(Status::unclassified(format!(
                "failed to create typed patch object: {place}"
            )));
        }
        let mut live = old.unwrap_or(self.resource.blank()).clone();
        let entries =
            Entry::decode_all(&live.slot("metadata").remove("managedFields").unwrap_or_default());
        let mut entries = entries.unwrap_or_else(|| {
            let (manager, fields) =
                ("before-first-apply".into(), self.difference(None, &live).changed);
            vec![Entry { manager, fields, ..self.entry.clone() }]
        });
        self.entry.is_apply = true;
        self.entry.fields = self.ownable(claimed(layout, &configuration));

        let mut merged = live.clone();
        merge::merge(layout, &mut merged, &configuration);
        let last = self.withdraw(&mut entries).unwrap_or_default();
        if last.fields != self.entry.fields && !last.fields.is_empty() {
            let mut owned = claimed(layout, &configuration);
            entries.iter().for_each(|entry| owned.unite(entry.fields.clone()));
            merge::release(layout, &mut merged, last.fields, owned);
        }
        let difference = self.difference(Some(&live), &merged);
        if !self.is_forced {
            refuse_conflicts(&entries, &difference.changed)?;
        }
        take_from(&mut entries, &difference);
        if merged == live {
            self.entry.time = last.time;
        }
        entries.push(self.entry);
        kind.prune(&mut merged).map_err(|error| Status::unclassified(error.to_string()))?;
        kind.default(&mut merged);
        merged.slot("metadata").set_items("managedFields", Entry::encode_all(entries));
        Ok(merged)
    }

    fn withdraw(&self, entries: &mut Vec<Entry>) -> Option<Entry> {
        let index = entries.iter().position(|entry| entry.is_same_manager(&self.entry))?;
        Some(entries.remove(index))
    }

    fn difference(&self, old: Option<&Value>, new: &Value) -> Difference {
        let old = old.unwrap_or(self.resource.blank());
        let all = Difference::between(Layout::of(&self.resource.kind), Some(old), Some(new));
        Difference { changed: self.ownable(all.changed), removed: self.ownable(all.removed) }
    }

    /// Leaves out the server's own fields, and those that this kind of write cannot change.
    fn ownable(&self, mut set: FieldSet) -> FieldSet {
        let is_status = self.entry.subresource == "status";
        set.remove("f:apiVersion");
        set.remove("f:kind");
        match (is_status, self.resource.kind.has_status) {
            (true, _) => set.remove("f:spec"),
            (false, true) => set.remove("f:status"),
            (false, false) => {}
        }
        if is_status && self.resource.is_custom {
            set.remove("f:metadata");
        }
        set.edit("f:metadata", |metadata| {
            metadata.is_member = false;
            UNOWNED.iter().for_each(|step| metadata.remove(step));
            if is_status {
                let kept = kinds::metadata_kept_by_status(self.resource);
                kept.iter().for_each(|name| metadata.remove(&field_step(name)));
            }
        });
        set
    }
}

fn take_from(entries: &mut [Entry], difference: &Difference) {
    for entry in entries {
        entry.fields.subtract(&difference.changed);
        entry.fields.subtract(&difference.removed);
    }
}

fn refuse_conflicts(others: &[Entry], changed: &FieldSet) -> Result<(), Status> {
    let (mut causes, mut lines) = (Vec::new(), Vec::new());
    for other in others {
        let paths = other.fields.intersection(changed).paths();
        if !paths.is_empty() {
            let owner = other.describe();
            lines.push(format!("conflicts with {owner}:\n- {}", paths.join("\n- ")));
            let cause =
                |path| Cause::new("FieldManagerConflict", path, format!("conflict with {owner}"));
            causes.extend(paths.into_iter().map(cause));
        }
    }
    let message = match &causes[..] {
        [] => return Ok(()),
        [one] => format!("Apply failed with 1 conflict: {}: {}", one.message, one.field),
        all => format!("Apply failed with {} conflicts: {}", all.len(), lines.join("\n")),
    };
    Err(Status::new(409, "Conflict", message).caused_by(&causes))
}

/// A write that would change nothing but the entries' times is no write.
pub(crate) fn keep_times_if_nothing_else_changed(old: &Value, new: &mut Value) {
    let (before, after) = (&old["metadata"], &new["metadata"]);
    let (ours, theirs) = (before["managedFields"].items(), after["managedFields"].items());
    let is_kept = |entry| theirs.iter().any(|other| equal_without(entry, other, &["time"]));
    if equal_without(old, new, &["metadata"])
        && equal_without(before, after, &["managedFields"])
        && ours.len() == theirs.len()
        && ours.iter().all(is_kept)
    {
        new.slot("metadata").copy_field("managedFields", before);
    }
}
