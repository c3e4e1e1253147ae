//! What guidance needs to know of a target's cases.

use crate::reached::hash_of;
use crashloop_core::{Attempt, Choices, Step};
use crashloop_manifest::{Mutant, Mutator};
use serde_json::Value;

/// The part of a step that can be mutated: an object, a payload, or the response of a mock.
#[derive(Clone, Debug)]
pub struct Document {
    /// As the step has it.
    pub mutant: Mutant,
    /// Makes variations of its sample, as the manifests have that today.
    pub mutator: Mutator,
}

impl Document {
    /// Any JSON, under no rules.
    pub fn json(mutant: &Mutant) -> Self {
        Self { mutator: Mutator::json(Value::clone(&mutant.sample)), mutant: mutant.clone() }
    }
}

/// An input is a list of steps. For most targets it is a whole case.
pub trait Inputs {
    /// What they are made of.
    type Step: Step;

    /// The plainest input for each sample.
    fn samples(&self) -> Vec<Vec<Self::Step>>;

    /// What can be mutated in `step`, if anything.
    fn document(&self, step: &Self::Step) -> Option<Document>;

    /// `step` with another document, which arrives as `arrived`. `None` if that cannot be sent.
    fn with_document(
        &self,
        step: &Self::Step,
        mutant: Mutant,
        arrived: &Value,
    ) -> Option<Self::Step>;

    /// `input` with one more fault, or sent in another way.
    fn disturbed(&self, input: &[Self::Step], choices: &mut Choices) -> Option<Vec<Self::Step>>;

    /// If `input` creates an object with edits, a case that makes those edits to a live one.
    fn as_update(&self, _input: &[Self::Step]) -> Option<Vec<Self::Step>> {
        None
    }

    /// Whether today's manifests and mocks still have what a stored step acts on.
    fn is_current(&self, step: &Self::Step) -> bool;

    /// Whether `input` can still be judged once it has other edits or faults. If not, it joins no corpus.
    fn can_vary(&self, _input: &[Self::Step]) -> bool {
        true
    }

    /// How `step` sends its document, where that decides whether it is refused: "UPDATE".
    fn operation(&self, _step: &Self::Step) -> String {
        String::new()
    }

    /// The program's own domains, beyond those of its samples.
    fn domains(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether cases are so slow that inputs should share one where they can.
    fn shares_cases(&self) -> bool {
        false
    }

    /// Whether an input of just this step can share a case with others.
    fn can_share(&self, _step: &Self::Step) -> bool {
        false
    }

    /// A case that ends with one step for each of these. The program is at rest before each group.
    fn shared_case(&self, groups: &[Vec<&Self::Step>]) -> Vec<Self::Step> {
        groups.iter().flatten().map(|&step| step.clone()).collect()
    }

    /// Takes in the result of a case that the target's own strategy has not just chosen.
    fn learn_from_other(&mut self, _attempt: &Attempt) {}

    /// If the target's last case was a batch, the inputs that it tried at once.
    fn last_batch(&self) -> Option<Vec<Self::Step>> {
        None
    }
}

pub(crate) fn hash_of_input<S: Step>(input: &[S]) -> u64 {
    hash_of(serde_json::to_vec(input).unwrap_or_default())
}
