//! One parent in the API model, with its children and the garbage collector.

use super::api::{Api, Refusal, key_of};
use crate::checks::ailment;
use crate::input::{Declaration, Manifests};
use crate::object::{editable, has_finalizer, identity_of, title_of};
use crate::protocol::{DECORATOR, Group, RelatedRule, child_selector};
use crate::write::Write;
use crashloop_apiserver::{EventKind, Key, Object, Phase, WorkloadFault};
use crashloop_apiserver::{advance_deletions, erase_directly};
use crashloop_manifest::json::{Json, each_scalar};
use crashloop_manifest::{Kind, Stage};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

/// The field manager of the writes that a response calls for.
pub(super) const METACONTROLLER: &str = "metacontroller";
/// The garbage collector's finalizers.
pub(super) const COLLECTOR_FINALIZERS: [&str; 2] = ["foregroundDeletion", "orphan"];

pub(super) struct Cluster<'a> {
    pub manifests: &'a Manifests,
    pub declaration: &'a Declaration,
    pub api: Api,
    /// The faults of the workloads that have not been healed.
    pub faults: BTreeSet<WorkloadFault>,
    /// The revision that the case started from.
    pub first_revision: u64,
    parent: Option<Parent<'a>>,
    /// By uid: the last phase of an object, and its generation then.
    pub phases: BTreeMap<String, (Phase, Option<u64>)>,
}

pub(super) struct Parent<'a> {
    kind: &'a Kind,
    key: Key,
    uid: String,
}

impl<'a> Cluster<'a> {
    pub fn new(manifests: &'a Manifests, declaration: &'a Declaration, api: Api) -> Self {
        let (faults, first_revision) = (BTreeSet::new(), api.server.revision());
        Self {
            manifests,
            declaration,
            api,
            faults,
            first_revision,
            parent: None,
            phases: BTreeMap::new(),
        }
    }

    pub fn parent(&self) -> Option<(&'a Kind, Object)> {
        let parent = self.parent.as_ref()?;
        Some((parent.kind, self.api.server.get(&parent.key)?.clone()))
    }

    /// Leaves the parent in the cluster, but syncs it no more.
    pub fn take_parent(&mut self) -> Option<Parent<'a>> {
        self.parent.take()
    }

    pub fn swap_parent(&mut self, other: &mut Option<Parent<'a>>) {
        std::mem::swap(&mut self.parent, other);
    }

    pub fn create_parent(&mut self, kind: &'a Kind, new: Value, at: Stage) -> Result<(), Refusal> {
        // What an earlier parent owned goes first.
        if self.manifests.has_workloads && self.parent.is_some() {
            self.run_out();
        }
        while !self.advance_deletions().is_empty() {}
        let key = self.api.put(kind, new, at)?;
        let uid = self.api.server.get(&key).map_or("", Object::uid).to_owned();
        self.parent = Some(Parent { kind, key, uid });
        Ok(())
    }

    /// All that the parent owns, even a child that has lost the labels by which it is observed.
    pub fn owned(&self) -> Vec<(&'a Kind, &Object)> {
        let Some(parent) = &self.parent else { return Vec::new() };
        let mut owned = BTreeMap::new();
        for rule in &self.declaration.children {
            for child in self.api.list(&rule.kind) {
                if is_owned_by(child, &parent.uid) {
                    owned.insert((&rule.kind.kind, child.key()), (&rule.kind, child));
                }
            }
        }
        owned.into_values().collect()
    }

    pub fn has_ailing_child(&self) -> bool {
        self.owned().iter().any(|(_, child)| ailment(child).is_some())
    }

    /// The children that metacontroller shows the hook.
    pub fn observed(&self) -> Vec<(&'a Kind, Object)> {
        let Some((_, parent)) = self.parent() else { return Vec::new() };
        let mut children = self.owned();
        if self.declaration.is_composite {
            let selector = child_selector(self.declaration, &parent).unwrap_or_default();
            children.retain(|(_, child)| selector.matches(&child["metadata"]["labels"]));
        } else {
            let name = self.declaration.name();
            children.retain(|(_, child)| child["metadata"]["annotations"][DECORATOR] == name);
        }
        children.into_iter().map(|(kind, child)| (kind, child.clone())).collect()
    }

    pub fn related<'s>(&'s self, rules: &'s [RelatedRule]) -> Group<'s> {
        let mut group = Group::default();
        for rule in rules {
            let Ok(kind) = &rule.kind else { continue };
            group.kinds.push(kind);
            for object in self.api.list(kind) {
                let namespace = Key::new("namespaces", "", &object.key().namespace);
                let namespace = self.api.server.get(&namespace).map_or(&Value::Null, |it| it);
                if rule.selects(object, namespace) {
                    group.objects.push(object);
                }
            }
        }
        group
    }

    /// Replaces an object that is neither the parent nor a child. False if nothing changed.
    pub fn put_other(&mut self, kind: &Kind, object: Value) -> bool {
        let stored = self.api.server.get(&key_of(kind, &object));
        stored.is_none_or(|it| self.is_other(it))
            && self.api.put(kind, object, Stage::Stored).is_ok()
    }

    /// Removes objects by their identities, but neither the parent nor a child, and says which.
    pub fn remove_others(&mut self, is_chosen: impl Fn(&str) -> bool) -> Vec<String> {
        let others = self.api.server.objects().filter(|it| self.is_other(it));
        let chosen: Vec<Object> =
            others.filter(|it| is_chosen(&identity_of(it))).cloned().collect();
        for object in &chosen {
            erase_directly(&mut self.api.server, object.key());
        }
        chosen.iter().map(|object| format!("{} is gone", title_of(object))).collect()
    }

    pub fn is_other(&self, object: &Object) -> bool {
        self.parent
            .as_ref()
            .is_none_or(|it| *object.key() != it.key && !is_owned_by(object, &it.uid))
    }

    /// Adds or removes a finalizer of the parent. A deleted parent goes with its last one.
    pub fn set_finalizer(&mut self, name: &str, is_wanted: bool) -> Option<Write> {
        let (kind, old) = self.parent()?;
        if has_finalizer(&old, name) == is_wanted {
            return None;
        }
        let mut finalizers = old["metadata"]["finalizers"].items().to_vec();
        finalizers.retain(|it| it != name);
        if is_wanted {
            finalizers.push(name.into());
        }
        let mut new = editable(&old);
        new.slot("metadata").set_items("finalizers", finalizers);
        self.api.update(kind, "", &new, METACONTROLLER).ok()??;
        Some(Write::of_parent(&old, &new))
    }

    /// Whoever holds a deleted child with a finalizer lets it go now.
    pub fn release_children(&mut self) {
        let mut held = self.owned();
        held.retain(|(_, it)| it.is_terminating() && it["metadata"].has("finalizers"));
        for key in Vec::from_iter(held.iter().map(|(_, child)| child.key().clone())) {
            self.api.edit_directly(&key, |child| drop(child.slot("metadata").remove("finalizers")));
        }
    }

    /// Does the work that Kubernetes' own controllers have queued. False if there was none.
    pub fn run_controllers(&mut self) -> bool {
        let is_deleted = self.parent().is_none_or(|(_, parent)| parent.is_terminating());
        let (manifests, parent) = (self.manifests, self.parent.as_ref());
        // Samples and children may name owners that a real cluster has, and this one lacks.
        let is_collectable = |object: &Object| match parent {
            Some(parent) if is_owned_by(object, &parent.uid) => is_deleted,
            Some(parent) if *object.key() == parent.key => false,
            _ => manifests.has_workloads && !manifests.is_given(object),
        };
        advance_deletions(&mut self.api.server, is_collectable)
    }

    /// Runs the garbage collector until something visible happens, and says what.
    pub fn advance_deletions(&mut self) -> Vec<String> {
        if self.parent.is_none() {
            return Vec::new();
        }
        let revision = self.api.server.revision();
        self.release_children();
        while self.run_controllers() && self.api.server.revision() == revision {}
        let server = &self.api.server;

        let mut news = BTreeMap::new();
        for change in server.changes_since(revision) {
            let what = match &change.before {
                _ if change.kind == EventKind::Deleted => "is gone",
                Some(before) if before.is_terminating() => "loses a finalizer",
                _ if change.object.is_terminating() => "is terminating",
                _ => "loses an owner",
            };
            news.insert(change.object.key(), format!("{} {what}", title_of(&change.object)));
        }
        news.into_values().collect()
    }

    /// The hook's clock is its own, so time passes by the objects growing older.
    pub fn age(&mut self, span: Duration) {
        let mut keys: Vec<Key> = self.owned().iter().map(|(_, it)| it.key().clone()).collect();
        keys.extend(self.parent.iter().map(|parent| parent.key.clone()));
        for key in keys {
            self.api.edit_directly(&key, |it| each_scalar(it, &mut |time| backdate(time, span)));
        }
    }
}

pub(super) fn is_owned_by(object: &Value, uid: &str) -> bool {
    object["metadata"]["ownerReferences"].items().iter().any(|owner| owner["uid"] == uid)
}

/// Does nothing unless `scalar` is a time in UTC.
fn backdate(scalar: &mut Value, span: Duration) {
    let utc = scalar.text().strip_suffix("+00:00").map(|time| format!("{time}Z"));
    if let Ok(time) = humantime::parse_rfc3339(utc.as_deref().unwrap_or(scalar.text()))
        && time > SystemTime::UNIX_EPOCH + span
    {
        // Only the date and the time of day change, so that the hook can read its own format.
        let earlier = humantime::format_rfc3339_seconds(time - span).to_string();
        let seconds_end = earlier.len() - 1;
        *scalar = format!("{}{}", &earlier[..seconds_end], &scalar.text()[seconds_end..]).into();
    }
}
