//! The check, on literal histories.

use std::time::Duration;

use crashloop_core::{History, Judgement, Violation};

use super::{INFO, WritesAccepted};
use crate::checks::after_waiting::AfterWaiting;
use crate::{Action, CallClass, Changed, Fact, ObjectName, Refused, Snapshot};

fn refused(name: &str) -> Refused {
    Refused {
        class: CallClass { verb: "update".into(), resource: "boards".into() },
        words: format!("update boards default/{name}"),
        cause: "spec.pins TooMany".into(),
        message: "too many".into(),
        times: 3,
        is_recent: false,
        is_told: false,
    }
}

fn lobby() -> ObjectName {
    let [api_version, kind, namespace, name] =
        ["a/v1", "Board", "default", "lobby"].map(String::from);
    ObjectName { api_version, kind, namespace, name }
}

fn changed(action: Action, mutation: Option<&str>) -> Fact {
    let mutation = mutation.map(String::from);
    Fact::Changed(Changed { step: 0, action, object: lobby(), mutation, refusal: None })
}

/// Of a run that settles after `before`, with `refused` standing, and then goes on with `after`.
fn judge(before: &[Fact], refused: &[Refused], after: &[Fact]) -> Judgement {
    let mut history = History::new(vec![AfterWaiting::boxed(WritesAccepted::default())]);
    let refused = Vec::from_iter(refused.iter().cloned().map(Fact::Refused));
    for fact in [before, &[Fact::Settled(Snapshot::default())], &refused, after].concat() {
        history.fact(Duration::ZERO, "test", fact);
    }
    history.judgements().into_iter().find(|(info, _)| *info == INFO).unwrap().1
}

fn violations(before: &[Fact], refused: &[Refused]) -> Vec<Violation> {
    let Judgement::Violated(violations) = judge(before, refused, &[]) else { panic!("{before:?}") };
    violations
}

#[test]
fn one_cause_is_one_violation_and_two_are_two() {
    let other = Refused { cause: "spec.title Invalid".into(), ..refused("hall") };
    let found = violations(&[], &[refused("lobby"), refused("attic"), other]);
    let signatures = Vec::from_iter(found.iter().map(|it| it.signature.as_str()));
    assert_eq!(
        signatures,
        ["update boards: spec.pins TooMany", "update boards: spec.title Invalid"]
    );
    assert!(!found[0].advice && !found[0].tentative);
    assert!(violations(&[Fact::ShortWaits], &[refused("lobby")])[0].tentative);
}

#[test]
fn a_refusal_that_is_told_or_rare_is_no_violation() {
    let harmless =
        [Refused { is_told: true, ..refused("a") }, Refused { times: 2, ..refused("b") }];
    assert_eq!(judge(&[], &harmless, &[]), Judgement::Held);
    assert_eq!(judge(&[], &[], &[]), Judgement::Held);
}

#[test]
fn after_a_deletion_it_must_outlast_the_controller_s_cache() {
    let deleted = [changed(Action::Delete, None)];
    assert_eq!(judge(&deleted, &[refused("lobby")], &[]), Judgement::Held);
    assert_eq!(violations(&deleted, &[Refused { is_recent: true, ..refused("lobby") }]).len(), 1);
}

#[test]
fn after_a_mutation_it_is_advice_that_cannot_hide_the_bug() {
    let with =
        |mutation| violations(&[changed(Action::Create, mutation)], &[refused("a")]).remove(0);
    let (mutated, healthy) = (with(Some("without spec")), with(None));
    assert!(mutated.advice && !healthy.advice);
    assert_ne!(mutated.signature, healthy.signature);
}

#[test]
fn a_fault_or_another_check_s_finding_explains_it() {
    let fired = Fact::Fired { step: 0, sort: "a fault".into(), words: "a fault".into() };
    let hot = Fact::Repeated { call: "a".into(), times: 200, within_ms: 1, objects: 1 };
    for explanation in
        [fired, hot, Fact::Restless { last: "a".into() }, Fact::NoEndState("a".into())]
    {
        let judgement = judge(&[], &[refused("lobby")], &[explanation]);
        assert!(matches!(judgement, Judgement::Unexercised(_)), "{judgement:?}");
    }
    let stuck = [Fact::Stuck { object: lobby(), finalizer: "a/b".into() }];
    assert_eq!(judge(&[], &[refused("lobby")], &stuck), Judgement::Held);
    assert_ne!(judge(&[], &[refused("hall")], &stuck), Judgement::Held);
}
