//! An agent's cases, as guidance varies them: the body of a message, or the response of a mock.

use super::plan::{Plan, send};
use super::strategy::AgentStrategy;
use crate::step::inputs;
use crate::{Input, Step};
use crashloop_core::Choices;
use crashloop_guidance::{Document, Inputs};
use crashloop_manifest::Mutant;
use crashloop_program::MockFault;
use serde_json::Value;
use std::collections::BTreeSet;

/// A longer burst takes the time of many messages.
const BURST_MAX: u16 = 10;

/// An agent that takes such a command would rightly go silent, or do harm to the machine that it is on.
const DRASTIC_COMMANDS: [&str; 20] = [
    "shutdown",
    "poweroff",
    "reboot",
    "restart",
    "halt",
    "exit",
    "quit",
    "stop",
    "kill",
    "terminate",
    "pause",
    "suspend",
    "sleep",
    "disconnect",
    "unsubscribe",
    "reset",
    "wipe",
    "disable",
    "mute",
    "standby",
];

impl Inputs for AgentStrategy {
    type Step = Step;

    fn samples(&self) -> Vec<Vec<Step>> {
        let Some(plan) = &self.plan else { return Vec::new() };
        let messages = plan.mutations.iter().map(|it| vec![send(&it.good.input(), 1)]);
        // Of a sample's documents, one with an edit is varied. Its variations start afresh.
        let mut responses: Vec<&MockFault> = Vec::new();
        for fault in plan.mock_faults.iter().filter(|it| it.mutant().is_some()) {
            if !responses.iter().any(|it| it.has_route_of(fault)) {
                responses.push(fault);
            }
        }
        messages.chain(responses.into_iter().map(|it| plan.upstream_case(it))).collect()
    }

    fn document(&self, step: &Step) -> Option<Document> {
        match step {
            Step::Upstream(fault) => fault.mutant().map(Document::json),
            Step::Send { input, .. } | Step::Duplicate(input) => {
                self.plan.as_ref()?.mutations.iter().find_map(|it| {
                    let mutant = it.good.edited_into(input)?;
                    Some(Document { mutant, mutator: it.mutator.clone()? })
                })
            }
            _ => None,
        }
    }

    fn with_document(&self, step: &Step, mutant: Mutant, _: &Value) -> Option<Step> {
        if has_drastic_command(&mutant) {
            return None;
        }
        let edited = |input| with_edits(self.plan.as_ref()?, input, &mutant).map(Box::new);
        match step {
            Step::Upstream(fault) => Some(upstream(&fault.with_body(mutant.clone()))),
            Step::Send { input, times } => {
                Some(Step::Send { input: edited(input)?, times: *times })
            }
            Step::Duplicate(input) => edited(input).map(Step::Duplicate),
            _ => None,
        }
    }

    fn disturbed(&self, input: &[Step], choices: &mut Choices) -> Option<Vec<Step>> {
        let plan = self.plan.as_ref()?;
        let mut steps = input.to_vec();
        if !plan.mock_faults.is_empty() && choices.one_in(2) {
            steps.retain(|step| !matches!(step, Step::Upstream(_)));
            steps.insert(0, upstream(choices.pick(&plan.mock_faults)?));
            return self.can_vary(&steps).then_some(steps);
        }
        let last = inputs(input).last()?;
        match choices.below(3) {
            0 => steps.push(Step::Duplicate(last.clone().into())),
            1 => steps.push(send(last, 2 + choices.below(usize::from(BURST_MAX) - 1) as u16)),
            // One message may act on what another has left, as an update does after a create.
            _ => {
                let at = if choices.one_in(2) { 0 } else { steps.len() };
                steps.insert(at, send(choices.pick(&plan.good)?, 1));
            }
        }
        Some(steps)
    }

    fn is_current(&self, step: &Step) -> bool {
        let Some(plan) = &self.plan else { return false };
        is_quick(step)
            && match step {
                Step::Upstream(fault) => plan.mock_faults.iter().any(|it| it.has_route_of(fault)),
                Step::Send { input, .. } | Step::Duplicate(input) => {
                    plan.good.iter().any(|it| (&it.name, &it.topic) == (&input.name, &input.topic))
                }
                _ => true,
            }
    }

    fn can_vary(&self, input: &[Step]) -> bool {
        input.iter().all(is_quick) && input.iter().any(|step| self.document(step).is_some())
    }
}

/// Whether its edits bring a key or a value with a drastic command in it.
fn has_drastic_command(mutant: &Mutant) -> bool {
    let (own, all) = (strings_in(&mutant.sample), strings_in(&mutant.value()));
    all.difference(&own).any(|text| {
        let text = text.to_lowercase().replace(['-', '_'], "");
        DRASTIC_COMMANDS.iter().any(|command| text.contains(command))
    })
}

fn strings_in(value: &Value) -> BTreeSet<String> {
    match value {
        Value::String(text) => BTreeSet::from([text.clone()]),
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => {
            fields.values().flat_map(strings_in).chain(fields.keys().cloned()).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// A reset, a start or a stall can cost seconds, and each variation would pay that again.
fn is_quick(step: &Step) -> bool {
    match step {
        Step::Send { times, .. } => *times <= BURST_MAX,
        Step::Upstream(fault) => !fault.is_stall(),
        Step::Duplicate(_) | Step::Listen { .. } => true,
        Step::GatherAcks { .. } | Step::DelayAcks { .. } => true,
        _ => false,
    }
}

fn upstream(fault: &MockFault) -> Step {
    Step::Upstream(fault.clone().into())
}

/// The good message that `input` is made of, with the edits of `mutant` instead of its own.
fn with_edits(plan: &Plan, input: &Input, mutant: &Mutant) -> Option<Input> {
    // Made-up messages share their name and may share their topic, but not their body.
    let mutations = plan.mutations.iter().find(|it| {
        it.good.is_origin_of(input)
            && it.mutator.as_ref().is_some_and(|it| *it.sample() == *mutant.sample)
    })?;
    if mutant.edits.is_empty() {
        Some(mutations.good.input())
    } else {
        mutations.with_edits(mutant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_manifest::Edit;
    use serde_json::json;

    #[test]
    fn a_command_that_would_stop_the_agent_is_not_sent_unless_the_sample_has_it() {
        let is_drastic = |path: &str, value: Value| {
            let sample = json!({ "command": "print", "stop_at": 3 }).into();
            has_drastic_command(&Mutant {
                sample,
                edits: vec![Edit::Set { path: path.into(), value }],
            })
        };
        assert!(is_drastic("command", json!("Shut_Down")) && is_drastic("reboot", json!(true)));
        assert!(is_drastic("command", json!("stop")));
        assert!(!is_drastic("command", json!("scan")) && !is_drastic("stop_at", json!(0)));
    }
}
