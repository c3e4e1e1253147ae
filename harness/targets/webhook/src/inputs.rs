//! A webhook's cases, as guidance varies them.

use crate::cases::{other_request, request_like};
use crate::manifests::{Manifests, Sample};
use crate::step::{Admission, Conversion, Step};
use crate::strategy::WebhookStrategy;
use crashloop_apiserver::review::Operation;
use crashloop_core::{Attempt, Choices};
use crashloop_guidance::{Document, Inputs};
use crashloop_manifest::{Mutant, Path};
use serde_json::Value;

impl Inputs for WebhookStrategy<'_> {
    type Step = Step;

    fn samples(&self) -> Vec<Vec<Step>> {
        let plainest = |sample: &Sample| {
            let create = sample.forms.iter().find(|form| **form == (Operation::Create, ""));
            let form = *create.or(sample.forms.first())?;
            let unchanged = Mutant::unchanged(sample.mutator().sample().clone());
            Some(vec![Step::Admit(Admission::new(form, unchanged))])
        };
        let Some(plan) = &self.plan else { return Vec::new() };
        let mut samples: Vec<_> = self.manifests.samples.iter().filter_map(plainest).collect();
        if samples.is_empty() {
            samples.extend(plan.plain().iter().map(|step| vec![step.clone()]));
        }
        samples
    }

    fn document(&self, step: &Step) -> Option<Document> {
        let mutant = match step {
            Step::Upstream(fault) => return fault.mutant().map(Document::json),
            Step::Admit(admission) => &admission.object.mutant,
            Step::Convert(Conversion { objects, .. }) if objects.len() == 1 => &objects[0].mutant,
            _ => return None,
        };
        let sample = sample_of(self.manifests, mutant)?;
        Some(Document { mutant: mutant.clone(), mutator: sample.mutator().clone() })
    }

    fn with_document(&self, step: &Step, mutant: Mutant, arrived: &Value) -> Option<Step> {
        match step {
            Step::Upstream(fault) => Some(Step::Upstream(fault.with_body(mutant))),
            Step::Admit(admission) => {
                let sample = sample_of(self.manifests, &mutant)?;
                request_like(admission, sample, mutant, arrived).map(Step::Admit)
            }
            // A converter keeps what the other version lacks in annotations of its own. Were we to
            // write those, it would seem to lose them.
            Step::Convert(_) if has_new_annotation(&mutant) => None,
            Step::Convert(conversion) => Some(Step::Convert(Conversion {
                objects: vec![mutant.into()],
                ..conversion.clone()
            })),
            Step::Start | Step::AtOnce | Step::Wait | Step::Sigterm | Step::Rotate => None,
        }
    }

    fn disturbed(&self, input: &[Step], choices: &mut Choices) -> Option<Vec<Step>> {
        let faults = self.plan.as_ref()?.mock_faults();
        let mut steps = input.to_vec();
        if !faults.is_empty() && choices.one_in(2) {
            steps.retain(|step| !matches!(step, Step::Upstream(_)));
            steps.insert(0, Step::Upstream(choices.pick(faults)?.clone()));
        } else if let Step::Admit(admission) = steps.last_mut()? {
            let mutant = admission.object.mutant.clone();
            let sample = sample_of(self.manifests, &mutant)?;
            *admission = other_request(self.manifests, sample, &mutant, choices)?;
        }
        Some(steps)
    }

    fn is_current(&self, step: &Step) -> bool {
        let sample = |mutant| sample_of(self.manifests, mutant);
        match step {
            Step::Upstream(fault) => {
                let faults = self.plan.as_ref().map_or(&[][..], |plan| plan.mock_faults());
                faults.iter().any(|it| it.has_route_of(fault))
            }
            Step::Admit(admission) => sample(&admission.object.mutant).is_some(),
            Step::Convert(Conversion { objects, to, .. }) => objects.iter().all(|object| {
                let converter =
                    sample(&object.mutant).and_then(|it| self.manifests.converter_of(&it.kind));
                converter.is_some_and(|it| it.versions.iter().any(|it| it.api_version() == *to))
            }),
            Step::Start | Step::AtOnce | Step::Wait | Step::Sigterm | Step::Rotate => true,
        }
    }

    /// Only a mutating webhook gets an invalid object, and the lists have those already.
    fn can_vary(&self, input: &[Step]) -> bool {
        let mut documents = input.iter().filter_map(|step| self.document(step));
        documents.all(|it| it.mutator.rebased(&it.mutant).is_some())
    }

    fn operation(&self, step: &Step) -> String {
        match step {
            Step::Admit(it) => format!("{} {} {:?}", it.operation, it.subresource, it.side),
            _ => String::new(),
        }
    }

    fn learn_from_other(&mut self, attempt: &Attempt) {
        self.count_hang(attempt);
    }

    fn domains(&self) -> Vec<String> {
        self.manifests.hooks.iter().map(|hook| hook.name.clone()).collect()
    }
}

/// The sample that `mutant` was made of, or else today's of its kind and name.
fn sample_of<'a>(manifests: &'a Manifests, mutant: &Mutant) -> Option<&'a Sample> {
    let identity = |object: &Value| {
        ["/apiVersion", "/kind", "/metadata/name"].map(|field| object.pointer(field).cloned())
    };
    let wanted = identity(&mutant.sample);
    let mut named = manifests.samples.iter().filter(|it| identity(it.mutator().sample()) == wanted);
    let first = named.next()?;
    // Only copies that were relabelled for other webhooks share a name.
    Some(named.find(|it| *it.mutator().sample() == *mutant.sample).unwrap_or(first))
}

fn has_new_annotation(mutant: &Mutant) -> bool {
    let annotations = Path::from("metadata.annotations");
    annotations.get(&mutant.value()) != annotations.get(&mutant.sample)
}
