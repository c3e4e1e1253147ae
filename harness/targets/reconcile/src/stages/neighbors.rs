//! Objects that stand side by side, and deletions in an awkward order.

use std::sync::Arc;

use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Mutant};

use super::clean::CleanRun;
use crate::name::{SECOND_NAMESPACE, refers_to};
use crate::step::Intent;
use crate::{ObjectName, Plan, Step};

fn name_of(mutant: &Mutant) -> ObjectName {
    ObjectName::of(&mutant.sample)
}

fn neighbor(mutant: Mutant) -> Step {
    Step::apply(mutant).with_intent(Intent::Neighbor)
}

impl Plan {
    pub(super) fn neighbors(&self, clean: &CleanRun) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
        let (mut first_round, mut rest) = (Vec::new(), Vec::new());
        let edits = self.ranked_edits(clean);
        // A neighbor that differs shows whose values a child has.
        let differing = |sample: &Mutant| {
            let is_harmless = |it: &&Mutant| {
                it.sample == sample.sample
                    && it.edits.iter().all(|it| matches!(it, Edit::Set { .. }))
            };
            let mut reaching = edits.iter().filter(|it| !it.reach.is_empty()).map(|it| &it.mutant);
            reaching.find(is_harmless).unwrap_or(sample).clone()
        };
        let handled = Vec::from_iter(self.plain_samples().filter(|it| clean.handles(&name_of(it))));
        let moved = |pick: &dyn Fn(&Mutant) -> Mutant| {
            let copies = self.plain_samples().filter_map(|it| in_second_namespace(&pick(it)));
            Vec::from_iter(copies.map(neighbor))
        };
        let copies = moved(&Mutant::clone);
        if !copies.is_empty() && self.watches_all_namespaces(clean) {
            let deletions = copies.iter().rev().filter_map(Step::target).map(Step::delete);
            first_round.push(self.clean_and(copies.clone()));
            rest.push(self.clean_and(copies.iter().cloned().chain(deletions)));
            rest.push(self.clean_and(moved(&|it| {
                if handled.contains(&it) { differing(it) } else { it.clone() }
            })));
        }
        for (at, sample) in handled.iter().enumerate() {
            let copy = Self::renamed(&differing(sample), 2);
            let beside = self.clean_and([neighbor(copy.clone())]);
            for deleted in [name_of(&copy), name_of(sample)] {
                rest.push([&beside[..], &[Step::delete(deleted)]].concat());
            }
            if at == 0 { &mut first_round } else { &mut rest }.push(beside);
        }
        (first_round, rest)
    }

    /// What an object refers to is deleted before it, or its whole namespace is.
    pub(super) fn teardowns(&self, clean: &CleanRun) -> Vec<Vec<Step>> {
        let mut cases = Vec::new();
        let copies = Vec::from_iter(self.plain_samples().filter_map(in_second_namespace));
        if !copies.is_empty() && self.watches_all_namespaces(clean) {
            let [api_version, kind, namespace, name] =
                ["v1", "Namespace", "", SECOND_NAMESPACE].map(String::from);
            let cluster_scoped = self.plain_samples().filter(|it| name_of(it).namespace.is_empty());
            let mut steps = Vec::from_iter(cluster_scoped.cloned().chain(copies).map(Step::apply));
            steps.push(Step::delete(ObjectName { api_version, kind, namespace, name }));
            cases.push(steps);
        }
        for referrer in self.plain_samples() {
            let others = self.plain_samples().map(name_of).filter(|it| *it != name_of(referrer));
            for referred in others.filter(|it| refers_to(&referrer.sample, &it.name)) {
                cases.push(self.clean_and([referred, name_of(referrer)].map(Step::delete)));
            }
        }
        cases
    }

    /// Whether it does so for any kind of the samples.
    fn watches_all_namespaces(&self, clean: &CleanRun) -> bool {
        let mut namespaced =
            self.samples.iter().filter(|it| !name_of(&it.plain).namespace.is_empty());
        namespaced.any(|sample| clean.read_everywhere.contains(sample.plural.as_str()))
    }

    fn plain_samples(&self) -> impl Iterator<Item = &Mutant> {
        self.samples.iter().map(|sample| &sample.plain)
    }
}

/// `None` for a cluster-scoped object.
fn in_second_namespace(mutant: &Mutant) -> Option<Mutant> {
    if name_of(mutant).namespace.is_empty() {
        return None;
    }
    let mut moved = mutant.clone();
    Arc::make_mut(&mut moved.sample).slot("metadata").set("namespace", SECOND_NAMESPACE);
    Some(moved)
}
