//! Whether the program serves an [assumed conversion](crashloop_manifest::assumed_conversion). Its
//! first response there shows that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use crashloop_core::{Notes, lock};
use crashloop_manifest::ASSUMED_CONVERSION_PATH;
use serde_json::{Value, json};

/// Most programs with such a CRD have no webhook server, so it is waited for only once, and briefly.
const LISTEN_WAIT_MAX: Duration = Duration::from_secs(3);

/// What a first call at the assumed path showed.
pub(crate) enum Trial {
    Responded(Bytes),
    NotServed,
    /// It has no webhook server, or none yet.
    NotListening,
    /// The program is down or has failed, which says nothing about its paths.
    Unknown,
}

/// Each overrules those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Nothing,
    NotListening,
    NotServed,
    Served,
}

/// Clones share what has been learnt, so all copies of a program get the same cluster.
#[derive(Clone, Default)]
pub(crate) struct AssumedConversions {
    by_kind: Arc<Mutex<BTreeMap<String, Known>>>,
    notes: Notes,
}

impl AssumedConversions {
    pub fn new(kinds: &[String], notes: &Notes) -> Self {
        let by_kind = kinds.iter().map(|kind| (kind.clone(), Known::Nothing)).collect();
        Self { by_kind: Arc::new(Mutex::new(by_kind)), notes: notes.clone() }
    }

    /// The response to `review`, or `None` if it is an ordinary call for the program. `try_it` is
    /// told how long to wait for the program to listen.
    pub fn respond(
        &self,
        path: &str,
        review: &[u8],
        try_it: impl FnOnce(Duration) -> Trial,
    ) -> Option<Bytes> {
        if path != ASSUMED_CONVERSION_PATH || lock(&self.by_kind).is_empty() {
            return None;
        }
        let review: Value = serde_json::from_slice(review).ok()?;
        let kind = review["request"]["objects"][0]["kind"].as_str()?.to_owned();
        let known = *lock(&self.by_kind).get(&kind)?;
        let trial = match known {
            Known::Served => return None,
            Known::NotServed => Trial::NotServed,
            Known::Nothing => try_it(LISTEN_WAIT_MAX),
            Known::NotListening => try_it(Duration::ZERO),
        };
        match trial {
            Trial::Responded(body) if has_converted(&body) => {
                self.learn(&kind, Known::Served);
                return Some(body);
            }
            Trial::Responded(_) | Trial::NotServed => self.learn(&kind, Known::NotServed),
            Trial::NotListening => self.learn(&kind, Known::NotListening),
            Trial::Unknown => {}
        }
        Some(relabelled(review).to_string().into())
    }

    fn learn(&self, kind: &str, learnt: Known) {
        let mut by_kind = lock(&self.by_kind);
        // Another copy of the program may have responded meanwhile.
        if by_kind.get(kind).is_some_and(|known| *known >= learnt) {
            return;
        }
        by_kind.insert(kind.to_owned(), learnt);
        let result = match learnt {
            Known::Served => {
                format!("the program converts it at {ASSUMED_CONVERSION_PATH}, so that is used")
            }
            Known::NotServed => format!(
                "the program does not convert it at {ASSUMED_CONVERSION_PATH}, so only apiVersion changes"
            ),
            Known::Nothing | Known::NotListening => {
                "only apiVersion changes while the program has no webhook server".to_owned()
            }
        };
        self.notes.note(format!(
            "the CRD of {kind} has several versions and names no conversion; {result}"
        ));
    }
}

fn has_converted(body: &[u8]) -> bool {
    serde_json::from_slice::<Value>(body)
        .is_ok_and(|it| it["response"]["result"]["status"] == "Success")
}

/// The response to a `ConversionReview` that amounts to `strategy: None`.
pub(super) fn relabelled(mut review: Value) -> Value {
    let mut request = review["request"].take();
    let mut objects = request["objects"].take();
    for object in objects.as_array_mut().into_iter().flatten() {
        object["apiVersion"] = request["desiredAPIVersion"].clone();
    }
    review["response"] = json!({"uid": request["uid"], "convertedObjects": objects, "result": {"status": "Success"}});
    review
}

#[cfg(test)]
mod tests {
    use super::*;

    const REVIEW: &[u8] = br#"{"request": {"objects": [{"kind": "Backup"}]}}"#;
    const CONVERTED: &[u8] = br#"{"response": {"result": {"status": "Success"}}}"#;

    #[test]
    fn a_server_that_listens_late_is_still_found_but_is_waited_for_only_once() {
        let assumed = AssumedConversions::new(&["Backup".to_owned()], &Notes::default());
        let mut waits = Vec::new();
        let mut respond = |trial| {
            assumed.respond(ASSUMED_CONVERSION_PATH, REVIEW, |wait| {
                waits.push(wait);
                trial
            })
        };
        assert_ne!(respond(Trial::NotListening).unwrap(), CONVERTED);
        assert_eq!(respond(Trial::Responded(CONVERTED.into())).unwrap(), CONVERTED);
        assert_eq!(respond(Trial::Unknown), None);
        assert_eq!(waits, [LISTEN_WAIT_MAX, Duration::ZERO]);
    }
}
