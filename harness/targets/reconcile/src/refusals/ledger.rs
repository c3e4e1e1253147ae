//! The writes of one run that stand refused.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use crashloop_apiserver::{Answer, Call, Key, Verb, is_auth_review};
use crashloop_core::text::abridge;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;

use super::cause::lasting_cause;
use super::refused::Refused;
use super::report::{is_unwell, is_warning, names_a_failure, quotes_any, quotes_of};
use crate::name::short_name;
use crate::{Action, CallClass};

const MESSAGE_CHARS_MAX: usize = 300;
/// A controller that makes up a name for each try must not fill the memory.
const WRITES_MAX: usize = 1000;

/// An object, and a subresource. The name is empty for a create whose name is generated or unknown.
type Target = (Key, String);

#[derive(Default)]
pub(crate) struct Refusals {
    standing: BTreeMap<Target, Standing>,
}

struct Standing {
    refused: Refused,
    last_at: Duration,
    /// What was last sent, in any encoding. It holds the uids of its owners.
    body: Bytes,
    quotes: Vec<String>,
    /// The kind and name of each object on which a failure was reported since the first refusal.
    reported_on: BTreeSet<(String, String)>,
}

impl Refusals {
    /// Takes in a request of the controller. `is_healed` says that it has seen the last change.
    pub fn note(&mut self, call: &Call, answer: &Answer, now: Duration, is_healed: bool) {
        let Answer::Done(reply) = answer else { return };
        let is_accepted = reply.status().is_success();
        // A dry run, a review and a command are questions, to which a refusal is one answer.
        let is_question = call.is_dry_run() || is_auth_review(call) || call.subresource == "exec";
        if !call.is_write() || is_question || is_accepted && self.standing.is_empty() {
            return;
        }
        let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        if is_accepted {
            self.accept(call, &body);
            self.read_report(call, &body);
        } else if !call.is_lease_or_event() {
            self.refuse(call, reply.status().as_u16(), &body, now, is_healed);
        }
    }

    /// An edit or a deletion may remove the cause of any refusal, so each must be met again.
    pub fn user_did(&mut self, action: Action) {
        if action != Action::Create {
            self.standing.values_mut().for_each(|it| it.refused.times = 0);
        }
    }

    /// When a write was last refused that is unreported, and has been tried under `times` times.
    pub fn last_undecided(&self, times: usize) -> Option<Duration> {
        let standing = self.standing.values();
        let undecided = standing
            .filter(|it| (1..times).contains(&it.refused.times) && it.reported_on.is_empty());
        undecided.map(|it| it.last_at).max()
    }

    /// The writes that stand refused in a run that ends with `objects`.
    pub fn at_end(&self, objects: &[(Key, Value)]) -> Vec<Refused> {
        let standing = self.standing.iter().filter(|(_, it)| it.refused.times > 0);
        let judged = standing.map(|((target, _), it)| Refused {
            is_told: it.is_told(target, objects),
            ..it.refused.clone()
        });
        judged.collect()
    }

    /// Whether a write stands refused that is to this object, or names it as an owner.
    pub fn concern(&self, key: &Key, object: &Value) -> bool {
        let mut standing = self.standing.iter();
        standing.any(|((target, _), it)| it.refused.times > 0 && it.names(target, key, object))
    }

    fn refuse(&mut self, call: &Call, code: u16, status: &Value, now: Duration, is_healed: bool) {
        let mut named = call.clone();
        if named.name.is_empty() {
            named.name = sent_name(call, status);
        }
        let target = (named.key(), call.subresource.clone());
        let Some(cause) = lasting_cause(code, status) else {
            // Its target is gone, or is there after all.
            if code == 404 || status["reason"] == "AlreadyExists" {
                self.standing.remove(&target);
            }
            return;
        };
        let (times, reported_on) = match self.standing.remove(&target) {
            Some(earlier) => (earlier.refused.times, earlier.reported_on),
            None if self.standing.len() == WRITES_MAX => return,
            None => Default::default(),
        };
        named.name = short_name(&named.name);
        let refused = Refused {
            class: CallClass::of(call),
            words: named.to_string(),
            cause,
            message: abridge(&short_name(status["message"].text()), MESSAGE_CHARS_MAX),
            times: times + 1,
            is_recent: is_healed,
            is_told: false,
        };
        let (body, quotes) = (call.body().clone(), quotes_of(status));
        self.standing.insert(target, Standing { refused, last_at: now, body, quotes, reported_on });
    }

    /// Any accepted write to the target ends the refusal: the controller may have found another way.
    fn accept(&mut self, call: &Call, object: &Value) {
        let key = call.key();
        let name = if key.name.is_empty() { object["metadata"]["name"].text() } else { &key.name };
        self.standing.retain(|(target, subresource), _| {
            let is_it = match call.verb {
                Verb::DeleteCollection => true,
                Verb::Delete => target.name == name,
                Verb::Create if target.name.is_empty() => true,
                _ => target.name == name && *subresource == call.subresource,
            };
            !(is_it && target.resource == key.resource && target.namespace == key.namespace)
        });
    }

    fn read_report(&mut self, call: &Call, object: &Value) {
        let (about, is_failure) = if call.resource == "events" {
            let about = object.get("involvedObject").unwrap_or(&object["regarding"]);
            ((about["kind"].text().to_owned(), about["name"].text().to_owned()), is_warning(object))
        } else {
            // A custom kind need not have the subresource.
            let has_status = call.subresource == "status" || is_custom(object);
            let status = &object["status"];
            (kind_and_name(object), has_status && (names_a_failure(status) || is_unwell(status)))
        };
        for standing in self.standing.values_mut() {
            if is_failure || quotes_any(object, &standing.quotes) {
                standing.reported_on.insert(about.clone());
            }
        }
    }
}

impl Standing {
    fn names(&self, target: &Key, key: &Key, object: &Value) -> bool {
        let uid = object["metadata"]["uid"].as_str();
        key == target || uid.is_some_and(|uid| String::from_utf8_lossy(&self.body).contains(uid))
    }

    fn is_told(&self, target: &Key, objects: &[(Key, Value)]) -> bool {
        let is_named = |(key, object): &&(Key, Value)| self.names(target, key, object);
        let own: Vec<_> =
            objects.iter().filter(is_named).map(|(_, it)| kind_and_name(it)).collect();
        // A report on a sibling of its owner is about something else. Any other may be about this.
        let may_concern_it = |about: &(String, String)| {
            own.contains(about) || own.iter().all(|(kind, _)| *kind != about.0)
        };
        // A status that already says so is not written again.
        let lasting = objects.iter().map(|(_, object)| object).filter(|object| {
            let status = &object["status"];
            is_custom(object) && names_a_failure(status) || quotes_any(status, &self.quotes)
        });
        self.reported_on.iter().any(may_concern_it)
            || lasting.map(kind_and_name).any(|about| may_concern_it(&about))
    }
}

/// The name in the body of a create. For a body in protobuf, only the server's answer can tell it.
fn sent_name(call: &Call, status: &Value) -> String {
    if let Ok(sent) = serde_json::from_slice::<Value>(call.body()) {
        return sent["metadata"]["name"].text().to_owned();
    }
    let name = status["details"]["name"].text();
    if String::from_utf8_lossy(call.body()).contains(name) { name } else { "" }.to_owned()
}

fn kind_and_name(object: &Value) -> (String, String) {
    (object["kind"].text().to_owned(), object["metadata"]["name"].text().to_owned())
}

fn is_custom(object: &Value) -> bool {
    Kind::builtin(object["apiVersion"].text(), object["kind"].text()).is_none()
}
