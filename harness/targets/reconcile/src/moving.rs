//! The fields that a controller still changes long after its last input, such as a count of its
//! periodic requeues. They tell the time, so they cannot be compared between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use crate::fields::{self, Aliases, Field, NEWCOMERS, general};
use crashloop_apiserver::{Call, Verb};
use crashloop_manifest::json::Json;

#[derive(Default)]
pub(super) struct MovingFields {
    /// Set once the faults have healed: from when on a change counts.
    pub after: Option<Duration>,
    pub found: BTreeSet<Field>,
    /// The uids of the objects that the controller created once the faults had healed.
    pub newcomers: BTreeSet<String>,
    /// By uid, what the controller last wrote.
    last_written: BTreeMap<String, Value>,
}

impl MovingFields {
    /// Takes the response to a write of the controller's.
    pub fn note(&mut self, now: Duration, call: &Call, is_created: bool, object: &Value) {
        let (kind, uid) = (object["kind"].text(), object["metadata"]["uid"].text());
        let before = self.last_written.insert(uid.to_owned(), object.clone());
        if is_created && self.after.is_some() {
            self.newcomers.insert(uid.to_owned());
        }
        if self.after.is_none_or(|after| now <= after) {
            return;
        }
        if is_created || call.verb == Verb::Delete {
            // The response to a deletion may be a Status, which names the object by its uid.
            let deleted = self.last_written.get(object["details"]["uid"].text());
            let kind = deleted.map_or(kind, |it| it["kind"].text());
            if kind != "Status" {
                self.found.insert((kind.to_owned(), NEWCOMERS.to_owned()));
            }
        } else if !uid.is_empty() {
            let (before, now) = (fields_of(&before.unwrap_or_default()), fields_of(object));
            let changed = before.symmetric_difference(&now);
            self.found.extend(changed.map(|(path, _)| (kind.to_owned(), general(path))));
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
