//! The parents that a declaration is tested on.

use super::{Declaration, ParentRule, definition};
use crate::object::{name_of, namespace_of};
use crate::protocol::child_selector;
use crashloop_manifest::json::Json;
use crashloop_manifest::{Bundle, Kind, Mutator, Stage};
use serde_json::{Value, json};

/// The stage at which a new parent is stored. A decorator's object may have anyone's status.
pub(crate) fn stage(declaration: &Declaration, kind: &Kind) -> Stage {
    if declaration.is_composite || kind.is_builtin() { Stage::Created } else { Stage::Stored }
}

/// Where `kubectl apply` would put it.
pub(super) fn placed(kind: &Kind, mut object: Value) -> Value {
    if kind.namespaced && namespace_of(&object).is_empty() {
        object.slot("metadata").set("namespace", "default");
    }
    object
}

/// The samples that `rule` selects. Failing that, the others made to match; or one from the schema.
pub(super) fn parents(
    declaration: &Declaration,
    rule: &ParentRule,
    bundle: &Bundle,
    notes: &mut Vec<String>,
) -> Result<Vec<Mutator>, String> {
    let name = declaration.name();
    let kind = &rule.kind;
    // These are sorted out of the samples by their kind alone, but can be parents too.
    let others = bundle.crds.iter().chain(&bundle.webhooks).chain(&bundle.metacontrollers);
    let mut samples: Vec<(String, Value)> = (bundle.samples.iter().chain(others))
        .filter(|it| kind.is(it.value["apiVersion"].text(), it.value["kind"].text()))
        .map(|it| (it.place(), it.value.clone()))
        .collect();
    if samples.is_empty() {
        notes.push(format!("{name}: no sample of {}, so one is made from its schema", kind.kind));
        samples.push((format!("the generated {}", kind.kind), generated(declaration, kind)?));
    }
    if samples.iter().any(|(_, sample)| declaration.selects(sample)) {
        samples.retain(|(_, sample)| declaration.selects(sample));
    } else {
        notes.push(format!("{name} selects no sample of {}, so they are made to match", kind.kind));
        for (_, sample) in &mut samples {
            rule.labels.satisfy(sample.slot("metadata").slot("labels"));
            rule.annotations.satisfy(sample.slot("metadata").slot("annotations"));
        }
    }
    let mutators = samples.into_iter().map(|(place, sample)| {
        mutator(declaration, kind, sample).map_err(|cause| format!("{place}: {cause}"))
    });
    mutators.collect()
}

fn mutator(declaration: &Declaration, kind: &Kind, sample: Value) -> Result<Mutator, String> {
    let mutator = if kind.is("apiextensions.k8s.io/v1", "CustomResourceDefinition") {
        definition::mutator(sample)
    } else {
        Mutator::new(kind, placed(kind, sample), stage(declaration, kind))
    };
    let mutator =
        mutator.map_err(|refusal| format!("the API server would refuse this sample: {refusal}"))?;
    if declaration.reads_selector() && child_selector(declaration, mutator.sample()).is_none() {
        return Err(format!(
            "metacontroller never syncs a parent without a label selector in spec.selector, unless \
             {} sets generateSelector",
            declaration.name()
        ));
    }
    let is_status_ours = stage(declaration, kind) == Stage::Created && !kind.has_status;
    let mutator = if is_status_ours { mutator.keeping("status") } else { mutator };
    Ok(if declaration.reads_selector() { mutator.keeping("spec.selector") } else { mutator })
}

fn generated(declaration: &Declaration, kind: &Kind) -> Result<Value, String> {
    let mutator = Mutator::from_schema(kind, Stage::Created).map_err(|cause| {
        format!("cannot make a valid {}, so give one with -f: {cause}", kind.kind)
    })?;
    // Most schemas leave `spec` optional, but nobody's first object lacks it.
    let mut objects = [mutator.sample().clone()].into_iter().chain(mutator.sweep().map(|it| it.1));
    let has_spec = kind.schema().field("spec").is_some();
    let sample = objects.find(|object| !has_spec || object["spec"].is_object());
    let mut sample = sample.unwrap_or_else(|| mutator.sample().clone());
    if declaration.reads_selector() {
        let selector = json!({ "matchLabels": { "app": name_of(&sample) } });
        sample.slot("spec").set("selector", selector);
    }
    Ok(sample)
}
