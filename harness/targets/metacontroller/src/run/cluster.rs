//! One parent in the API model, and the pace at which the rest of the cluster acts on it.
//!
//! The model's garbage collector and kubelet do the work. They move only when the hook has gone
//! quiet, so that it sees each state in between.

use super::api::{Api, Refusal, key_of};
use crate::input::{Declaration, Manifests};
use crate::object::{editable, has_finalizer, identity_of, title_of};
use crate::protocol::{DECORATOR, Group, RelatedRule, child_selector};
use crate::write::Write;
use crashloop_apiserver::{EventKind, Key, Object, Phase};
use crashloop_apiserver::{advance_deletions, enter_phase, erase_directly};
use crashloop_manifest::json::{Json, each_scalar};
use crashloop_manifest::{Kind, Stage};
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

/// The field manager of the writes that a response calls for.
pub(super) const METACONTROLLER: &str = "metacontroller";
/// The garbage collector's finalizers.
pub(super) const COLLECTOR_FINALIZERS: [&str; 2] = ["foregroundDeletion", "orphan"];

pub(super) struct Cluster<'a> {
    pub manifests: &'a Manifests,
    pub declaration: &'a Declaration,
    pub api: Api,
    parent: Option<Parent<'a>>,
    /// By uid: the last phase of an object, and its generation then.
    phases: BTreeMap<String, (Phase, Option<u64>)>,
}

struct Parent<'a> {
    kind: &'a Kind,
    key: Key,
    uid: String,
}

impl<'a> Cluster<'a> {
    pub fn new(manifests: &'a Manifests, declaration: &'a Declaration, api: Api) -> Self {
        Self { manifests, declaration, api, parent: None, phases: BTreeMap::new() }
    }

    pub fn parent(&self) -> Option<(&'a Kind, Object)> {
        let parent = self.parent.as_ref()?;
        Some((parent.kind, self.api.server.get(&parent.key)?.clone()))
    }

    pub fn create_parent(&mut self, kind: &'a Kind, new: Value, at: Stage) -> Result<(), Refusal> {
        // What an earlier parent owned goes first.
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

    fn is_other(&self, object: &Object) -> bool {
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

    /// Lets Kubernetes' own controllers take one step, and says what they did.
    pub fn advance(&mut self) -> Vec<String> {
        // Once the parent is gone, the hook hears of nothing.
        let Some((kind, parent)) = self.parent() else { return Vec::new() };
        let mut news = self.advance_deletions();
        let mut objects: Vec<_> = self.owned().into_iter().map(|(k, it)| (k, it.clone())).collect();
        // The status of a custom parent is the hook's to write.
        if kind.is_builtin() {
            objects.insert(0, (kind, parent));
        }
        for (kind, object) in objects.into_iter().filter(|(_, it)| !it.is_terminating()) {
            // A phase that does not show in this kind's status is passed over.
            for phase in std::iter::successors(self.phase_of(&object).next(), |it| it.next()) {
                if self.enter(kind, &object, phase) {
                    news.push(format!("{} {phase}", title_of(&object)));
                    break;
                }
                self.set_phase(&object, phase);
            }
        }
        news
    }

    /// Runs the garbage collector until something visible happens, and says what.
    fn advance_deletions(&mut self) -> Vec<String> {
        let Some(uid) = self.parent.as_ref().map(|it| it.uid.clone()) else { return Vec::new() };
        let revision = self.api.server.revision();
        let mut held = self.owned();
        held.retain(|(_, it)| it.is_terminating() && it["metadata"].has("finalizers"));
        // Whoever holds a child with a finalizer lets it go now.
        for key in Vec::from_iter(held.iter().map(|(_, child)| child.key().clone())) {
            self.api.edit_directly(&key, |child| drop(child.slot("metadata").remove("finalizers")));
        }
        // Samples and children may name owners that a real cluster has, and this one lacks.
        let is_deleted = self.parent().is_none_or(|(_, parent)| parent.is_terminating());
        let is_collectable = |object: &Object| is_deleted && is_owned_by(object, &uid);
        let server = &mut self.api.server;
        while advance_deletions(server, is_collectable) && server.revision() == revision {}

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

    /// Every child that can run to an end does so, and every other becomes ready.
    pub fn heal(&mut self) -> Vec<String> {
        let children: Vec<_> = self.owned().into_iter().map(|(k, it)| (k, it.clone())).collect();
        let mut news = Vec::new();
        for (kind, child) in children {
            if self.phase_of(&child) == Phase::Succeeded {
                continue;
            }
            let phases = [Phase::Succeeded, Phase::Ready];
            if let Some(phase) = phases.into_iter().find(|it| self.enter(kind, &child, *it)) {
                news.push(format!("{} {phase}", title_of(&child)));
            }
        }
        news
    }

    /// False if the object has no such phase, or is in it already.
    pub fn enter(&mut self, kind: &Kind, object: &Object, phase: Phase) -> bool {
        if self.phase_of(object) == phase {
            return false;
        }
        let has_entered = if kind.is_builtin() {
            enter_phase(&mut self.api.server, object.key(), phase)
        } else {
            phase == Phase::Ready && self.copy_example_status(kind, object)
        };
        if has_entered {
            self.set_phase(object, phase);
        }
        has_entered
    }

    /// Only a sample can say what a ready object of a custom kind looks like.
    fn copy_example_status(&mut self, kind: &Kind, object: &Object) -> bool {
        let is_example = |it: &&Value| {
            kind.is(it["apiVersion"].text(), it["kind"].text()) && it["status"].is_object()
        };
        let Some(example) = self.manifests.objects.iter().find(is_example) else { return false };
        let mut new = editable(object);
        new.copy_field("status", example);
        if new["status"].has("observedGeneration") {
            new.slot("status").set("observedGeneration", object["metadata"]["generation"].clone());
        }
        let subresource = if kind.has_status { "/status" } else { "" };
        matches!(self.api.update(kind, subresource, &new, "controller"), Ok(Some(_)))
    }

    /// A new spec starts a new roll-out, except where the object runs only once.
    fn phase_of(&self, object: &Object) -> Phase {
        let runs_once = matches!(object["kind"].text(), "Pod" | "Job");
        match self.phases.get(object.uid()) {
            Some((phase, generation)) if runs_once || *generation == generation_of(object) => {
                *phase
            }
            _ => Phase::Fresh,
        }
    }

    fn set_phase(&mut self, object: &Object, phase: Phase) {
        // With no status subresource, writing the status has itself made a new generation.
        let current = self.api.server.get(object.key()).unwrap_or(object);
        self.phases.insert(object.uid().to_owned(), (phase, generation_of(current)));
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

fn is_owned_by(object: &Value, uid: &str) -> bool {
    object["metadata"]["ownerReferences"].items().iter().any(|owner| owner["uid"] == uid)
}

fn generation_of(object: &Value) -> Option<u64> {
    object["metadata"]["generation"].as_u64()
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
