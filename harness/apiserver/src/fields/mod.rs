//! Field ownership: `metadata.managedFields`, and server-side apply.
//!
//! Ownership is compared field by field, so it is not carried across a conversion that moves
//! fields.

mod compare;
mod conflict;
mod entry;
mod fit;
mod last_applied;
mod merge;
mod scale;
mod set;
mod versions;

use crashloop_manifest::Kind;
use http::header;
use serde_json::Value;

use self::compare::{Difference, claimed, field_step};
use self::conflict::refuse_conflicts;
use self::entry::Entry;
use self::fit::shape_error;
use self::set::FieldSet;
use crate::layout::Layout;
use crate::object::without_managed_fields;
use crate::resource::Resource;
use crate::rest::Request;
use crate::{Status, kinds};
use crashloop_manifest::json::{Json, equal_without};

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

/// Gives a decoded object the `managedFields` that it has once `manager` has written it over `old`.
pub fn record_managed_fields(
    kind: &Kind,
    (manager, subresource): (&str, &str),
    time: &str,
    old: Option<&Value>,
    new: &mut Value,
) {
    let resource = Resource::new(kind.clone(), kind.api_version(), None);
    Manager::new(&resource, manager, subresource, time.to_owned()).record_update(old, new);
}

/// Whoever makes a write.
pub(crate) struct Manager<'a> {
    resource: &'a Resource,
    entry: Entry,
    is_forced: bool,
}

impl<'a> Manager<'a> {
    pub fn new(resource: &'a Resource, name: &str, subresource: &str, time: String) -> Self {
        let manager = name.into();
        let api_version = resource.api_version.clone();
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
        // Nor is one that does not fit its schema. Only a part that is about to be ignored can be stored so.
        let layout = Layout::of(&self.resource.kind);
        if self
            .ignored()
            .is_some_and(|name| shape_error(layout.field(name), &new[name], true).is_some())
        {
            return;
        }
        let difference = self.difference(old, new);
        take_from(&mut entries, &difference);
        if !difference.changed.is_empty() {
            let last = self.withdraw(&mut entries).unwrap_or_default();
            self.entry.fields = last.fields;
            self.entry.fields.unite(difference.changed);
            entries.push(self.entry);
        }
        new.slot("metadata").set_items("managedFields", Entry::encode_all(entries));
    }

    /// The object after `configuration` is applied to it, pruned and defaulted.
    pub fn apply(mut self, old: Option<&Value>, configuration: Value) -> Result<Value, Status> {
        let kind = &self.resource.kind;
        let layout = Layout::of(kind);
        if let Some(place) = shape_error(layout, &configuration, false) {
            return Err(Status::unclassified(format!(
                "failed to create typed patch object: {place}"
            )));
        }
        let old = old.unwrap_or(self.resource.blank());
        let live = without_managed_fields(old);
        let entries = Entry::decode_all(&old["metadata"]["managedFields"]);
        let mut entries = entries.unwrap_or_else(|| {
            let manager = "before-first-apply".into();
            let fields = self.difference(None, &live).changed;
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
        let is_kubectl = self.entry.manager == last_applied::KUBECTL;
        if !self.is_forced {
            let mut contested = difference.changed.clone();
            if is_kubectl {
                contested.subtract(&last_applied::inherited(layout, &live));
            }
            refuse_conflicts(&entries, &contested)?;
        }
        take_from(&mut entries, &difference);
        if merged == live || self.entry.subresource == "scale" {
            self.entry.time = last.time;
        }
        entries.push(self.entry);
        kind.prune(&mut merged).map_err(|error| Status::unclassified(error.to_string()))?;
        kind.default(&mut merged);
        if is_kubectl {
            last_applied::record(&mut merged, configuration);
        }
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

    /// The part of the object that this kind of write cannot change.
    fn ignored(&self) -> Option<&'static str> {
        if self.entry.subresource == "status" {
            Some("spec")
        } else {
            self.resource.kind.has_status.then_some("status")
        }
    }

    /// Leaves out the server's own fields, and those that this kind of write cannot change.
    fn ownable(&self, mut set: FieldSet) -> FieldSet {
        let is_status = self.entry.subresource == "status";
        set.remove("f:apiVersion");
        set.remove("f:kind");
        if let Some(name) = self.ignored() {
            set.remove(&field_step(name));
        }
        set.edit("f:metadata", |metadata| {
            metadata.is_member = false;
            UNOWNED.iter().for_each(|step| metadata.remove(step));
            // A claim's status manager owns even the metadata that it failed to change.
            if is_status && self.resource.kind.plural != "resourceclaims" {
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

/// A write that would change only the entries' timestamps is a no-op.
pub(crate) fn keep_times_if_nothing_else_changed(old: &Value, new: &mut Value) {
    let before = &old["metadata"];
    let after = &new["metadata"];
    let ours = before["managedFields"].items();
    let theirs = after["managedFields"].items();
    let is_kept = |(entry, other)| equal_without(entry, other, &["time"]);
    if equal_without(old, new, &["metadata"])
        && equal_without(before, after, &["managedFields"])
        && ours.len() == theirs.len()
        && ours.iter().zip(theirs).all(is_kept)
    {
        new.slot("metadata").copy_field("managedFields", before);
    }
}
