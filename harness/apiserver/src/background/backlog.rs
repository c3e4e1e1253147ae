//! The background work that is yet to be done.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

use crate::{Key, Object};
use crashloop_manifest::json::Json;

pub(crate) const ORPHAN: &str = "orphan";
pub(crate) const FOREGROUND: &str = "foregroundDeletion";
pub(crate) const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
pub(crate) const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";
pub(crate) const ATTRIBUTES_PROTECTION: &str = "kubernetes.io/vac-protection";
pub(crate) const CONTROLLER_MANAGER: &str = "kube-controller-manager";

/// When garbage is collected, namespaces and definitions are emptied, and workloads become ready.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Background {
    /// Right after the write that triggers it.
    #[default]
    Immediate,
    /// One piece at each [`ApiServer::step`](crate::ApiServer::step). With no steps, the model is a bare API server.
    Manual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Task {
    /// Delete it if its owners are gone.
    Collect,
    /// It has begun to be deleted: deal with what it owns or holds.
    Empty,
    /// It is being deleted: let it go if nothing is left to wait for.
    Release,
    MakeReady,
    /// It is a new namespace: give it its default objects.
    Populate,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Backlog {
    pub mode: Background,
    pub has_long_jobs: bool,
    pub(super) queue: VecDeque<(Task, Key)>,
    queued: BTreeSet<(Task, Key)>,
    /// By the uid of their owner.
    dependents: BTreeMap<String, BTreeSet<Key>>,
}

impl Backlog {
    pub(super) fn add(&mut self, task: Task, key: &Key) {
        if self.queued.insert((task, key.clone())) {
            self.queue.push_back((task, key.clone()));
        }
    }

    pub(super) fn take_next(&mut self) -> Option<(Task, Key)> {
        let next = self.queue.pop_front()?;
        self.queued.remove(&next);
        Some(next)
    }

    pub(super) fn dependents_of(&self, owner: &Object) -> impl Iterator<Item = &Key> + use<'_> {
        self.dependents.get(owner.uid()).into_iter().flatten()
    }

    pub(super) fn relink(&mut self, key: &Key, before: &[Value], after: &[Value]) {
        for uid in before.iter().map(|owner| owner["uid"].text()) {
            if self.dependents.get_mut(uid).is_some_and(|keys| keys.remove(key) && keys.is_empty())
            {
                self.dependents.remove(uid);
            }
        }
        for owner in after {
            self.dependents.entry(owner["uid"].text().into()).or_default().insert(key.clone());
        }
    }
}
