//! The workloads of a cluster in which they run: their pace, and their faults.
//!
//! They move only when the hook has gone quiet, so that it sees each state in between.

use super::cluster::{Cluster, is_owned_by};
use crate::object::title_of;
use crashloop_apiserver::{Change, EventKind, Key, Object, Reach, WorkloadFault};
use crashloop_apiserver::{advance_workloads, has_fault_struck, heal_fault, inject_fault};
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use std::collections::{BTreeMap, BTreeSet};

/// What the cluster did between two syncs.
#[derive(Default)]
pub(super) struct Progress {
    pub news: Vec<String>,
    /// Whether a Pod has reached its next stage. That cannot go on for ever by itself.
    pub has_new_stage: bool,
}

impl Cluster<'_> {
    /// Lets the cluster move until something changes that the hook would hear of. `related` are
    /// the kinds that its customize hook selects from.
    pub fn advance_until_seen(&mut self, related: &[&Kind]) -> Progress {
        if !self.manifests.has_workloads {
            return Progress { news: self.advance(), has_new_stage: false };
        }
        let mut progress = Progress::default();
        let Some((_, parent)) = self.parent() else { return progress };
        let is_seen = |object: &Object| {
            object.key() == parent.key()
                || is_owned_by(object, parent.uid())
                || related
                    .iter()
                    .any(|it| it.is(object["apiVersion"].text(), object["kind"].text()))
        };
        let mut has_moved = true;
        while has_moved && progress.news.is_empty() {
            let revision = self.api.server.revision();
            self.release_children();
            // A finalize hook gets to see its children terminate, so the collector goes step by step.
            while self.run_controllers() && !self.has_deleted_since(revision, is_seen) {}
            if self.api.server.revision() == revision {
                self.advance_custom_children();
                if advance_workloads(&mut self.api.server) {
                    let is_of_pod = |change: &Change| change.object["kind"] == "Pod";
                    progress.has_new_stage |=
                        self.api.server.changes_since(revision).any(is_of_pod);
                    while self.run_controllers() && !self.has_deleted_since(revision, is_seen) {}
                }
            }
            has_moved = self.api.server.revision() != revision;
            let changes = self.api.server.changes_since(revision).filter(|it| is_seen(&it.object));
            let latest = BTreeMap::from_iter(changes.map(|it| (it.object.key(), it)));
            progress.news = latest.into_values().map(in_words).collect();
        }
        progress
    }

    fn has_deleted_since(&self, revision: u64, is_seen: impl Fn(&Object) -> bool) -> bool {
        let mut changes = self.api.server.changes_since(revision);
        changes.any(|it| {
            (it.kind == EventKind::Deleted || it.object.is_terminating()) && is_seen(&it.object)
        })
    }

    /// Lets the cluster come to rest with no hook to ask.
    pub fn run_out(&mut self) {
        self.release_children();
        while self.run_controllers() || advance_workloads(&mut self.api.server) {}
    }

    pub fn strike(&mut self, fault: WorkloadFault, reach: Reach) {
        inject_fault(&mut self.api.server, fault, reach);
        self.faults.insert(fault);
    }

    /// False if there was no fault.
    pub fn heal_faults(&mut self) -> bool {
        let faults = std::mem::take(&mut self.faults);
        faults.iter().for_each(|fault| heal_fault(&mut self.api.server, *fault));
        !faults.is_empty()
    }

    /// Whether a fault that has not been healed has affected anything.
    pub fn is_struck(&self) -> bool {
        self.faults.iter().any(|fault| has_fault_struck(&self.api.server, *fault))
    }

    /// Deletes one Pod of a workload, as an eviction does, and says which.
    pub fn evict_pod(&mut self) -> Option<String> {
        let kind = Kind::builtin("v1", "Pod")?;
        let pod = self.made_since_start("pods").into_iter().find(|it| {
            it["status"]["phase"] == "Running" && !it.is_terminating() && self.is_other(it)
        })?;
        self.api.delete(&kind, pod.key(), false).then(|| format!("{} is evicted", title_of(&pod)))
    }

    /// The faults that would find something to strike in a case like this one.
    pub fn possible_faults(&self) -> BTreeSet<WorkloadFault> {
        use WorkloadFault::{ClaimPending, CrashLoop, JobFails, JobHangs, Unready, Unschedulable};
        let mut faults = BTreeSet::new();
        for pod in self.made_since_start("pods") {
            if pod["metadata"]["ownerReferences"][0]["kind"] == "Job" {
                faults.extend([JobFails, JobHangs, Unschedulable]);
            } else {
                faults.extend([Unready, CrashLoop, Unschedulable]);
            }
        }
        faults
            .extend(self.made_since_start("persistentvolumeclaims").first().map(|_| ClaimPending));
        faults
    }

    /// The last state of each object of `resource` that was created in this case.
    fn made_since_start(&self, resource: &str) -> Vec<Object> {
        let server = &self.api.server;
        let added =
            server.changes_since(self.first_revision).filter(|it| it.kind == EventKind::Added);
        let added = added.map(|it| &it.object).filter(|it| it.key().resource == resource);
        added.map(|it| server.get(it.key()).unwrap_or(it).clone()).collect()
    }

    /// Deletes the parent's namespace. The API server protects `default`, so there this stands for
    /// a namespace of the user's own.
    pub fn delete_namespace(&mut self) -> bool {
        let Some((_, parent)) = self.parent() else { return false };
        let key = Key::new("namespaces", "", &parent.key().namespace);
        let revision = self.api.server.revision();
        self.api.edit_directly(&key, |namespace| {
            let now = parent["metadata"]["creationTimestamp"].clone();
            namespace.slot("metadata").default_to("deletionTimestamp", now);
            namespace.slot("spec").set("finalizers", ["kubernetes"]);
            namespace.slot("status").set("phase", "Terminating");
        });
        self.api.server.revision() != revision
    }
}

fn in_words(change: &Change) -> String {
    let (object, status) = (&change.object, &change.object["status"]);
    let count = |field: &str| status[field].as_i64().unwrap_or(0);
    let what = match object["kind"].text() {
        _ if change.kind == EventKind::Deleted => "is gone".to_owned(),
        _ if object.is_terminating() => "is terminating".to_owned(),
        _ if change.kind == EventKind::Added => "is created".to_owned(),
        "Deployment" | "StatefulSet" | "ReplicaSet" => {
            format!("has {} of {} Pods ready", count("readyReplicas"), count("replicas"))
        }
        "Job" => {
            let [active, succeeded, failed] = ["active", "succeeded", "failed"].map(count);
            format!("has {active} active, {succeeded} succeeded and {failed} failed Pods")
        }
        _ if status["phase"].is_string() => format!("is {}", status["phase"].text()),
        _ => "has a new status".to_owned(),
    };
    format!("{} {what}", title_of(object))
}
