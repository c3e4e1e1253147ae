//! What the hub sends, and what the cluster does meanwhile.

use crashloop_core::{Case, Choices};
use crashloop_manifest::{Mutant, Mutator};
use crashloop_peers::Inputs;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt;

const OUTAGES: u64 = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Step {
    Spec(Mutant),
    Verbatim(Vec<u8>),
    /// A fail-closed webhook has no ready endpoint during the next so many writes.
    Outage(u8),
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Spec(mutant) => mutant.simpler().into_iter().map(Self::Spec).collect(),
            Self::Outage(2..) => vec![Self::Outage(1)],
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spec(mutant) if mutant.edits.is_empty() => f.write_str("a healthy spec event"),
            Self::Spec(mutant) => write!(f, "a spec event, its data {mutant}"),
            Self::Verbatim(data) => {
                write!(f, "a spec event with the data {:?}", String::from_utf8_lossy(data))
            }
            Self::Outage(writes) => {
                let writes = crashloop_core::text::count((*writes).into(), "write");
                write!(f, "a webhook has no endpoints for the next {writes}")
            }
        }
    }
}

/// The data of a healthy spec event, for a ConfigMap of that name.
pub fn healthy_spec(name: &str) -> Value {
    let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": { "mode": "on" } });
    json!({ "manifest": map, "deleteOption": { "propagationPolicy": "Foreground" } })
}

fn healthy(name: &str) -> Step {
    Step::Spec(Mutant::unchanged(healthy_spec(name)))
}

/// The search from a healthy event, then the shapes of the report. A healthy one follows each.
pub(super) fn undecodable() -> impl Fn(u64, &mut Choices) -> Option<Case<Step>> {
    let inputs = Inputs::new(Mutator::json(healthy_spec("settings")));
    let bundle = json!({ "manifests": [healthy_spec("settings")["manifest"]] }).to_string();
    let reported = ["", "null", "{}", &bundle].map(|data| Step::Verbatim(data.into()));
    move |index, choices| {
        let first = match inputs.nth(index, choices) {
            Ok(mutant) => Step::Spec(mutant),
            Err(past) => reported.get(past)?.clone(),
        };
        Some(Case::new(vec![first, healthy("next")]))
    }
}

/// Three healthy events, with an outage somewhere among them.
pub(super) fn outage(index: u64, choices: &mut Choices) -> Option<Case<Step>> {
    let mut steps = Vec::from(["first", "second", "third"].map(healthy));
    steps.insert(choices.below(steps.len()), Step::Outage(1 + choices.below(6) as u8));
    (index < OUTAGES).then(|| Case::new(steps))
}
