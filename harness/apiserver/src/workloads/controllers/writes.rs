//! The controllers' writes that need no admission. Each applies to the latest state of its object.

use crashloop_manifest::json::Json;
use serde_json::Value;

use crate::background::CONTROLLER_MANAGER;
use crate::object::timestamp;
use crate::resource::NAMESPACES;
use crate::rest::{DeleteOptions, Propagation};
use crate::workloads::read::{count, is_ready};
use crate::{ApiServer, Key, Object, names};

impl ApiServer {
    pub(super) fn now(&self) -> String {
        timestamp(self.time)
    }

    pub(crate) fn is_namespace_open(&self, name: &str) -> bool {
        self.get(&Key::new(NAMESPACES, "", name)).is_some_and(|it| !it.is_terminating())
    }

    /// Whether the Pod has been ready for as long as its `owner` asks.
    pub(super) fn is_available(&self, pod: &Object, owner: &Value) -> bool {
        let is_old_enough = || self.workloads.memory.available.contains(pod.uid());
        is_ready(pod) && (count(&owner["spec"]["minReadySeconds"]) == 0 || is_old_enough())
    }

    /// Creates an object, unless its name is taken or its namespace is being deleted.
    pub(in crate::workloads) fn make(&mut self, object: Value) -> Option<Object> {
        let namespace = object["metadata"]["namespace"].as_str();
        if namespace.is_some_and(|it| !self.is_namespace_open(it)) {
            return None;
        }
        self.serial += 1;
        self.store_new(CONTROLLER_MANAGER, object, names::uid(self.serial))
    }

    /// Changes anything but the status.
    pub(super) fn edit(&mut self, object: &Object, change: impl FnOnce(&mut Value)) {
        let Some(old) = self.get(object.key()).cloned() else { return };
        let mut new = old.to_value();
        change(&mut new);
        if new == *old {
            return;
        }
        let is_new_generation = ["spec", "endpoints", "ports"].iter().any(|it| new[it] != old[it]);
        if is_new_generation && let Some(generation) = old["metadata"]["generation"].as_i64() {
            new.slot("metadata").set("generation", generation + 1);
        }
        self.write_as(CONTROLLER_MANAGER, "", &old, new);
    }

    pub(in crate::workloads) fn put_status(&mut self, object: &Object, status: Value) {
        let Some(old) = self.get(object.key()).cloned() else { return };
        let status = self.decoded_status(&old, status);
        if status != old["status"] {
            let mut new = old.to_value();
            new.set("status", status);
            self.write_as(CONTROLLER_MANAGER, "status", &old, new);
        }
    }

    /// Deletes an object with its usual grace period, and its dependents in the background.
    pub(super) fn discard(&mut self, object: &Object) {
        if let Some(latest) = self.get(object.key()).filter(|it| !it.is_terminating()).cloned() {
            self.remove(&latest, &DeleteOptions::propagating(Some(Propagation::Background)));
        }
    }
}
