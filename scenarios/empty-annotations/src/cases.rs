//! What users create: a healthy binding and its mutations, and the six pairs of the report.

use crate::broker::{QUICK_PLAN, SLOW_PLAN};
use crashloop_core::{Case, Choices};
use crashloop_manifest::{Edit, Kind, Mutant, Mutator, Stage};
use crashloop_peers::{Inputs, custom_resource};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;

pub(crate) const ANNOTATIONS: &str = "metadata.annotations";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    Binding(Mutant),
    Instance {
        name: String,
        is_polled: bool,
    },
    /// The controller works for a minute before the next step.
    Pause,
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Binding(mutant) => mutant.simpler().into_iter().map(Self::Binding).collect(),
            Self::Instance { name, is_polled: true } => {
                vec![Self::Instance { name: name.clone(), is_polled: false }]
            }
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binding(mutant) => {
                let metadata = &mutant.sample["metadata"];
                write!(f, "create Binding default/{}", metadata["name"].as_str().unwrap_or("?"))?;
                match mutant.edits.len() {
                    0 => write!(f, " with {ANNOTATIONS} = {}", metadata["annotations"]),
                    _ => write!(f, " {mutant}"),
                }
            }
            Self::Instance { name, is_polled } => {
                let plan = if *is_polled { ", which the broker provisions slowly" } else { "" };
                write!(f, "create Instance default/{name}{plan}")
            }
            Self::Pause => f.write_str("wait a minute"),
        }
    }
}

pub(crate) fn crds() -> [Value; 2] {
    let text = json!({ "type": "string" });
    let object = |properties| json!({ "type": "object", "properties": properties });
    let binding = json!({ "instanceRef": object(json!({ "name": text })), "secretName": text });
    [
        custom_resource("Binding", object(binding)),
        custom_resource("Instance", object(json!({ "plan": text }))),
    ]
}

pub(crate) fn instance(name: &str, is_polled: bool) -> Value {
    let spec = json!({ "plan": if is_polled { SLOW_PLAN } else { QUICK_PLAN } });
    json!({ "apiVersion": "example.com/v1", "kind": "Instance", "metadata": { "name": name }, "spec": spec })
}

fn binding(number: usize, annotations: &Value) -> Value {
    json!({
        "apiVersion": "example.com/v1",
        "kind": "Binding",
        "metadata": {
            "name": format!("app-{number}"),
            "namespace": "default",
            "labels": { "app": "shop" },
            "annotations": annotations,
        },
        "spec": { "instanceRef": { "name": format!("db-{number}") }, "secretName": "credentials" },
    })
}

fn healthy_annotations() -> Value {
    json!({ "team": "payments" })
}

/// Makes bindings that the API server admits, from a healthy one.
pub fn mutator() -> Mutator {
    let kinds = Kind::from_crd(&crds()[0]).expect("our CRD is valid");
    let mutator = Mutator::new(&kinds[0], binding(1, &healthy_annotations()), Stage::Created);
    mutator.expect("our sample is valid")
}

/// A binding, then the instance that it waits for.
pub(crate) fn pair(binding: Mutant, number: usize, is_polled: bool) -> [Step; 2] {
    [Step::Binding(binding), Step::Instance { name: format!("db-{number}"), is_polled }]
}

/// Six pairs, of which every other is polled.
pub(crate) fn six(binding: impl Fn(usize) -> Mutant) -> Vec<Step> {
    (1..=6).flat_map(|number| pair(binding(number), number, number % 2 == 0)).collect()
}

pub(crate) fn without_annotations(number: usize) -> Mutant {
    let mut mutant = Mutant::unchanged(binding(number, &healthy_annotations()));
    mutant.edits.push(Edit::Remove { path: ANNOTATIONS.into() });
    mutant
}

pub(crate) fn with_annotations(annotations: Value) -> impl Fn(usize) -> Mutant {
    move |number| Mutant::unchanged(binding(number, &annotations))
}

/// The search from the healthy binding, the report's six instances, and a binding that is late.
pub(crate) fn search_then(
    mutator: Mutator,
    six: Vec<Step>,
) -> impl Fn(u64, &mut Choices) -> Option<Case<Step>> {
    let inputs = Inputs::new(mutator);
    move |index, choices| match inputs.nth(index, choices) {
        Ok(mutant) => Some(Case::new(pair(mutant, 1, choices.one_in(2)).into())),
        Err(0) => Some(Case::new(six.clone())),
        Err(1) => {
            let [binding, instance] = pair(without_annotations(1), 1, true);
            Some(Case::new(vec![instance, Step::Pause, binding]))
        }
        Err(_) => None,
    }
}
