//! A controller's cases, as guidance varies them. Inputs that are one object each share a process.

use std::sync::Arc;

use crashloop_core::Choices;
use crashloop_guidance::{Document, Inputs};
use crashloop_manifest::{Mutant, Mutator};
use crashloop_reconcile::{self as reconcile, Intent, ObjectName, Plan};
use serde_json::Value;

use super::batch;
use super::strategy::Cases;
use crate::manifests::redirects;
use crate::step::Step;

impl Inputs for Cases<'_> {
    type Step = Step;

    fn samples(&self) -> Vec<Vec<Step>> {
        self.plan.clean().steps.into_iter().map(|step| vec![Step::Cluster(step)]).collect()
    }

    fn document(&self, step: &Step) -> Option<Document> {
        if let Step::Upstream(fault) = step {
            return fault.mutant().map(Document::json);
        }
        let object = applied(step)?;
        let mutator = mutator_of(self.plan, object)?.clone();
        let sample = Arc::new(mutator.sample().clone());
        Some(Document { mutant: Mutant { sample, edits: object.edits.clone() }, mutator })
    }

    fn with_document(&self, step: &Step, mut mutant: Mutant, _: &Value) -> Option<Step> {
        if redirects(&mutant) {
            return None;
        }
        match step {
            Step::Upstream(fault) => Some(Step::Upstream(fault.with_body(mutant).into())),
            Step::Cluster(reconcile::Step::Apply { object, when, intent }) => {
                // Other steps may know it by the name of a copy.
                let name = &object.sample["metadata"]["name"];
                if mutant.sample["metadata"]["name"] != *name {
                    Arc::make_mut(&mut mutant.sample)["metadata"]["name"] = name.clone();
                }
                let (when, intent) = (when.clone(), *intent);
                Some(Step::Cluster(reconcile::Step::Apply { object: mutant, when, intent }))
            }
            _ => None,
        }
    }

    fn disturbed(&self, input: &[Step], choices: &mut Choices) -> Option<Vec<Step>> {
        let mut steps = input.to_vec();
        if let [step] = input
            && let Some(object) = applied(step)
        {
            let [created, restarted, edited] = self.plan.mutated(object.clone());
            match choices.below(4) {
                0 => return Some(Step::case(restarted).steps),
                1 => return Some(Step::case(edited).steps),
                _ => steps = Step::case(created).steps,
            }
        }
        if !self.mock_faults.is_empty() && choices.one_in(3) {
            steps.retain(|step| !matches!(step, Step::Upstream(_)));
            steps.insert(0, Step::Upstream(choices.pick(self.mock_faults)?.0.clone().into()));
        } else {
            let fault = Step::Cluster(self.plan.random_fault(choices)?);
            steps.insert(choices.below(steps.len() + 1), fault);
        }
        Some(steps)
    }

    fn as_update(&self, input: &[Step]) -> Option<Vec<Step>> {
        let [step] = input else { return None };
        let object = applied(step).filter(|it| !it.edits.is_empty())?;
        let [_, _, edited] = self.plan.mutated(object.clone());
        Some(Step::case(edited).steps)
    }

    fn is_current(&self, step: &Step) -> bool {
        match step {
            Step::Upstream(fault) => self.mock_faults.iter().any(|(it, _)| it.has_route_of(fault)),
            Step::Cluster(reconcile::Step::Apply { .. }) => self.document(step).is_some(),
            _ => true,
        }
    }

    /// The checks of drift, edits, neighbors and health hold for ordinary objects only.
    fn can_vary(&self, input: &[Step]) -> bool {
        input.iter().all(|step| match step {
            Step::Cluster(reconcile::Step::Disturb { .. }) | Step::Age(_) | Step::LongJobs => false,
            Step::Cluster(step) => step.intent() == Intent::Apply,
            Step::Upstream(_) => true,
        })
    }

    fn shares_cases(&self) -> bool {
        true
    }

    fn can_share(&self, step: &Step) -> bool {
        applied(step).is_some()
    }

    fn shared_case(&self, groups: &[Vec<&Step>]) -> Vec<Step> {
        let objects =
            |group: &Vec<&Step>| group.iter().filter_map(|it| applied(it)).cloned().collect();
        let groups: Vec<Vec<Mutant>> = groups.iter().map(objects).collect();
        Step::case(batch::in_groups(self.plan, &groups)).steps
    }

    fn last_batch(&self) -> Option<Vec<Step>> {
        let apply = |object: &Mutant| Step::Cluster(reconcile::Step::apply(object.clone()));
        Some(self.last_batch.as_ref()?.mutants.iter().map(apply).collect())
    }
}

fn applied(step: &Step) -> Option<&Mutant> {
    match step {
        Step::Cluster(reconcile::Step::Apply { object, intent: Intent::Apply, .. }) => Some(object),
        _ => None,
    }
}

/// That of the sample which `object` is made of, or is a copy of.
fn mutator_of<'a>(plan: &'a Plan, object: &Mutant) -> Option<&'a Mutator> {
    let wanted = ObjectName::of(&object.sample);
    let named = |name: &str| {
        let wanted = ObjectName { name: name.to_owned(), ..wanted.clone() };
        plan.mutators().find(|it| ObjectName::of(it.sample()) == wanted)
    };
    let original = || {
        let (name, copy) = wanted.name.rsplit_once('-')?;
        copy.parse::<usize>().ok().and_then(|_| named(name))
    };
    named(&wanted.name).or_else(original)
}
