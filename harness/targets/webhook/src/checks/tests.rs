//! Each check on a literal history that violates it, and on a twin that does not.

use super::{Scope, fresh};
use crate::compare::{Difference, differences};
use crate::fact::{Change, Fact, Fate, Uptake};
use crate::review::{Payload, RequestError, Review};
use crashloop_apiserver::review::{Operation, Request, Webhook};
use crashloop_core::{History, Judgement, Violation};
use crashloop_manifest::Kind;
use crashloop_program::net::SendError;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

fn pod(name: &str) -> Value {
    let spec = json!({ "containers": [{ "name": "web", "image": "web:1" }] });
    let metadata = json!({ "name": name, "namespace": "default" });
    let mut pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec });
    Kind::builtin("v1", "Pod").unwrap().default(&mut pod);
    pod
}

fn review_of(object: Value) -> Arc<Review> {
    let configuration = json!({ "kind": "MutatingWebhookConfiguration", "webhooks": [{
        "name": "inject.example.com",
        "clientConfig": { "service": { "name": "a", "namespace": "b", "path": "/mutate" } },
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }]});
    let hook = Webhook::all_in(&configuration).unwrap().remove(0);
    let mut request = Request::new(Operation::Create, &Kind::builtin("v1", "Pod").unwrap());
    request.object = object;
    Arc::new(Review::new(Payload::Admission(Arc::new(hook), request), &[]))
}

fn review() -> Arc<Review> {
    review_of(pod("web"))
}

fn allowed(review: Arc<Review>, warning: &str, has_crashed: bool) -> Fact {
    let warnings = vec![warning.to_owned()];
    Fact::Responded { review, summary: "allowed".into(), warnings, has_crashed }
}

fn failed(error: RequestError, is_explained: bool) -> Fact {
    Fact::Failed { review: review(), error, is_explained, hang: None }
}

fn difference() -> Difference {
    differences(&json!({ "paused": true }), &json!({})).remove(0)
}

fn judge(check: &str, scope: Scope, facts: impl IntoIterator<Item = Fact>) -> Judgement {
    let mut history = History::new(fresh(scope));
    facts.into_iter().for_each(|fact| history.fact(Duration::ZERO, "request", fact));
    history.judgements().into_iter().find(|(info, _)| info.name == check).unwrap().1
}

#[track_caller]
fn assert_holds(check: &str, fact: Fact) {
    assert_eq!(judge(check, Scope::default(), [fact]), Judgement::Held);
}

#[track_caller]
fn assert_fails(check: &str, fact: Fact, signature: &str) -> Violation {
    let Judgement::Violated(mut violations) = judge(check, Scope::default(), [fact]) else {
        panic!("{check} is not violated");
    };
    assert_eq!(violations.iter().map(|it| &it.signature).collect::<Vec<_>>(), [signature]);
    violations.remove(0)
}

#[test]
fn a_time_out_is_a_tentative_hang_and_nothing_else() {
    let time_out =
        || failed(RequestError::Send(SendError::TimedOut(Duration::from_secs(1))), false);
    let violation = assert_fails("no-hang", time_out(), "/mutate");
    assert!(violation.tentative);
    assert_eq!(violation.summary, "/mutate: no response within 10s");
    assert_holds("valid-reply", time_out());
    assert_holds("no-hang", allowed(review(), "", false));
}

#[test]
fn a_failed_request_is_an_invalid_reply_unless_something_explains_it() {
    let closed = |is_explained| failed(RequestError::Send(SendError::Closed), is_explained);
    assert_fails("valid-reply", closed(false), "/mutate no reply");
    assert_holds("valid-reply", closed(true));
    let status = RequestError::Status { code: 500, body: "oops".into() };
    assert_fails("valid-reply", failed(status, false), "/mutate HTTP 500");
}

#[test]
fn a_denial_with_an_error_is_advice_unless_something_explains_it() {
    let error = || RequestError::Internal { code: 500, message: "cannot decode".into() };
    assert!(assert_fails("no-internal-error", failed(error(), false), "/mutate CREATE").advice);
    assert_holds("no-internal-error", failed(error(), true));
    assert_holds("valid-reply", failed(error(), false));
}

#[test]
fn a_runtime_error_in_a_warning_is_advice() {
    let check = "no-internal-error";
    let error = "skipped: TypeError: labels.map is not a function";
    let signature = "/mutate warning TypeError: labels.map is not a function";
    assert!(assert_fails(check, allowed(review(), error, false), signature).advice);
    assert_holds(check, allowed(review(), "spec.size is deprecated", false));
    // The crash is the finding.
    assert_holds(check, allowed(review(), error, true));
    // The API server refuses this object in any case.
    assert_holds(check, allowed(review_of(pod("Not A Name")), error, false));
}

#[test]
fn a_patch_must_leave_the_object_valid() {
    let kind = Kind::builtin("v1", "Pod").unwrap();
    let mutated =
        |name| Fact::Mutated { review: review(), errors: kind.validate(&pod(name), None) };
    assert_fails("stays-valid", mutated("Not A Name"), "/mutate metadata.name");
    assert_holds("stays-valid", mutated("web"));
}

#[test]
fn a_second_pass_must_neither_change_nor_deny() {
    let second_pass = |change| Fact::SecondPass { review: review(), change };
    let edit = Change::Edit { cause: "paused".into(), difference: difference() };
    assert!(assert_fails("idempotent", second_pass(Some(edit)), "/mutate paused").advice);
    assert_fails("idempotent", second_pass(Some(Change::Denial("no".into()))), "/mutate denial");
    assert_holds("idempotent", second_pass(None));
}

#[test]
fn a_newer_field_must_be_kept() {
    let newer = |is_kept| Fact::NewerField { review: review(), place: "spec".into(), is_kept };
    assert!(assert_fails("keeps-unknown-fields", newer(false), "/mutate").advice);
    assert_holds("keeps-unknown-fields", newer(true));
}

#[test]
fn a_dry_run_must_not_write() {
    let dry_run = |write| Fact::DryRun { review: review(), write };
    assert_fails("pure-dry-run", dry_run(Some("POST secrets".into())), "/mutate POST secrets");
    assert_holds("pure-dry-run", dry_run(None));
}

#[test]
fn a_response_must_not_differ_under_load() {
    let under_load = |difference| Fact::UnderLoad { review: review(), difference };
    assert_fails("same-under-load", under_load(Some(difference())), "/mutate");
    assert_holds("same-under-load", under_load(None));
}

#[test]
fn a_round_trip_must_lose_nothing() {
    let trip = |losses| Fact::RoundTrip { review: review(), route: "v1 to v2".into(), losses };
    assert_fails("round-trip", trip(vec![("paused".into(), difference())]), "v1 to v2 paused");
    assert_holds("round-trip", trip(Vec::new()));
}

fn not_found() -> Vec<(String, RequestError)> {
    vec![("/mutate".into(), RequestError::Status { code: 404, body: String::new() })]
}

#[test]
fn a_start_must_leave_no_path_broken() {
    let started = |broken| Fact::Started { broken, waited: Duration::from_secs(5) };
    assert_fails("paths-come-up", started(not_found()), "HTTP 404");
    assert_holds("paths-come-up", started(Vec::new()));
}

#[test]
fn no_path_may_fail_once_the_probe_has_passed() {
    assert_fails("honest-readiness", Fact::Readiness { failed: not_found() }, "ready too early");
    assert_holds("honest-readiness", Fact::Readiness { failed: Vec::new() });
}

#[test]
fn a_check_that_no_fact_exercises_is_inapplicable_only_outside_the_scope() {
    let converting = Scope { has_conversion: true, ..Scope::default() };
    assert!(matches!(judge("round-trip", converting, []), Judgement::Unexercised(_)));
    assert_eq!(judge("idempotent", converting, []), Judgement::Inapplicable);
    assert!(matches!(judge("no-hang", converting, []), Judgement::Untested(_)));
}

#[test]
fn only_a_request_that_is_dropped_with_no_crash_fails_to_drain() {
    let terminated = |fate, has_crashed| Fact::Terminated { review: review(), fate, has_crashed };
    assert_fails("drains", terminated(Fate::Dropped, false), "dropped at SIGTERM");
    for (fate, has_crashed) in
        [(Fate::Answered(200), false), (Fate::Kept, false), (Fate::Dropped, true)]
    {
        assert_holds("drains", terminated(fate, has_crashed));
    }
}

#[test]
fn a_renewed_certificate_must_be_served_unless_the_program_exits() {
    let rotated = |uptake| Fact::Rotated { uptake, waited: Duration::ZERO, is_repeat: false };
    assert_fails("reloads-certificate", rotated(Uptake::Ignored), "stale");
    assert_fails("reloads-certificate", rotated(Uptake::Unreachable), "no TLS");
    assert_holds("reloads-certificate", rotated(Uptake::Served));
    assert_holds("reloads-certificate", rotated(Uptake::Exited));
}
