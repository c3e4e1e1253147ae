//! Seeing a deletion through: emptying namespaces and definitions, and lifting the cluster's own finalizers.

use super::{
    ATTRIBUTES_PROTECTION, CLAIM_PROTECTION, CONTROLLER_MANAGER, FOREGROUND, ORPHAN,
    VOLUME_PROTECTION,
};
use crate::kinds::CLEANUP;
use crate::resource::{DEFINITIONS, NAMESPACES};
use crate::rest::{DeleteOptions, Propagation};
use crate::{ApiServer, Object};
use crashloop_manifest::json::Json;

impl ApiServer {
    /// What lives in a namespace or under a definition.
    fn contents<'a>(&'a self, holder: &'a Object) -> impl Iterator<Item = &'a Object> {
        let (kind, name) = (holder.key().resource.as_str(), holder.key().name.as_str());
        let resources = self.store.resources().filter(move |resource| {
            kind == NAMESPACES || (kind == DEFINITIONS && *resource == name)
        });
        let namespace = if kind == NAMESPACES { name } else { "" };
        resources.flat_map(move |resource| self.list(resource, namespace))
    }

    pub(super) fn empty(&mut self, holder: &Object) {
        self.settle_dependents(holder);
        let living: Vec<_> =
            self.contents(holder).filter(|it| !it.is_terminating()).cloned().collect();
        for object in living {
            self.remove(&object, &DeleteOptions::propagating(Some(Propagation::Background)));
        }
    }

    pub(super) fn release(&mut self, object: &Object) {
        // The kubelet reports that the Pod has stopped. Where workloads run, that takes an advance.
        let is_stopping = object["metadata"]["deletionGracePeriodSeconds"].as_i64() > Some(0);
        if is_stopping && !self.workloads.is_on {
            self.remove(
                object,
                &DeleteOptions { grace_seconds: Some(0), ..DeleteOptions::default() },
            );
            return;
        }
        let is_empty = self.contents(object).next().is_none();
        let held = &object["spec"]["finalizers"];
        if object.key().resource == NAMESPACES && is_empty && held.has_item("kubernetes") {
            let mut new = object.to_value();
            let others = held.items().iter().filter(|finalizer| *finalizer != "kubernetes");
            new.slot("spec").set_items("finalizers", others.cloned().collect());
            self.write_as(CONTROLLER_MANAGER, "finalize", object, new);
            return;
        }
        let is_alone = self.backlog.dependents_of(object).next().is_none();
        let is_unblocked = !self.is_blocked_by_dependents(object);
        let is_in_use = self.is_storage_in_use(object);
        self.drop_items(object, "finalizers", |finalizer| match finalizer.text() {
            ORPHAN => is_alone,
            FOREGROUND => is_unblocked,
            CLEANUP => is_empty,
            ATTRIBUTES_PROTECTION | CLAIM_PROTECTION | VOLUME_PROTECTION => !is_in_use,
            _ => false,
        });
    }
}
