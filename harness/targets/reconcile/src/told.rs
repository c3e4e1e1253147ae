//! What a controller has told the user of one object, in its status and in Events.

use std::collections::BTreeSet;

use crashloop_manifest::json::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::refusals::{is_unwell, names_a_failure};

/// The conditions, and the values of a phase, that say that an object does its job.
const READY_WORDS: [&str; 3] = ["Ready", "Available", "Healthy"];
const PHASE_FIELDS: [&str; 3] = ["phase", "state", "status"];

/// Many statuses always hold something that reads as a complaint, such as `Degraded: Unknown`. So
/// these mean something only beside those of a run in which all is well.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Told {
    /// How the status says that the object is ready at its current generation, if it does.
    pub ready: Option<String>,
    pub phase: Option<String>,
    /// The parts of the status that name a failure, and the reasons of Warning Events.
    pub failures: BTreeSet<String>,
    /// The parts of the status that say only that something is not as it should be.
    pub shortfalls: BTreeSet<String>,
    /// The phase, and each condition with its status and reason.
    pub summary: BTreeSet<String>,
}

impl Told {
    pub fn of(object: &Value, warnings: Option<&BTreeSet<String>>) -> Self {
        let status = &object["status"];
        let mut told = Self { ready: claim_of_readiness(object), ..Self::default() };
        told.failures.extend(warnings.into_iter().flatten().map(|it| format!("Event {it}")));
        for condition in status["conditions"].items() {
            let words = ["type", "status", "reason"].map(|field| condition[field].text()).join(" ");
            told.summary.insert(words.clone());
            told.sort(condition, words);
        }
        for (field, value) in status.entries().filter(|(field, _)| *field != "conditions") {
            // Any other value may hold a time or a count, and so differ between any two runs.
            let is_phase = PHASE_FIELDS.contains(&field.as_str());
            let words = if is_phase { format!("{field} {}", value.text()) } else { field.clone() };
            if is_phase {
                told.phase = value.as_str().map(String::from);
                told.summary.insert(words.clone());
            }
            told.sort(&json!({field: value}), words);
        }
        told
    }

    fn sort(&mut self, part: &Value, words: String) {
        if names_a_failure(part) {
            self.failures.insert(words);
        } else if is_unwell(part) {
            self.shortfalls.insert(words);
        }
    }

    /// Whether it names a failure that `usual` does not.
    pub fn names_a_new_failure(&self, usual: &Self) -> bool {
        !self.failures.is_subset(&usual.failures)
    }

    /// Whether it tells of any trouble that `usual` does not.
    pub fn has_new_complaint(&self, usual: &Self) -> bool {
        self.names_a_new_failure(usual) || !self.shortfalls.is_subset(&usual.shortfalls)
    }
}

fn claim_of_readiness(object: &Value) -> Option<String> {
    let status = &object["status"];
    let is_current = |part: &Value| {
        let seen = &part["observedGeneration"];
        seen.is_null() || *seen == object["metadata"]["generation"]
    };
    if !is_current(status) {
        return None;
    }
    let is_ready = |word: &str| READY_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut conditions = status["conditions"].items().iter();
    let condition = conditions
        .find(|it| is_ready(it["type"].text()) && it["status"] == "True" && is_current(it));
    if let Some(condition) = condition {
        return Some(format!("the condition {} is True", condition["type"].text()));
    }
    status.entries().find_map(|(field, value)| {
        let is_phase = PHASE_FIELDS.contains(&field.as_str()) && is_ready(value.text());
        let is_flag = is_ready(field) && *value == true;
        (is_phase || is_flag).then(|| format!("status.{field} is {value}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(status: Value) -> Told {
        Told::of(&json!({"metadata": {"generation": 2}, "status": status}), None)
    }

    #[test]
    fn readiness_at_an_earlier_generation_is_no_claim() {
        let ready = |generation| json!({"type": "Ready", "status": "True", "observedGeneration": generation});
        assert!(told(json!({"conditions": [ready(2)]})).ready.is_some());
        assert_eq!(told(json!({"conditions": [ready(1)]})).ready, None);
        assert!(told(json!({"phase": "ready"})).ready.is_some());
        assert_eq!(told(json!({"phase": "Ready", "observedGeneration": 1})).ready, None);
        assert_eq!(told(json!({"phase": "NotReady", "ready": false})).ready, None);
    }

    #[test]
    fn what_a_status_always_says_is_no_complaint() {
        let degraded = || json!({"conditions": [{"type": "Degraded", "status": "Unknown"}]});
        let usual = told(degraded());
        assert!(!told(degraded()).has_new_complaint(&usual));
        let no_warnings = json!({"conditions": [{"type": "NoWarnings", "status": "True"}]});
        assert!(!told(no_warnings).has_new_complaint(&usual));
        assert!(told(json!({"message": "size cannot be changed"})).has_new_complaint(&usual));
    }
}
