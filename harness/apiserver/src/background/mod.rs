//! What kube-controller-manager and the kubelet would do. Their writes call no webhook.

mod backlog;
mod direct;
mod garbage;
mod phase;
mod teardown;
mod workloads;

use serde_json::Value;

pub use self::backlog::Background;
use self::backlog::Task;
pub(crate) use self::backlog::{
    ATTRIBUTES_PROTECTION, Backlog, CLAIM_PROTECTION, CONTROLLER_MANAGER, FOREGROUND, ORPHAN,
    VOLUME_PROTECTION,
};
pub use self::direct::{advance_deletions, erase_directly, skip_uids, store_directly};
pub use self::phase::Phase;
pub use self::workloads::{enter_phase, keep_jobs_running};
use crate::fields::Manager;
use crate::object::timestamp;
use crate::resource::{DEFINITIONS, NAMESPACES};
use crate::rest::is_released;
use crate::{ApiServer, Change, EventKind, Key, Object};
use crashloop_manifest::json::Json;

fn owners(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

fn has_finalizer(object: &Value, finalizer: &str) -> bool {
    object["metadata"]["finalizers"].has_item(finalizer)
}

impl ApiServer {
    /// Chooses when background work is done.
    pub fn set_background(&mut self, mode: Background) {
        self.backlog.mode = mode;
    }

    /// Does the oldest piece of background work. False if there was none.
    pub fn step(&mut self) -> bool {
        let Some(next) = self.backlog.take_next() else { return self.sync_next() };
        let Some(object) = self.get(&next.1).cloned() else { return true };
        match next.0 {
            Task::Collect => self.collect(&object),
            Task::MakeReady => self.make_ready(&object),
            Task::Populate if object.is_terminating() => {}
            Task::Populate => self.populate_namespace(&object.key().name),
            Task::Empty | Task::Release if !object.is_terminating() => {}
            Task::Empty => self.empty(&object),
            Task::Release => self.release(&object),
        }
        true
    }

    /// Queues the work that a write triggers.
    pub(crate) fn notice(&mut self, change: &Change) {
        let (object, key) = (&change.object, change.object.key());
        let is_gone = change.kind == EventKind::Deleted;
        if self.workloads.is_on {
            self.notice_for_workloads(change);
        }
        let before = change.before.as_ref().map_or(&[][..], |before| owners(before));
        let after = if is_gone { &[] } else { owners(object) };
        if before != after {
            self.backlog.relink(key, before, after);
            if !after.is_empty() {
                self.backlog.add(Task::Collect, key);
            }
            for owner in before {
                self.release_if_terminating(self.owner_key(key, owner));
            }
        }
        if is_gone {
            for dependent in Vec::from_iter(self.backlog.dependents_of(object).cloned()) {
                self.backlog.add(Task::Collect, &dependent);
            }
            self.release_if_terminating(Some(Key::new(NAMESPACES, "", &key.namespace)));
            self.release_if_terminating(Some(Key::new(DEFINITIONS, "", &key.resource)));
        } else if object.is_terminating() {
            self.backlog.add(Task::Empty, key);
            self.backlog.add(Task::Release, key);
        } else if !self.workloads.is_on && workloads::is_waiting(object) {
            self.backlog.add(Task::MakeReady, key);
        } else if key.resource == NAMESPACES && change.before.is_none() && self.ca_pem.is_some() {
            self.backlog.add(Task::Populate, key);
        }
    }

    pub(crate) fn release_if_terminating(&mut self, key: Option<Key>) {
        if let Some(key) = key.filter(|key| self.get(key).is_some_and(Object::is_terminating)) {
            self.backlog.add(Task::Release, &key);
        }
    }

    /// A write by one of the cluster's own controllers, which is trusted to be valid.
    pub(crate) fn write_as(
        &mut self,
        manager: &str,
        subresource: &str,
        old: &Object,
        mut new: Value,
    ) {
        if is_released(old.key(), &new) {
            self.erase(old.key());
            return;
        }
        if let Some(resource) = self.catalog.stored(&old.key().resource) {
            Manager::new(resource, manager, subresource, timestamp(self.time))
                .record_update(Some(old), &mut new);
        }
        self.commit(old.key().clone(), new);
    }

    /// Removes the items of a list in `metadata` that `is_dropped` picks.
    fn drop_items(&mut self, object: &Object, list: &str, is_dropped: impl Fn(&Value) -> bool) {
        let items = object["metadata"][list].items();
        if items.iter().any(&is_dropped) {
            let mut new = object.to_value();
            new.slot("metadata")
                .set_items(list, items.iter().filter(|item| !is_dropped(item)).cloned().collect());
            self.write_as(CONTROLLER_MANAGER, "", object, new);
        }
    }
}
