//! The garbage collector: deletion by owner.

use serde_json::Value;

use super::{CONTROLLER_MANAGER, FOREGROUND, ORPHAN, Task, has_finalizer, owners};
use crate::rest::{DeleteOptions, Propagation};
use crate::{ApiServer, Key, Object};
use crashloop_manifest::json::Json;

#[derive(PartialEq)]
enum Owner {
    Present,
    Gone,
    /// It is being deleted in the foreground.
    Waiting,
}

impl ApiServer {
    /// Where an owner would be. `None` if its kind is unknown, or cannot own `dependent`.
    pub(crate) fn owner_key(&self, dependent: &Key, reference: &Value) -> Option<Key> {
        let resource =
            self.catalog.find_kind(reference["apiVersion"].text(), reference["kind"].text())?;
        let can_own = !resource.kind.namespaced || !dependent.namespace.is_empty();
        can_own.then(|| resource.key(&dependent.namespace, reference["name"].text()))
    }

    fn owner(&self, dependent: &Key, reference: &Value) -> Owner {
        // The real collector retries for ever a reference that it cannot resolve.
        let Some(key) = self.owner_key(dependent, reference) else { return Owner::Present };
        match self.get(&key).filter(|owner| reference["uid"] == owner.uid()) {
            None => Owner::Gone,
            Some(owner) if owner.is_terminating() && has_finalizer(owner, FOREGROUND) => {
                Owner::Waiting
            }
            Some(_) => Owner::Present,
        }
    }

    pub(super) fn collect(&mut self, object: &Object) {
        let references = owners(object);
        if references.is_empty() || object.is_terminating() {
            return;
        }
        let states: Vec<_> =
            references.iter().map(|it| (it, self.owner(object.key(), it))).collect();
        let any = |wanted| states.iter().any(|(_, state)| *state == wanted);
        if any(Owner::Present) {
            self.drop_items(object, "ownerReferences", |it| {
                !states.contains(&(it, Owner::Present))
            });
            return;
        }
        if any(Owner::Waiting) && self.break_cycle(object) {
            return;
        }
        let has_dependents = self.backlog.dependents_of(object).next().is_some();
        let propagation =
            if (any(Owner::Waiting) && has_dependents) || has_finalizer(object, FOREGROUND) {
                Propagation::Foreground
            } else if has_finalizer(object, ORPHAN) {
                Propagation::Orphan
            } else {
                Propagation::Background
            };
        self.remove(object, &DeleteOptions::propagating(Some(propagation)));
    }

    /// Stops blocking its owners if one of its own dependents already waits, since that may be one of them.
    fn break_cycle(&mut self, object: &Object) -> bool {
        let mut dependents = self.backlog.dependents_of(object).filter_map(|key| self.get(key));
        let blocks = owners(object).iter().any(|owner| owner["blockOwnerDeletion"] == true);
        if !blocks || !dependents.any(|it| it.is_terminating() && has_finalizer(it, FOREGROUND)) {
            return false;
        }
        drop(dependents);
        let mut new = object.to_value();
        for owner in new.slot("metadata").items_mut("ownerReferences") {
            owner.set("blockOwnerDeletion", false);
        }
        self.write_as(CONTROLLER_MANAGER, "", object, new);
        true
    }

    /// Orphans or collects the dependents of an owner that waits for that.
    pub(super) fn settle_dependents(&mut self, owner: &Object) {
        let (orphans, waits) = (has_finalizer(owner, ORPHAN), has_finalizer(owner, FOREGROUND));
        if !orphans && !waits {
            return;
        }
        for key in Vec::from_iter(self.backlog.dependents_of(owner).cloned()) {
            if !orphans {
                self.backlog.add(Task::Collect, &key);
            } else if let Some(dependent) = self.get(&key).cloned() {
                self.drop_items(&dependent, "ownerReferences", |it| it["uid"] == owner.uid());
            }
        }
    }

    pub(super) fn is_blocked_by_dependents(&self, owner: &Object) -> bool {
        let blocks = |it: &Value| it["uid"] == owner.uid() && it["blockOwnerDeletion"] == true;
        let mut dependents = self.backlog.dependents_of(owner).filter_map(|key| self.get(key));
        dependents.any(|dependent| owners(dependent).iter().any(blocks))
    }
}
