//! Giving a child the status of a [`Phase`] outright.
//!
//! This is for what no controller of the model moves on: a child of a custom kind, a Pod that ends,
//! and every workload in the cluster of a finding from before workloads ran.

use super::cluster::Cluster;
use crate::object::{editable, title_of};
use crashloop_apiserver::{Object, Phase, enter_phase};
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;

impl Cluster<'_> {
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

    /// Gives each child of a custom kind the status of its example, if it has not had it.
    pub fn advance_custom_children(&mut self) {
        let children = self
            .owned()
            .into_iter()
            .filter(|(kind, it)| !kind.is_builtin() && !it.is_terminating());
        for (kind, child) in Vec::from_iter(children.map(|(kind, it)| (kind, it.clone()))) {
            if !self.enter(kind, &child, Phase::Ready) {
                self.set_phase(&child, Phase::Ready);
            }
        }
    }

    /// Every child that can run to an end does so, and every other becomes ready.
    pub fn heal(&mut self) -> Vec<String> {
        let children: Vec<_> = self.owned().into_iter().map(|(k, it)| (k, it.clone())).collect();
        let mut news = Vec::new();
        for (kind, child) in children {
            let has_completed = child["status"].has("completionTime");
            if self.phase_of(&child) == Phase::Succeeded || has_completed {
                continue;
            }
            // Where workloads run, they have become ready by themselves.
            let phases = [Phase::Succeeded, Phase::Ready];
            let phases =
                &phases[..if self.manifests.has_workloads && kind.is_builtin() { 1 } else { 2 }];
            if let Some(phase) = phases.iter().find(|it| self.enter(kind, &child, **it)) {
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
}

fn generation_of(object: &Value) -> Option<u64> {
    object["metadata"]["generation"].as_u64()
}
