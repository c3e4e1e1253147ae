//! What guidance sees of a case: how each hook responded, and the shape of what it asked for.

use super::client::Delivery;
use crate::fact::Site;
use crate::input::Role;
use crate::protocol::{RelatedRule, Response};
use crate::step::Step;
use crashloop_guidance::{Echoes, Observer, Reached};
use crashloop_manifest::Mutant;
use crashloop_manifest::json::Json;
use crashloop_program::{Supervisor, UpstreamCall};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// Further children of one kind are mostly replicas of the first.
const CHILDREN_PER_KIND_MAX: usize = 16;
/// One more child of a kind is a new behaviour, up to so many.
const COUNT_MAX: usize = 4;
const DECLINE_BYTES_MAX: usize = 1000;
/// The fields of a status whose value says which way the hook went.
const STATES: [&str; 6] = ["phase", "state", "type", "status", "reason", "message"];

/// Watches one case of a search.
pub(super) struct Watch<'a> {
    observer: &'a mut Observer,
    /// Behaviours that the report does not list.
    unlisted: BTreeSet<String>,
    /// What the hook last declined with, unless it has accepted a sync since.
    decline: Option<String>,
}

impl<'a> Watch<'a> {
    pub fn begin(observer: &'a mut Observer, supervisor: &mut Supervisor, steps: &[Step]) -> Self {
        observer.begin_case(supervisor);
        observer.expect(Echoes::of(steps.iter().filter_map(document_of)));
        Self { observer, unlisted: BTreeSet::new(), decline: None }
    }

    /// One request, with the calls that the hook made to answer it.
    pub fn exchanged(&mut self, site: &Site, delivery: &Delivery, calls: &[UpstreamCall]) {
        for call in calls {
            // A path with no route may have parts of the input in it.
            let route = call.route.as_deref().unwrap_or("a path with no route");
            self.observer.saw("calls", &format!("upstream {}: {route}", call.name));
        }
        let &Delivery::Response { status, ref body } = delivery else { return };
        self.observer.saw("hook responses", &format!("{site}: {status}"));
        if status == 200 {
            self.decline.take_if(|_| site.role == Role::Sync);
            return;
        }
        let message = message_in(body);
        self.observer.heard(&site.to_string(), &message);
        if site.role != Role::Finalize {
            self.decline = Some(format!("{} {message}", reason_of(status)));
        }
    }

    /// An accepted response of a sync or finalize hook, with the children that it asks for.
    pub fn answered<'v>(
        &mut self,
        site: &Site,
        response: &Response,
        children: impl Iterator<Item = &'v Value>,
    ) {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for child in children {
            let kind = child["kind"].text();
            let count = counts.entry(kind).or_default();
            *count += 1;
            if *count <= CHILDREN_PER_KIND_MAX {
                self.observer.made(&format!("{site} {kind}"), child);
            }
        }
        for (kind, count) in counts {
            self.observer.saw("kinds", kind);
            self.unlisted.insert(format!("{site} {kind} {}", count.min(COUNT_MAX)));
        }
        let Response { status, labels, annotations, asks_for_resync, is_finalized, .. } = response;
        for (part, value) in [("status", status), ("labels", labels), ("annotations", annotations)]
        {
            self.observer.made(&format!("{site} {part}"), value);
        }
        self.hear_states(&site.to_string(), status);
        self.unlisted.insert(format!("{site} {asks_for_resync} {is_finalized}"));
    }

    /// An accepted response of a customize hook.
    pub fn customized(&mut self, site: &Site, rules: &[RelatedRule]) {
        let kinds = rules.iter().filter_map(|rule| rule.kind.as_ref().ok());
        self.unlisted.extend(kinds.map(|kind| format!("{site} {}", kind.kind)));
        self.unlisted.insert(format!("{site} {}", rules.len().min(COUNT_MAX)));
    }

    /// The hook crashed, hung, or failed a request through its own fault.
    pub fn failed(&mut self) {
        self.observer.failed();
    }

    pub fn end(self, supervisor: &mut Supervisor, steps: &[Step]) -> Reached {
        let step = only_mutated_object(steps);
        if let Some(decline) = self.decline.filter(|_| step.is_some()) {
            self.observer.refused(&decline);
        }
        let mut reached = self.observer.look(supervisor, step);
        self.unlisted.iter().for_each(|behaviour| reached.add(behaviour));
        reached
    }

    fn hear_states(&mut self, source: &str, status: &Value) {
        status.items().iter().for_each(|item| self.hear_states(source, item));
        for (key, value) in status.entries() {
            match value.as_str() {
                Some(state) if STATES.contains(&key.as_str()) => {
                    self.observer.heard(source, &format!("status {key} {state}"));
                }
                _ => self.hear_states(source, value),
            }
        }
    }
}

fn document_of(step: &Step) -> Option<&Mutant> {
    match step {
        Step::Upstream(fault) => fault.mutant(),
        _ => step.mutant(),
    }
}

/// The step that a decline at the end can be put down to: a mutated object that is still in place,
/// in a case in which all else is ordinary.
fn only_mutated_object(steps: &[Step]) -> Option<usize> {
    let is_ordinary = |step: &Step| match step {
        Step::Apply { parent, .. } => parent.edits.is_empty(),
        step => matches!(step, Step::Delete { .. } | Step::Compare | Step::Hurry),
    };
    let mut others = steps.iter().enumerate().filter(|(_, step)| !is_ordinary(step));
    let (at, step) = others.next().filter(|_| others.next().is_none())?;
    let is_undone = steps[at + 1..].iter().any(|it| matches!(it, Step::Apply { .. }));
    match step {
        Step::Apply { .. } => (!is_undone).then_some(at),
        Step::Related(_) => Some(at),
        _ => None,
    }
}

/// The words of a response that declines. Guidance would mask JSON as one value.
fn message_in(body: &[u8]) -> String {
    fn texts(value: &Value) -> Vec<&str> {
        let parts = value.items().iter().chain(value.entries().map(|(_, field)| field));
        value.as_str().into_iter().chain(parts.flat_map(texts)).collect()
    }
    let text = match serde_json::from_slice(body) {
        Ok(json) => texts(&json).join(" "),
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    };
    text[..text.floor_char_boundary(DECLINE_BYTES_MAX)].to_owned()
}

/// In words, since a number would be masked, and the body may be empty.
fn reason_of(status: u16) -> String {
    let reason = http::StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason());
    format!("{}:", reason.unwrap_or("Declined"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_manifest::Edit;
    use serde_json::json;

    #[test]
    fn a_decline_is_put_down_to_an_object_only_if_nothing_else_can_have_caused_it() {
        let apply = |edits| Step::Apply {
            controller: String::new(),
            parent: Mutant { sample: json!({}).into(), edits },
        };
        let (plain, mutated) =
            (|| apply(vec![]), || apply(vec![Edit::Remove { path: "a".into() }]));
        let delete = Step::Delete { foreground: false };
        assert_eq!(only_mutated_object(&[plain(), mutated(), delete]), Some(1));
        assert_eq!(only_mutated_object(&[mutated(), plain()]), None);
        assert_eq!(only_mutated_object(&[mutated(), mutated()]), None);
        assert_eq!(only_mutated_object(&[mutated(), Step::Unrelate(String::new())]), None);
    }
}
