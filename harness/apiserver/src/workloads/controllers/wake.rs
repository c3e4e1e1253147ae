//! Which controllers a write concerns, and which objects it may give a next stage.

use crashloop_manifest::json::Json;

use super::endpoints::SERVICE_NAME;
use super::job::TRACKING;
use crate::bootstrap::objects::NAMESPACE_DEFAULTS;
use crate::workloads::read::{
    claims_of, controller_key, controller_of, has_ended, is_ready, labels, node_of,
};
use crate::workloads::resources::*;
use crate::workloads::stand_in::STAGED;
use crate::{ApiServer, Change, EventKind, Key, Object};

impl ApiServer {
    pub(crate) fn notice_for_workloads(&mut self, change: &Change) {
        let (object, key) = (&change.object, change.object.key());
        let is_gone = change.kind == EventKind::Deleted;
        let is_ours = self.workloads.is_acting;
        match key.resource.as_str() {
            "events" | "leases.coordination.k8s.io" => return,
            PODS => self.notice_pod(change),
            REPLICA_SETS => self.wake_family(change, &[DEPLOYMENTS]),
            JOBS
            | DEPLOYMENTS
            | CRON_JOBS
            | REPLICATION_CONTROLLERS
            | STATEFUL_SETS
            | DAEMON_SETS => self.wake_family(change, &[]),
            REVISIONS => self.wake_family(change, &[STATEFUL_SETS, DAEMON_SETS]),
            SERVICES | BUDGETS => self.workloads.wake(key.clone()),
            ENDPOINTS | SLICES if !is_ours => {
                let service = labels(object)[SERVICE_NAME].as_str().unwrap_or(&key.name);
                let service = Key::new(SERVICES, &key.namespace, service);
                if self.get(&service).is_some() {
                    self.workloads.wake(service);
                }
            }
            CLAIMS => {
                self.wake_all(STATEFUL_SETS, &key.namespace);
                self.unsettle_pods(|pod| node_of(pod).is_empty());
                self.workloads.unsettle(&Key::new(
                    VOLUMES,
                    "",
                    object["spec"]["volumeName"].text(),
                ));
            }
            VOLUMES => {
                for claim in self.store.list(CLAIMS, "") {
                    self.workloads.unsettle(claim.key());
                }
            }
            NODES => {
                self.wake_all(DAEMON_SETS, "");
                self.unsettle_pods(|pod| ["", &key.name].contains(&node_of(pod)));
            }
            resource if is_gone => {
                let path = Some((resource, key.name.as_str()));
                if NAMESPACE_DEFAULTS.iter().any(|it| it.split_once('/') == path)
                    && self.is_namespace_open(&key.namespace)
                {
                    self.workloads.incomplete.insert(key.namespace.clone());
                }
            }
            _ => {}
        }
        if STAGED.contains(&key.resource.as_str()) {
            self.workloads.unsettle(key);
        }
        // A webhook may refuse for any reason at all, so any write by others may have ended it.
        if !is_ours || (key.resource == PODS && is_gone) {
            self.retry_creations();
        }
    }

    fn notice_pod(&mut self, change: &Change) {
        let (pod, key) = (&change.object, change.object.key());
        let is_gone = change.kind == EventKind::Deleted;
        self.wake_family(change, &POD_OWNERS);
        self.wake_all(SERVICES, &key.namespace);
        if is_gone || !is_ready(pod) {
            self.workloads.memory.available.remove(pod.uid());
        }
        let is_relabelled = change.before.as_ref().is_some_and(|it| labels(it) != labels(pod));
        if is_gone || has_ended(pod) || is_relabelled {
            self.unsettle_pods(|pod| node_of(pod).is_empty());
            // A Deployment that recreates its Pods waits for the old ones to go.
            if let Some(owner) = controller_key(pod).and_then(|key| self.get(&key).cloned()) {
                self.wake_controller_of(&owner);
            }
        }
        if is_gone {
            for claim in claims_of(pod) {
                self.release_if_terminating(Some(Key::new(CLAIMS, &key.namespace, claim)));
            }
        }
    }

    /// Wakes the object, its controller, the `adopters` if it has none, and the budgets that may
    /// count it.
    fn wake_family(&mut self, change: &Change, adopters: &[&str]) {
        let (object, key) = (&change.object, change.object.key());
        if key.resource != PODS || object["metadata"]["finalizers"].has_item(TRACKING) {
            self.workloads.wake(key.clone());
        }
        for state in change.before.iter().chain([object]) {
            self.wake_controller_of(state);
        }
        if controller_of(object).is_none() {
            adopters.iter().for_each(|resource| self.wake_all(resource, &key.namespace));
        }
        self.wake_all(BUDGETS, &key.namespace);
        let waits = |it: &Object| it["spec"]["minReadySeconds"].as_i64();
        if change.before.as_ref().is_some_and(|before| waits(before) != waits(object)) {
            self.unsettle_pods(|pod| pod.key().namespace == key.namespace);
        }
    }

    pub(in crate::workloads) fn wake_controller_of(&mut self, object: &Object) {
        if let Some(owner) = controller_key(object) {
            self.workloads.wake(owner);
        }
    }

    fn wake_all(&mut self, resource: &str, namespace: &str) {
        for object in self.store.list(resource, namespace) {
            self.workloads.wake(object.key().clone());
        }
    }

    fn unsettle_pods(&mut self, is_concerned: impl Fn(&Object) -> bool) {
        for pod in self.store.list(PODS, "").filter(|pod| is_concerned(pod)) {
            self.workloads.unsettle(pod.key());
        }
    }
}
