//! Each check, on literal histories.

use std::time::Duration;

use crashloop_core::{History, Judgement};

use crate::snapshot::Remaining;
use crate::{Action, Changed, Difference, Fact, ObjectName, Snapshot};

fn judge(check: &str, facts: &[Fact]) -> Judgement {
    let mut history = History::new(super::fresh(true));
    facts.iter().for_each(|fact| history.fact(Duration::ZERO, "test", fact.clone()));
    history.judgements().into_iter().find(|(info, _)| info.name == check).unwrap().1
}

/// The signature of the violation, and whether it is tentative.
fn failure(check: &str, facts: &[Fact]) -> (String, bool) {
    let Judgement::Violated(violations) = judge(check, facts) else { panic!("{check} {facts:?}") };
    (violations[0].signature.clone(), violations[0].tentative)
}

fn board(name: &str) -> ObjectName {
    let [api_version, kind, namespace, name] = ["a/v1", "Board", "default", name].map(String::from);
    ObjectName { api_version, kind, namespace, name }
}

fn changed(action: Action, name: &str) -> Fact {
    Fact::Changed(Changed { step: 0, action, object: board(name), mutation: None, refusal: None })
}

fn settled(ownerless: &[(&str, &str)]) -> Fact {
    let objects = ownerless.iter().map(|(kind, name)| {
        let fields = [("metadata.name".to_owned(), name.to_string())].into();
        let object = Remaining {
            kind: kind.to_string(),
            fields,
            is_ownerless: true,
            is_handled: true,
            ..Remaining::default()
        };
        (format!("{kind} default/{name}"), object)
    });
    Fact::Settled(Snapshot { objects: objects.collect(), ..Snapshot::default() })
}

fn restless() -> Fact {
    Fact::Restless { last: "update boards default/lobby".into() }
}

#[test]
fn a_controller_must_settle() {
    assert_eq!(failure("settles", &[restless()]), ("restless".into(), false));
    assert_eq!(judge("settles", &[settled(&[])]), Judgement::Held);
    assert!(matches!(judge("settles", &[Fact::Started]), Judgement::Untested(_)));
}

#[test]
fn short_waits_only_raise_a_suspicion_and_a_crash_explains_any_end_state() {
    assert!(failure("settles", &[restless(), Fact::ShortWaits]).1);
    let crashed = [restless(), Fact::NoEndState("it crashed".into())];
    assert!(matches!(judge("settles", &crashed), Judgement::Untested(_)));
}

#[test]
fn a_loop_is_hot_by_its_rate_and_the_number_of_objects_once_the_faults_have_healed() {
    let repeated = |times, within_ms, objects| Fact::Repeated {
        call: "get a".into(),
        times,
        within_ms,
        objects,
    };
    assert_eq!(failure("no-hot-loop", &[Fact::Healed, repeated(110, 10_000, 1)]).0, "hot");
    for correct in [
        [Fact::Healed, repeated(109, 10_000, 1)],
        [Fact::Healed, repeated(110, 10_001, 1)],
        [Fact::Healed, repeated(110, 1000, 2)],
        [repeated(500, 1000, 1), Fact::Healed],
    ] {
        assert_eq!(judge("no-hot-loop", &correct), Judgement::Held, "{correct:?}");
    }
}

#[test]
fn a_finalizer_must_go_and_only_a_deletion_shows_that() {
    let deleted = [changed(Action::Delete, "lobby"), settled(&[])];
    let stuck = Fact::Stuck { object: board("lobby"), finalizer: "a/cleanup".into() };
    assert_eq!(failure("no-stuck-finalizer", &[&deleted[..], &[stuck]].concat()).0, "a/cleanup");
    assert_eq!(judge("no-stuck-finalizer", &deleted), Judgement::Held);
    assert!(matches!(judge("no-stuck-finalizer", &deleted[1..]), Judgement::Unexercised(_)));
}

#[test]
fn a_child_is_an_orphan_only_if_it_names_a_deleted_object_and_holds_no_data() {
    let ending = |kind, name| {
        let created = [changed(Action::Create, "web"), changed(Action::Create, "web-2")];
        [&created[..], &[changed(Action::Delete, "web"), settled(&[(kind, name)])]].concat()
    };
    assert_eq!(failure("no-orphan", &ending("ConfigMap", "web-config")).0, "ConfigMap");
    for (kind, name) in [
        ("ConfigMap", "web-2-config"),
        ("ConfigMap", "website"),
        ("PersistentVolumeClaim", "web-data"),
    ] {
        assert_eq!(judge("no-orphan", &ending(kind, name)), Judgement::Held, "{name}");
    }
    assert!(matches!(judge("no-orphan", &[settled(&[])]), Judgement::Unexercised(_)));
}

#[test]
fn healthy_objects_must_be_handled_beside_a_mutated_one() {
    assert_eq!(failure("others-go-on", &[Fact::Neglected(vec![board("lobby")])]).0, "Board");
    assert_eq!(judge("others-go-on", &[Fact::Neglected(Vec::new())]), Judgement::Held);
    assert!(matches!(judge("others-go-on", &[settled(&[])]), Judgement::Unexercised(_)));
}

#[test]
fn the_end_state_must_be_that_of_a_run_with_no_faults() {
    let missing = Difference { signature: "Secret missing".into(), words: "it is missing".into() };
    assert_eq!(failure("same-end-state", &[Fact::Compared(vec![missing])]).0, "Secret missing");
    assert_eq!(judge("same-end-state", &[Fact::Compared(Vec::new())]), Judgement::Held);
    assert!(matches!(judge("same-end-state", &[settled(&[])]), Judgement::Unexercised(_)));
}

#[test]
fn an_invariant_must_hold_and_one_that_was_never_evaluated_is_not_passed_over() {
    let invariant = |problem: Option<&str>| Fact::Invariant {
        name: "one".into(),
        problem: problem.map(String::from),
    };
    assert_eq!(failure("invariant", &[invariant(None), invariant(Some("two"))]).0, "one");
    assert_eq!(judge("invariant", &[invariant(None)]), Judgement::Held);
    assert!(matches!(judge("invariant", &[]), Judgement::Unexercised(_)));
    let none_given = History::new(super::fresh(false)).judgements();
    assert_eq!(none_given.last().unwrap().1, Judgement::Inapplicable);
}
