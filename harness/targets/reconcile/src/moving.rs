//! The fields that a controller still changes long after its last input, such as a count of its
//! periodic requeues. They tell the time, so they cannot be compared between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use crate::fields::{self, Aliases, general};
use crate::nondeterministic::{EVERYTHING, Field};
use crashloop_apiserver::{Call, Verb};
use crashloop_manifest::json::Json;

#[derive(Default)]
pub(super) struct MovingFields {
    /// Set once the faults have healed: from when on a change counts.
    pub after: Option<Duration>,
    pub found: BTreeSet<Field>,
    /// By uid, what the controller last wrote.
    last_written: BTreeMap<String, Value>,
}

impl MovingFields {
    /// Takes the response to a write of the controller's.
    pub fn note(&mut self, now: Duration, call: &Call, object: &Value) {
        let (kind, uid) = (object["kind"].text(), object["metadata"]["uid"].text());
        let before = self.last_written.insert(uid.to_owned(), object.clone());
        if self.after.is_none_or(|after| now <= after) {
            return;
        }
        match before {
            Some(before) if call.verb != Verb::Delete && !uid.is_empty() => {
                let (before, now) = (fields_of(&before), fields_of(object));
                let changed = before.symmetric_difference(&now);
                self.found.extend(changed.map(|(path, _)| (kind.to_owned(), general(path))));
            }
            // The response to a deletion is a Status, which names the object by its uid.
            _ => {
                let deleted = self.last_written.get(object["details"]["uid"].text());
                let kind = deleted.map_or(kind, |it| it["kind"].text());
                if kind != "Status" {
                    self.found.insert((kind.to_owned(), EVERYTHING.to_owned()));
                }
            }
        }
    }
}

fn fields_of(object: &Value) -> BTreeSet<(String, String)> {
    let mut found = BTreeSet::new();
    fields::walk(object, &[], &Aliases::new(), &mut |path, value| {
        found.insert((path.to_owned(), value.to_owned()));
    });
    found
}
