//! Generates documents near a sample: first each single change, then random combinations.

mod base;
mod dictionary;
mod diff;
mod edit;
mod example;
mod lanes;
mod malformed;
mod mutant;
mod near;
mod new_fields;
mod ordinary;
mod program_key;
mod put;
mod random;
mod reduce;
mod repair;
mod siblings;
mod site;
mod sites;
mod splice;
#[cfg(feature = "proptest")]
mod strategy;
mod sweep;
mod tidy;
mod variants;
mod words;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::field_error::{Cause, Errors, FieldError};
use crate::kind::{Kind, Refusal, Stage};
use crate::path::Path;
use crate::schema::{OPEN, Schema};
use site::Sites;

pub use dictionary::{Dictionary, Term};
pub use edit::Edit;
pub use malformed::{Malformed, malformed};
pub use mutant::Mutant;
pub use ordinary::{nearby_values, ordinary_additions, ordinary_edits};
pub use program_key::{adds_program_key, asks_to_keep};
pub use sweep::sweep_in_rounds;

/// What identifies an object, and what only the server writes.
const ALWAYS_KEPT: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata.namespace",
    "metadata.generateName",
    "metadata.uid",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.deletionGracePeriodSeconds",
];

/// Makes variations of one sample that could really arrive. Clones are cheap.
#[derive(Clone)]
pub struct Mutator {
    sample: Arc<Value>,
    /// The sample with all that the server adds to it.
    arrived: Arc<Value>,
    server: Option<(Kind, Stage)>,
    kept: Vec<Path>,
    /// The sample's own values that we cannot judge. The user vouches for those, and no others.
    vouched: Arc<[(Path, Value)]>,
    sites: Arc<OnceLock<Sites>>,
}

impl Mutator {
    /// Variations of `sample` that an API server would let through to `stage`.
    pub fn new(kind: &Kind, sample: Value, stage: Stage) -> Result<Self, Refusal> {
        let mut errors = Errors { doubts: Some(Vec::new()), ..Errors::default() };
        let sample = kind.advance_without_account(sample, stage, &mut errors);
        if !errors.found.is_empty() {
            return Err(Refusal(errors.found));
        }
        Ok(Self {
            arrived: kind.advance(sample.clone(), stage, &mut Errors::default()).into(),
            server: Some((kind.clone(), stage)),
            kept: ALWAYS_KEPT.map(Path::from).into(),
            vouched: errors.doubts.unwrap_or_default().into(),
            ..Self::json(sample)
        })
    }

    /// Variations of any JSON, under no rules.
    pub fn json(sample: Value) -> Self {
        let sample = Arc::new(sample);
        Self {
            arrived: Arc::clone(&sample),
            sample,
            server: None,
            kept: Vec::new(),
            vouched: Arc::default(),
            sites: Arc::default(),
        }
    }

    /// Leaves `path` as it is in the sample, whether present or absent.
    pub fn keeping(mut self, path: impl Into<Path>) -> Self {
        self.kept.push(path.into());
        Self { sites: Arc::default(), ..self }
    }

    /// The sample, pruned and defaulted. A Pod gets its ServiceAccount later, once it is edited.
    pub fn sample(&self) -> &Value {
        &self.sample
    }

    fn schema(&self) -> &Schema {
        self.server.as_ref().map_or(&OPEN, |(kind, _)| kind.schema())
    }

    fn is_validated(&self) -> bool {
        self.server.as_ref().is_some_and(|(_, stage)| *stage != Stage::Mutating)
    }

    /// What arrives when `document` is sent, or every reason why we would not send it.
    fn admit(&self, document: Value) -> Result<Value, Vec<FieldError>> {
        let mut errors = Errors { doubts: Some(Vec::new()), ..Errors::default() };
        let object = match &self.server {
            Some((kind, stage)) => kind.advance(document, *stage, &mut errors),
            None => document,
        };
        let doubts = errors.doubts.into_iter().flatten().filter(|it| !self.vouched.contains(it));
        let moved = self.kept.iter().filter(|path| path.get(&object) != path.get(&self.arrived));
        let mut faults = errors.found;
        for path in doubts.map(|(path, _)| path).chain(moved.cloned()) {
            let field = String::new();
            let message = String::new();
            faults.push(FieldError { field, cause: Cause::Forbidden, message, path });
        }
        if faults.is_empty() { Ok(object) } else { Err(faults) }
    }

    fn mutant(&self, document: &Value) -> Mutant {
        Mutant { sample: self.sample.clone(), edits: diff::diff(&self.sample, document) }
    }
}

impl std::fmt::Debug for Mutator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mutator").field("server", &self.server).finish_non_exhaustive()
    }
}
