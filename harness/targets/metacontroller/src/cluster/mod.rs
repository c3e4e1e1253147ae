//! As much of a cluster as one parent sees: its children, and what happens to them by itself.

mod definition;
mod phase;
mod server;
mod write;

pub(crate) use definition::is_definition;
pub(crate) use phase::Phase;
pub(crate) use server::Server;
pub(crate) use write::{Verb, Write};

use crate::input::Manifests;
use crate::object::Object;
use crashloop_manifest::Kind;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

/// The garbage collector's finalizer on an object that is deleted in the foreground.
pub(crate) const FOREGROUND: &str = "foregroundDeletion";

pub(crate) struct Cluster<'a> {
    manifests: &'a Manifests,
    pub server: Server,
    pub parent: Option<Member<'a>>,
    /// By identity. One that has lost its labels stays, though its parent no longer sees it.
    pub children: BTreeMap<String, Member<'a>>,
    /// What a customize hook can select, by identity.
    pub others: BTreeMap<String, Value>,
}

pub(crate) struct Member<'a> {
    pub kind: &'a Kind,
    pub object: Value,
    phase: Phase,
}

impl<'a> Member<'a> {
    pub fn new(kind: &'a Kind, object: Value) -> Self {
        Self { kind, object, phase: Phase::Fresh }
    }

    /// A new spec starts a new roll-out.
    pub fn replace(&mut self, object: Value) {
        let is_new = object["metadata"]["generation"] != self.object["metadata"]["generation"];
        if is_new && !matches!(object.kind(), "Pod" | "Job") {
            self.phase = Phase::Fresh;
        }
        self.object = object;
    }

    /// False if it has no such phase, or is in it already.
    pub fn enter(&mut self, phase: Phase, manifests: &Manifests, server: &mut Server) -> bool {
        let is_example =
            |it: &&Value| self.kind.is(it.api_version(), it.kind()) && it["status"].is_object();
        let example = manifests.objects.iter().find(is_example).map(|it| &it["status"]);
        let status = phase::status(self.kind, &self.object, phase, example);
        let Some(mut status) = status.filter(|_| self.phase != phase) else { return false };
        if let Some(observed) = status.get_mut("observedGeneration") {
            observed.clone_from(&self.object["metadata"]["generation"]);
        }
        let written = json!({ "status": status });
        let Ok(Some(object)) = server.update_status(self.kind, &self.object, &written) else {
            return false;
        };
        (self.object, self.phase) = (object, phase);
        if self.kind.is("v1", "Pod") && self.object["spec"]["nodeName"].is_null() {
            self.object["spec"]["nodeName"] = "node-1".into();
        }
        true
    }

    /// Moves on to the next phase that shows, and says which.
    fn advance(&mut self, manifests: &Manifests, server: &mut Server) -> Option<String> {
        while let Some(phase) = self.phase.next() {
            if self.enter(phase, manifests, server) {
                return Some(format!("{} {phase}", self.object.title()));
            }
            self.phase = phase;
        }
        None
    }
}

impl<'a> Cluster<'a> {
    /// `case` must differ from case to case.
    pub fn new(manifests: &'a Manifests, case: u64) -> Self {
        let (server, children, others) = (Server::new(case), BTreeMap::new(), BTreeMap::new());
        let mut cluster = Self { manifests, server, parent: None, children, others };
        if manifests.declarations.iter().any(|it| it.customize.is_some()) {
            manifests.objects.iter().for_each(|object| cluster.put_other(object.clone()));
        }
        cluster
    }

    /// `object` must have been admitted.
    pub fn put_other(&mut self, mut object: Value) {
        if let Some(kind) = self.manifests.catalog.kind(object.api_version(), object.kind()) {
            self.server.register(kind, &mut object);
            self.others.insert(object.identity(), object);
        }
    }

    /// Every object there is.
    pub fn objects(&self) -> Vec<&Value> {
        let members = self.parent.iter().chain(self.children.values());
        members.map(|member| &member.object).chain(self.others.values()).collect()
    }

    /// A child goes at once, unless it `lingers` or is of a sort that always does.
    pub fn delete_child(&mut self, identity: &str, lingers: bool) {
        let Some(Member { object, .. }) = self.children.get_mut(identity) else { return };
        let is_slow = matches!(object.kind(), "Pod" | "PersistentVolumeClaim" | "Namespace")
            || object["metadata"]["finalizers"].is_array();
        if !lingers && !is_slow {
            self.children.remove(identity);
        } else if !object.is_terminating() {
            self.server.terminate(object);
        }
    }

    /// Adds or removes a finalizer of the parent. A deleted parent goes with its last one.
    pub fn set_finalizer(&mut self, name: &str, is_wanted: bool) -> Option<Write> {
        let parent = &mut self.parent.as_mut()?.object;
        if parent.has_finalizer(name) == is_wanted {
            return None;
        }
        let old = parent.clone();
        let mut finalizers = old["metadata"]["finalizers"].list().to_vec();
        finalizers.retain(|it| it != name);
        finalizers.extend(is_wanted.then(|| name.into()));
        parent["metadata"].remove_key("finalizers");
        if !finalizers.is_empty() {
            parent["metadata"]["finalizers"] = finalizers.into();
        }
        self.server.touch(parent);
        let write = Write { is_parent: true, ..Write::between(Verb::Update, &old, parent) };
        self.collect_garbage();
        Some(write)
    }

    pub fn delete_parent(&mut self, foreground: bool) {
        if self.parent.as_ref().is_some_and(|parent| !parent.object.is_terminating()) {
            self.set_finalizer(FOREGROUND, foreground);
            self.parent.iter_mut().for_each(|parent| self.server.terminate(&mut parent.object));
            self.collect_garbage();
        }
    }

    fn collect_garbage(&mut self) {
        let is_gone = |parent: &mut Member| {
            parent.object.is_terminating() && parent.object["metadata"]["finalizers"].is_null()
        };
        if self.parent.take_if(is_gone).is_some() {
            self.children.clear();
        }
    }

    /// Lets Kubernetes' own controllers take one step, and says what they did.
    pub fn advance(&mut self) -> Vec<String> {
        let gone = self.children.extract_if(.., |_, child| child.object.is_terminating());
        let mut news: Vec<_> =
            gone.map(|(_, it)| format!("{} is gone", it.object.title())).collect();
        let parent = self.parent.as_ref().map(|parent| &parent.object);
        if parent.is_some_and(|it| it.is_terminating() && it.has_finalizer(FOREGROUND)) {
            if self.children.is_empty() {
                self.set_finalizer(FOREGROUND, false);
            }
            for identity in Vec::from_iter(self.children.keys().cloned()) {
                self.delete_child(&identity, false);
            }
            news.push("the garbage collector deletes what depends on the parent".to_owned());
            return news;
        }
        let parent = self.parent.iter_mut().filter(|parent| parent.kind.is_builtin());
        let members = parent.chain(self.children.values_mut());
        news.extend(members.filter_map(|it| it.advance(self.manifests, &mut self.server)));
        news
    }

    /// Every child that can run to an end does so, and every other becomes ready.
    pub fn heal(&mut self) -> Vec<String> {
        let heal = |child: &mut Member| {
            let phases = [Phase::Succeeded, Phase::Ready];
            let phase = phases.into_iter().find(|phase| {
                child.phase != Phase::Succeeded
                    && child.enter(*phase, self.manifests, &mut self.server)
            })?;
            Some(format!("{} {phase}", child.object.title()))
        };
        self.children.values_mut().filter_map(heal).collect()
    }

    /// The hook's clock is its own, so time passes by the objects growing older.
    pub fn age(&mut self, span: Duration) {
        let members = self.parent.iter_mut().chain(self.children.values_mut());
        members.for_each(|member| server::age(&mut member.object, span));
    }
}
