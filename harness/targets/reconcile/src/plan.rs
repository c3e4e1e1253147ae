//! Making cases from samples: the workloads.

use std::sync::Arc;

use crashloop_core::{Case, in_turn};
use crashloop_manifest::{
    Kind, Mutant, Mutator, Refusal, Stage, excusing_errors_of, sweep_in_rounds,
};
use serde_json::Value;

use crate::user::known_kind;
use crate::{Called, ObjectName, Step, together};
use crashloop_manifest::json::Json;

/// A finalizer or an owner that the user made up would be blamed on the controller.
const NEVER_MUTATED: [&str; 3] = ["metadata.finalizers", "metadata.ownerReferences", "status"];
/// How far into a sample's sweep to look for an ordinary edit.
const EDIT_SEARCH_MAX: usize = 300;

/// Gives the kind by whose rules a sample and its mutations are validated.
type Rules = fn(Kind, &Value) -> Kind;

/// The cases for one set of samples.
pub struct Plan {
    pub(super) samples: Vec<Sample>,
    /// The lifecycle's requests: first those at startup, then those after each step.
    pub(super) calls: Vec<Vec<Called>>,
    /// Whether the controller can be sent SIGTERM.
    pub takes_signals: bool,
    /// Whether its clean run made workloads whose Pods run.
    pub(super) has_pods: bool,
}

pub(super) struct Sample {
    pub plain: Mutant,
    /// With one value changed, as a user might.
    pub edited: Mutant,
    pub mutator: Mutator,
    pub plural: String,
}

/// Why a sample cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum SampleError {
    #[error("a sample is not a Kubernetes object: it has no `apiVersion` or no `kind`")]
    NotAnObject,
    #[error("the kind of the sample {0} is neither built in nor in a given CRD")]
    UnknownKind(Box<ObjectName>),
    #[error("the API server would refuse the sample {0}: {1}")]
    Refused(Box<ObjectName>, Refusal),
}

impl Plan {
    /// `kinds` are those of the CRDs. A namespaced sample with no namespace goes into `default`.
    pub fn new(kinds: &[Kind], samples: Vec<Value>) -> Result<Self, SampleError> {
        Self::with(kinds, samples, |kind, _| kind)
    }

    /// As [`new`](Self::new), but whether a sample is valid is left to the server and its webhooks.
    pub fn unvalidated(kinds: &[Kind], samples: Vec<Value>) -> Result<Self, SampleError> {
        Self::with(kinds, samples, |kind, sample| excusing_errors_of(&kind, sample))
    }

    fn with(kinds: &[Kind], samples: Vec<Value>, rules: Rules) -> Result<Self, SampleError> {
        let samples = samples.into_iter().map(|sample| Sample::new(kinds, sample, rules));
        Ok(Self {
            samples: samples.collect::<Result<_, _>>()?,
            calls: Vec::new(),
            takes_signals: false,
            has_pods: false,
        })
    }

    /// Applies each sample as it is.
    pub fn clean(&self) -> Case<Step> {
        Case::new(self.samples.iter().map(|sample| Step::apply(sample.plain.clone())).collect())
    }

    /// The steps of the clean case, and then these.
    pub(super) fn clean_and(&self, steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
        self.clean().steps.into_iter().chain(steps).collect()
    }

    /// The clean case; then each sample in turn is edited, deleted, and created again as it was.
    pub fn lifecycle(&self) -> Case<Step> {
        let mut case = self.clean();
        for Sample { plain, edited, .. } in &self.samples {
            let delete = Step::delete(ObjectName::of(&plain.sample));
            case.steps.extend([Step::apply(edited.clone()), delete, Step::apply(plain.clone())]);
        }
        case
    }

    /// The clean case; then each sample is deleted for good, the last one first.
    pub fn deletion(&self) -> Case<Step> {
        let mut case = self.clean();
        let names = self.samples.iter().rev().map(|sample| ObjectName::of(&sample.plain.sample));
        case.steps.extend(names.map(Step::delete));
        case
    }

    /// One for each sample.
    pub fn mutators(&self) -> impl Iterator<Item = &Mutator> {
        self.samples.iter().map(|sample| &sample.mutator)
    }

    /// Each single mutation of each sample, the samples taking turns. The first part has one of
    /// each kind for each sample.
    pub fn mutants(&self) -> (Vec<Mutant>, impl Iterator<Item = Mutant> + use<>) {
        let sweeps = self.samples.iter().map(|sample| sweep_in_rounds(&sample.mutator));
        let (first_rounds, rests): (Vec<_>, Vec<_>) = sweeps.unzip();
        (in_turn(first_rounds).collect(), in_turn(rests))
    }

    /// Three cases for `mutant`. In the first, it exists from the start. The second goes on with a
    /// restart and a healthy copy, and so cannot judge refused writes, which need a run with no
    /// fault. In the third, a live object is edited to match it and then deleted.
    pub fn mutated(&self, mutant: Mutant) -> [Vec<Step>; 3] {
        let name = ObjectName::of(&mutant.sample);
        let twin = Self::renamed(&Mutant::unchanged(mutant.sample.as_ref().clone()), 2);
        let mut created = vec![Step::apply(mutant.clone())];
        let others = self.clean().steps.into_iter();
        created.extend(others.filter(|step| step.target().as_ref() != Some(&name)));
        let restarted = [&created[..], &[Step::restart(), Step::apply(twin)]].concat();
        let mut edited = self.clean().steps;
        let delete = Step::delete(ObjectName::of(&mutant.value()));
        edited.extend([Step::apply(mutant), delete]);
        [created, restarted, edited]
    }

    /// `copies` of each sample, all at once.
    pub fn burst(&self, copies: usize) -> Vec<Step> {
        let all = (1..=copies).flat_map(|copy| {
            self.samples.iter().map(move |sample| Step::apply(Self::renamed(&sample.plain, copy)))
        });
        together(all)
    }

    /// The same object under another name, unless `copy` is 1.
    pub fn renamed(mutant: &Mutant, copy: usize) -> Mutant {
        let mut mutant = mutant.clone();
        if copy != 1 {
            let metadata = Arc::make_mut(&mut mutant.sample).slot("metadata");
            metadata.set("name", format!("{}-{copy}", metadata["name"].text()));
        }
        mutant
    }
}

impl Sample {
    fn new(kinds: &[Kind], mut sample: Value, rules: Rules) -> Result<Self, SampleError> {
        let name = Box::new(ObjectName::of(&sample));
        if name.api_version.is_empty() || name.kind.is_empty() {
            return Err(SampleError::NotAnObject);
        }
        let Some(kind) = known_kind(kinds, &name) else {
            return Err(SampleError::UnknownKind(name));
        };
        let metadata = sample.slot("metadata");
        if kind.namespaced {
            metadata.default_to("namespace", "default");
        } else {
            metadata.remove("namespace");
        }
        // Later steps need a name to refer to it by.
        if let Some(prefix) = metadata.remove("generateName") {
            metadata.default_to("name", format!("{}sample", prefix.text()));
        }
        let plural = kind.plural.to_string();
        let mutator = Mutator::new(&rules(kind, &sample), sample, Stage::Created)
            .map_err(|refusal| SampleError::Refused(name, refusal))?;
        let mutator = NEVER_MUTATED.into_iter().fold(mutator, Mutator::keeping);
        let plain = Mutant::unchanged(mutator.sample().clone());
        let edited = ordinary_edit(&mutator).unwrap_or_else(|| plain.clone());
        Ok(Self { plain, edited, mutator, plural })
    }
}

/// The mutation that a controller is likeliest to act on: a small number, a flag or a word changes.
fn ordinary_edit(mutator: &Mutator) -> Option<Mutant> {
    let ranked = mutator.sweep().take(EDIT_SEARCH_MAX).filter_map(|(mutant, value)| {
        let path = mutant.edits.first()?.path();
        let rank = match path.get(&value) {
            _ if value["metadata"] != mutator.sample()["metadata"] => return None,
            Some(Value::Number(number)) if matches!(number.as_u64(), Some(1..=9)) => 0,
            Some(Value::Bool(_)) => 1,
            Some(Value::String(word)) if (1..30).contains(&word.len()) => 2,
            _ => 3,
        };
        Some((rank, mutant))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, mutant)| mutant)
}
