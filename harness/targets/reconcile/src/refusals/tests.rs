//! Literal requests and responses.

use std::time::Duration;

use crashloop_apiserver::{Answer, Call, Key};
use http::Response;
use serde_json::{Value, json};

use super::cause::lasting_cause;
use super::{Refusals, Refused};
use crate::Action;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const EVENTS: &str = "/api/v1/namespaces/default/events";
const MESSAGE: &str = "Secret \"copy\" is invalid: data[a b]: Invalid value: \"a b\": no spaces";

fn invalid() -> Value {
    let skipped = json!({"field": "<nil>", "reason": "FieldValueInvalid"});
    let cause = json!({"field": "data[a[0]].b[2]", "reason": "FieldValueInvalid"});
    json!({"message": MESSAGE, "details": {"name": "copy", "causes": [skipped, cause]}})
}

fn board(name: &str, status: &Value) -> Value {
    let metadata = json!({"name": name, "uid": format!("uid-of-{name}")});
    json!({"apiVersion": "a.io/v1", "kind": "Board", "metadata": metadata, "status": status})
}

/// The child of the Board `lobby`.
fn copy() -> Value {
    let metadata = json!({"name": "copy", "ownerReferences": [{"uid": "uid-of-lobby"}]});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
}

impl Refusals {
    fn with_one() -> Self {
        let mut refusals = Self::default();
        refusals.answer("POST", SECRETS, 422, &invalid());
        refusals
    }

    fn answer(&mut self, method: &str, path: &str, code: u16, body: &Value) {
        let response = Response::builder().status(code).body(body.to_string().into()).unwrap();
        self.note(&Call::new(method, path, &copy()), &Answer::Done(response), Duration::ZERO, true);
    }

    fn ending_with(&self, status: &Value) -> Vec<Refused> {
        self.at_end(&[(Key::new("boards.a.io", "default", "lobby"), board("lobby", status))])
    }

    fn times(&self) -> Vec<usize> {
        self.at_end(&[]).iter().map(|it| it.times).collect()
    }
}

fn tells(path: &str, written: &Value) -> bool {
    let mut refusals = Refusals::with_one();
    refusals.answer(if path == EVENTS { "POST" } else { "PUT" }, path, 200, written);
    refusals.ending_with(&Value::Null)[0].is_told
}

fn status_tells(name: &str, status: &Value) -> bool {
    tells(&format!("/apis/a.io/v1/namespaces/default/boards/{name}/status"), &board(name, status))
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status, "reason": reason}]})
}

#[test]
fn only_a_fault_in_what_was_sent_is_a_lasting_cause() {
    assert_eq!(lasting_cause(422, &invalid()).unwrap(), "data.b Invalid");
    let denial = "admission webhook \"a.io\" denied the request: lobby is closed";
    for (code, message, cause) in [
        (403, denial, Some("denied by a.io")),
        (422, denial, Some("denied by a.io")),
        (400, "cannot unmarshal", Some("bad request")),
        (413, "limit is 3145728", Some("too large")),
        (500, "failed to create typed patch object (a/b)", Some("does not fit the schema")),
        (500, denial, None),
        (500, "failed calling webhook \"a.io\": connection refused", None),
        (422, "the server rejected our request due to an error in our request", None),
        (403, "secrets is forbidden: User \"a\" cannot create resource", None),
        (403, "namespace a is being terminated", None),
        (404, "namespaces \"a\" not found", None),
        (409, "secrets \"a\" already exists", None),
    ] {
        assert_eq!(
            lasting_cause(code, &json!({"message": message})).as_deref(),
            cause,
            "{message}"
        );
    }
}

#[test]
fn refusals_are_counted_until_the_user_edits_or_deletes() {
    let mut refusals = Refusals::with_one();
    refusals.user_did(Action::Create);
    refusals.answer("POST", SECRETS, 422, &invalid());
    refusals.answer("POST", &format!("{SECRETS}?dryRun=All"), 422, &invalid());
    assert_eq!(refusals.times(), [2]);
    assert_eq!(refusals.at_end(&[])[0].words, "create secrets default/copy");
    refusals.user_did(Action::Edit);
    assert!(refusals.times().is_empty());
    refusals.answer("POST", SECRETS, 422, &invalid());
    assert_eq!(refusals.times(), [1]);
}

#[test]
fn a_refused_access_review_does_not_count_but_a_custom_resource_of_such_a_name_does() {
    let mut refusals = Refusals::default();
    refusals.answer("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", 422, &invalid());
    assert!(refusals.times().is_empty());
    refusals.answer("POST", "/apis/a.io/v1/namespaces/default/codereviews", 422, &invalid());
    assert_eq!(refusals.times(), [1]);
}

#[test]
fn only_a_write_to_the_same_target_ends_a_refusal() {
    for (method, path, code, ends) in [
        ("POST", "", 201, true),
        ("PATCH", "/copy", 200, true),
        ("DELETE", "/copy", 200, true),
        ("PUT", "/copy", 404, true),
        ("PUT", "/copy", 409, false),
        ("PUT", "/copy/status", 200, false),
        ("PUT", "/other", 200, false),
        ("GET", "/copy", 404, false),
    ] {
        let mut refusals = Refusals::with_one();
        refusals.answer(method, &format!("{SECRETS}{path}"), code, &copy());
        assert_eq!(refusals.times().is_empty(), ends, "{method} {path} {code}");
    }
}

#[test]
fn a_status_tells_unless_it_says_that_all_is_well() {
    for status in [
        condition("Ready", "False", "Waiting"),
        condition("Degraded", "True", "Secret"),
        condition("Progressing", "False", "ApplyFailed"),
        json!({"phase": "Failed"}),
        json!({"ready": false}),
        json!({"lastError": "no"}),
    ] {
        assert!(status_tells("lobby", &status), "{status}");
    }
    for status in [
        condition("Ready", "True", "Done"),
        condition("Degraded", "False", "NoErrors"),
        condition("Progressing", "False", "Done"),
        json!({"phase": "Running", "failed": 0, "lastError": "", "suspended": false}),
    ] {
        assert!(!status_tells("lobby", &status), "{status}");
    }
}

#[test]
fn an_event_tells_if_it_warns_and_any_object_if_it_quotes_the_error() {
    let event = |kind: &str, message: &str| json!({"type": kind, "message": message, "regarding": {"kind": "Board", "name": "lobby"}});
    assert!(tells(EVENTS, &event("Warning", "no")));
    assert!(tells(EVENTS, &event("Normal", "could not copy")));
    assert!(!tells(EVENTS, &event("Normal", "synced")));
    let map = |text: String| json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": text}});
    let path = "/api/v1/namespaces/default/configmaps/a";
    assert!(tells(path, &map(format!("{:?}", format!("copying: {MESSAGE}")))));
    assert!(!tells(path, &map("log_level = error".to_owned())));
}

#[test]
fn a_report_on_a_sibling_tells_nothing_but_an_earlier_one_that_still_stands_does() {
    let failed = json!({"phase": "Failed"});
    assert!(!status_tells("hall", &failed));
    assert!(Refusals::with_one().ending_with(&failed)[0].is_told);
    let creating = condition("Ready", "False", "Creating");
    assert!(!Refusals::with_one().ending_with(&creating)[0].is_told);
}
