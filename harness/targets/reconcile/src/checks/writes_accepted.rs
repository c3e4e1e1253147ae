//! A write that is refused for good must be mended, or reported to the user.

use std::collections::BTreeMap;

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::{Action, Fact, Refused};

/// Its name and meaning.
pub const INFO: CheckInfo = CheckInfo {
    name: "writes-accepted",
    meaning: "with no faults, no write is refused again and again unless a status or an Event says so",
};

/// Fewer may be a probe, or a write from a cache that was behind.
pub const REFUSALS_MIN: usize = 3;

/// How the API server says that a field cannot be changed.
const IMMUTABLE_WORDS: [&str; 5] = [
    "immutable",
    "updates to statefulset spec",
    "may not change",
    "cannot change",
    "may not be changed",
];
const IMMUTABLE_FIX: &str = "The usual fix: keep what can change out of the immutable field, create \
    the child anew, or refuse the edit in the CRD or the status.";

#[derive(Default)]
pub struct WritesAccepted {
    has_settled: bool,
    /// A fault fired, or the run did not end at rest, which is another check's finding.
    is_disturbed: bool,
    has_mutated: bool,
    has_deleted: bool,
    refused: Vec<Refused>,
}

impl Check<Fact> for WritesAccepted {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Settled(_)) => self.has_settled = true,
            Some(Fact::Fired { .. } | Fact::Restless { .. }) => self.is_disturbed = true,
            Some(Fact::Repeated { .. }) => self.is_disturbed |= self.has_settled,
            Some(Fact::Changed(change)) if change.refusal.is_none() => {
                self.has_mutated |= change.mutation.is_some();
                self.has_deleted |= change.action == Action::Delete;
            }
            Some(Fact::Refused(refused)) => self.refused.push(refused.clone()),
            // The refusal is why its finalizer stays, and that is the finding.
            Some(Fact::Stuck { object, .. }) => {
                let is_on_it =
                    |it: &Refused| it.words.rsplit(['/', ' ']).next() == Some(&object.name);
                self.refused.retain(|refused| !is_on_it(refused));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if !self.has_settled || self.is_disturbed {
            return Judgement::Unexercised("no run with no faults came to its end".to_owned());
        }
        // A few retries can still follow a deletion, until the controller's cache has caught up.
        let lasts = |it: &&Refused| it.times >= REFUSALS_MIN && (it.is_recent || !self.has_deleted);
        let mut by_cause = BTreeMap::new();
        for refused in self.refused.iter().filter(lasts).filter(|it| !it.is_told) {
            let violation = self.violation(refused);
            by_cause.entry(violation.signature.clone()).or_insert(violation);
        }
        if by_cause.is_empty() {
            return Judgement::Held;
        }
        Judgement::Violated(by_cause.into_values().collect())
    }
}

impl WritesAccepted {
    fn violation(&self, Refused { class, words, cause, message, .. }: &Refused) -> Violation {
        let signature = format!("{} {}: {cause}", class.verb, class.resource);
        let summary = format!(
            "the API server keeps refusing to {words}, and no status or Event says so: {message}"
        );
        // No retry changes an immutable field, and the edit that asks for it is a valid one.
        let is_immutable =
            class.verb != "create" && IMMUTABLE_WORDS.iter().any(|it| message.contains(it));
        if is_immutable {
            return Violation::new(signature, summary).with_detail(IMMUTABLE_FIX);
        }
        if !self.has_mutated {
            return Violation::new(signature, summary);
        }
        // The server may be right to refuse what comes of an odd object, and then only the report is
        // missing. The signature differs so that this advice never hides the bug on healthy samples.
        Violation::new(format!("{signature}, after a mutation"), summary).advice()
    }
}

#[cfg(test)]
mod tests;
