//! A hook's cases, as guidance varies them.

use super::strategy::HookStrategy;
use crate::calibrate::Profile;
use crate::object::{identity_of, title_of};
use crate::step::{Change, Step};
use crashloop_core::Choices;
use crashloop_guidance::{Document, Inputs};
use crashloop_manifest::{Mutant, Mutator};
use crashloop_program::MockFault;
use serde_json::Value;

impl Inputs for HookStrategy<'_> {
    type Step = Step;

    /// Each parent, related object and response of a mock. What is varied is a sample's document
    /// with an edit, or else its last, and the variations start afresh.
    fn samples(&self) -> Vec<Vec<Step>> {
        if !self.is_worth_varying() {
            return Vec::new();
        }
        let lives = self.profiles.iter().map(|profile| profile.lifecycle);
        let mut samples: Vec<_> = lives.map(|life| life.case([life.create()])).collect();
        let mut related: Vec<&Value> = Vec::new();
        for profile in &self.profiles {
            for object in profile.related.iter().map(Mutator::sample) {
                if !related.contains(&object) {
                    related.push(object);
                    let unchanged = Step::Related(Mutant::unchanged(object.clone()));
                    samples.push(vec![profile.lifecycle.create(), unchanged]);
                }
            }
        }
        if let Some(profile) = self.profiles.iter().find(|it| it.has_accepted_response) {
            let mut responses: Vec<&MockFault> = Vec::new();
            for fault in self.faults.iter().filter(|it| it.mutant().is_some()) {
                if !responses.iter().any(|it| it.has_route_of(fault)) {
                    responses.push(fault);
                }
            }
            let steps = responses.into_iter().cloned().map(Step::Upstream);
            samples.extend(steps.map(|step| vec![step, profile.lifecycle.create()]));
        }
        samples
    }

    fn document(&self, step: &Step) -> Option<Document> {
        let (mutant, mutator) = match step {
            Step::Upstream(fault) => return fault.mutant().map(Document::json),
            Step::Apply { parent, .. } => (parent, self.profile_of(step)?.lifecycle.parent),
            Step::Related(object) => {
                let mut related = self.profiles.iter().flat_map(|profile| &profile.related);
                (object, related.find(|it| is_sample_of(it, object))?)
            }
            _ => return None,
        };
        Some(Document { mutant: mutant.clone(), mutator: mutator.clone() })
    }

    fn with_document(&self, step: &Step, mutant: Mutant, _: &Value) -> Option<Step> {
        match step {
            Step::Upstream(fault) => Some(Step::Upstream(fault.with_body(mutant))),
            Step::Apply { controller, .. } => {
                Some(Step::Apply { controller: controller.clone(), parent: mutant })
            }
            Step::Related(_) => Some(Step::Related(mutant)),
            _ => None,
        }
    }

    fn disturbed(&self, input: &[Step], choices: &mut Choices) -> Option<Vec<Step>> {
        let profile = input.iter().find_map(|step| self.profile_of(step))?;
        let mut steps = input.to_vec();
        let deletion = steps.pop_if(|step| matches!(step, Step::Delete { .. }));
        let step = match choices.below(6) {
            // What was a new parent becomes an edit of the sample, or the other way round.
            0 | 1 => profile.lifecycle.create(),
            2 if !profile.related.is_empty() => {
                let object = choices.pick(&profile.related)?;
                if choices.one_in(4) {
                    Step::Unrelate(identity_of(object.sample()))
                } else {
                    Step::Related(object.random(choices).0)
                }
            }
            3 if !self.faults.is_empty() => {
                steps.retain(|step| !matches!(step, Step::Upstream(_)));
                Step::Upstream(choices.pick(&self.faults)?.clone())
            }
            4 if deletion.is_none() => {
                steps.push(Step::Delete { foreground: choices.one_in(4) });
                return Some(steps);
            }
            _ => {
                let changes = profile.child_changes.iter().filter(|it| suits_any_parent(it));
                choices.pick(&Vec::from_iter(changes)).map_or(Step::Hurry, |it| Step::clone(it))
            }
        };
        // There are no children to change before the parent is created.
        let is_first = !matches!(step, Step::Child { .. }) && choices.one_in(2);
        steps.insert(if is_first { 0 } else { steps.len() }, step);
        steps.extend(deletion);
        Some(steps)
    }

    fn is_current(&self, step: &Step) -> bool {
        match step {
            Step::Upstream(fault) => self.faults.iter().any(|it| it.has_route_of(fault)),
            Step::Apply { .. } | Step::Related(_) => self.document(step).is_some(),
            _ => suits_any_parent(step),
        }
    }

    fn can_vary(&self, input: &[Step]) -> bool {
        input.iter().all(suits_any_parent)
    }
}

impl<'a> HookStrategy<'a> {
    /// That of the parent which `step` applies.
    fn profile_of(&self, step: &Step) -> Option<&Profile<'a>> {
        let Step::Apply { controller, parent } = step else { return None };
        self.profiles.iter().find(|Profile { lifecycle, .. }| {
            title_of(&lifecycle.declaration.value) == *controller
                && is_sample_of(lifecycle.parent, parent)
        })
    }
}

fn is_sample_of(mutator: &Mutator, mutant: &Mutant) -> bool {
    identity_of(mutator.sample()) == identity_of(&mutant.sample)
}

/// The checks of edits, neighbours, drift and health hold for ordinary parents only. Among a hook's
/// own strings are those that turn such care off, such as an annotation that pauses it.
fn suits_any_parent(step: &Step) -> bool {
    match step {
        Step::Apply { .. }
        | Step::Delete { .. }
        | Step::Related(_)
        | Step::Unrelate(_)
        | Step::Upstream(_)
        | Step::Hurry
        | Step::Child { change: Change::Enters(_) | Change::GainsTwin, .. } => true,
        Step::Child { change: Change::Edited(edits), .. } => {
            edits.iter().all(|edit| edit.path().starts_with(&"status".into()))
        }
        _ => false,
    }
}
