//! Makes a refused document admissible with a few more changes, guided by the errors.
//!
//! Rules in CEL or in Go cannot be solved, so this tries changes at and beside each error.

use serde_json::{Value, json};

use super::put::put;
use super::{Edit, Mutator, example};
use crate::field_error::{Cause, FieldError};
use crate::kind::{Kind, Refusal, Stage};
use crate::path::Path;
use crate::schema::{JsonType, OPEN, Schema};

/// How many errors are worked on, and how many changes are tried for each.
#[derive(Clone, Copy)]
struct Effort {
    rounds: usize,
    tries: usize,
}

const BRIEF: Effort = Effort { rounds: 3, tries: 24 };
const THOROUGH: Effort = Effort { rounds: 32, tries: 256 };

/// The document that was sent, and the object that arrives.
type Admitted = (Value, Value);

/// `goal` is the place whose change is being tried, so no repair may undo it.
fn repair(
    admit: impl Fn(Value) -> Result<Value, Vec<FieldError>>,
    schema: &Schema,
    mut document: Value,
    goal: &Path,
    effort: Effort,
) -> Result<Admitted, Vec<FieldError>> {
    let mut faults = match admit(document.clone()) {
        Ok(object) => return Ok((document, object)),
        Err(faults) => faults,
    };
    let wanted = goal.get(&document).cloned().unwrap_or_default();
    let keeps_goal = |candidate: &Value| {
        let is_filled = wanted.is_object() || wanted.as_array().is_some_and(|it| !it.is_empty());
        goal.get(candidate).is_some_and(|value| is_filled || *value == wanted)
    };
    let mut solved = Vec::new();
    for _ in 0..effort.rounds {
        solved.push(faults[0].clone());
        let mut best: Option<(Value, Vec<FieldError>)> = None;
        let fixes = fixes(schema, &document, &faults[0].path).into_iter();
        let candidates = fixes.map(|fix| fixed(schema, &document, fix)).filter(keeps_goal);
        for candidate in candidates.take(effort.tries) {
            let left = match admit(candidate.clone()) {
                Ok(object) => return Ok((candidate, object)),
                Err(left) => left,
            };
            let is_progress = !left.iter().any(|fault| solved.contains(fault));
            if is_progress && best.as_ref().is_none_or(|(_, best)| left.len() < best.len()) {
                let is_enough = left.len() < faults.len();
                best = Some((candidate, left));
                if is_enough {
                    break;
                }
            }
        }
        let Some(next) = best else { break };
        (document, faults) = next;
    }
    Err(faults)
}

fn fixed(schema: &Schema, document: &Value, fix: Edit) -> Value {
    let Edit::Set { path, value } = fix else { return fix.applied_to(document) };
    let mut document = document.clone();
    put(schema, &mut document, path.segments(), value);
    document
}

fn fixes(root: &Schema, document: &Value, fault: &Path) -> Vec<Edit> {
    let schema_at = |path: &Path| root.at(path).unwrap_or(&OPEN);
    let set = |path: &Path, value| Edit::Set { path: path.clone(), value };
    let schema = schema_at(fault);
    let is_present = fault.get(document).is_some();
    let mut fixes = Vec::new();
    if !schema.is_unmodelled() && fault.parent().is_some() {
        let is_scalar = !matches!(schema.json_type, JsonType::Object | JsonType::Array);
        let variants = if is_scalar { 0..4 } else { 0..usize::from(!is_present) };
        fixes.extend(variants.map(|variant| set(fault, example::nth(schema, variant))));
    }
    if is_present {
        fixes.push(Edit::Remove { path: fault.clone() });
    }
    // A rule about a struct may turn on its own fields, or on those beside it.
    let around = std::iter::successors(Some(fault.clone()), Path::parent);
    let holders: Vec<_> =
        around.filter(|path| !schema_at(path).properties.is_empty()).take(2).collect();
    let depth = if holders.first() == Some(fault) { 2 } else { 1 };
    let fields = holders.iter().take(depth).flat_map(|holder| {
        schema_at(holder).properties().map(|(name, field)| (holder.key(name), field))
    });
    let mut switches = Vec::new();
    let mut others = Vec::new();
    for (path, field) in fields.filter(|(_, field)| !field.is_unmodelled()) {
        let present = path.get(document);
        if !field.allowed.is_empty() || field.json_type == JsonType::Boolean {
            let values = example::scalars(field).into_iter().filter(|it| Some(it) != present);
            let is_likely = present.is_some() || !field.allowed.is_empty();
            let list = if is_likely { &mut switches } else { &mut others };
            list.extend(values.map(|value| set(&path, value)));
        } else if present.is_none() {
            others.push(set(&path, example::nth(field, 0)));
        } else {
            switches.push(Edit::Remove { path });
        }
    }
    [fixes, switches, others].concat()
}

/// A small valid object of `kind`, with a spec if the kind has one.
fn sample_of(kind: &Kind) -> Result<Value, Refusal> {
    if kind.needs_sample {
        let message = "a sample is needed, since the rules of this kind are not modelled".into();
        let field = kind.kind.clone();
        let path = Path::default();
        return Err(Refusal(vec![FieldError { field, cause: Cause::Required, message, path }]));
    }
    let schema = kind.schema();
    let mut document = example::nth(schema, 0);
    if !document.is_object() {
        document = json!({});
    }
    document["apiVersion"] = kind.api_version().into();
    document["kind"] = kind.kind.as_str().into();
    document["metadata"] = json!({ "name": "sample" });
    if kind.namespaced {
        document["metadata"]["namespace"] = "default".into();
    }
    if !(kind.name_format.admits)("sample") {
        document["metadata"]["name"] = kind.name_format.examples[0].into();
    }
    if let Some(spec) = schema.properties.get("spec") {
        document["spec"] = example::nth(spec, 0);
    }
    let admit = |document| kind.admit(document, Stage::Created).map_err(|Refusal(faults)| faults);
    let repaired = repair(admit, schema, document, &Path::from("kind"), THOROUGH);
    repaired.map(|(document, _)| document).map_err(Refusal)
}

impl Mutator {
    /// As [`Mutator::new`], with a small valid object named `sample` for a sample.
    pub fn from_schema(kind: &Kind, stage: Stage) -> Result<Self, Refusal> {
        Self::new(kind, sample_of(kind)?, stage)
    }

    pub(super) fn repair(&self, document: Value, goal: &Path) -> Option<Admitted> {
        repair(|document| self.admit(document), self.schema(), document, goal, BRIEF).ok()
    }
}
