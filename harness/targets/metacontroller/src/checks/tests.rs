//! Each check on literal histories.

use super::{Scope, Staleness, claims, explains, fresh, stale};
use crate::answer::Contents;
use crate::fact::{Fact, Finalizing, Site, SyncResult};
use crate::input::Role;
use crate::protocol::{Flaw, Harm};
use crate::write::{Verb, Write};
use crashloop_core::{History, Judgement};
use serde_json::json;
use std::time::Duration;

fn site() -> Site {
    Site { controller: "c".to_owned(), role: Role::Sync }
}

fn accepted() -> Fact {
    Fact::Accepted(String::new())
}

fn flawed(harm: Harm) -> Fact {
    Fact::Flawed { site: site(), flaw: Flaw::new(harm, "rule", "is bad"), response: String::new() }
}

fn judge(check: &str, facts: impl IntoIterator<Item = Fact>) -> Judgement {
    let mut history = History::new(fresh(Scope { has_finalize_hook: true, ..Scope::default() }));
    facts.into_iter().for_each(|fact| history.fact(Duration::ZERO, "sync", fact));
    history.judgements().into_iter().find(|(info, _)| info.name == check).unwrap().1
}

#[track_caller]
fn signature(judgement: Judgement) -> String {
    match judgement {
        Judgement::Violated(mut violations) => violations.remove(0).signature,
        other => panic!("{other:?}"),
    }
}

/// Each sync writes Pods, by their numbers. The hook then settles.
fn syncs(syncs: impl IntoIterator<Item = Vec<(Verb, usize)>>) -> Vec<Fact> {
    let pod = |number| json!({ "kind": "Pod", "metadata": { "name": format!("p-{number}") } });
    let mut facts = vec![Fact::Stepped];
    for sync in syncs {
        facts.extend(sync.into_iter().map(|(verb, nth)| Fact::Wrote(Write::of(verb, &pod(nth)))));
        facts.push(Fact::Synced(site()));
    }
    facts.push(Fact::Settled);
    facts
}

#[test]
fn a_time_out_is_late_and_a_refusal_is_timely() {
    let timed_out = Fact::TimedOut { site: site(), after: Duration::from_secs(10) };
    assert_eq!(signature(judge("timely-reply", [timed_out])), "the sync hook of c");
    assert_eq!(judge("timely-reply", [Fact::Declined(503)]), Judgement::Held);
}

#[test]
fn a_flaw_violates_only_the_check_of_its_harm() {
    let checks = [
        ("valid-reply", Harm::Refused),
        ("safe-reply", Harm::Fatal),
        ("valid-writes", Harm::Unwritable),
    ];
    for (check, own_harm) in checks {
        assert!(matches!(judge(check, [Fact::Declined(503)]), Judgement::Untested(_)));
        for (_, harm) in checks {
            let judgement = judge(check, [accepted(), flawed(harm)]);
            if harm == own_harm {
                assert_eq!(signature(judgement), "the sync hook of c: rule");
            } else {
                assert_eq!(judgement, Judgement::Held);
            }
        }
    }
}

#[test]
fn a_dropped_connection_is_no_valid_response() {
    let dropped = Fact::Dropped { site: site(), cause: "closed".to_owned() };
    assert_eq!(signature(judge("valid-reply", [dropped])), "the sync hook of c: no reply");
}

#[test]
fn a_check_has_not_held_where_its_flaw_was_excused() {
    let facts = || vec![accepted(), Fact::Excused { check: "valid-writes", reason: String::new() }];
    assert!(matches!(judge("valid-writes", facts()), Judgement::Unexercised(_)));
    assert_eq!(judge("valid-reply", facts()), Judgement::Held);
    let with_another = facts().into_iter().chain([flawed(Harm::Unwritable)]);
    assert_eq!(signature(judge("valid-writes", with_another)), "the sync hook of c: rule");
}

#[test]
fn taking_children_one_at_a_time_settles() {
    for verb in [Verb::Create, Verb::Update, Verb::Replace, Verb::Delete] {
        let facts = syncs((0..50).map(|number| vec![(verb, number)]));
        assert_eq!(judge("settles", facts), Judgement::Held, "{verb:?}");
    }
}

#[test]
fn rewriting_renaming_and_endless_growth_do_not_settle() {
    for (facts, expected) in [
        (syncs((0..25).map(|_| vec![(Verb::Update, 0)])), "Update"),
        (syncs((0..25).map(|_| vec![(Verb::Replace, 0)])), "Replace"),
        (syncs((0..50).map(|it| vec![(Verb::Delete, it), (Verb::Create, it + 1)])), "Delete"),
        (syncs((0..65).map(|number| vec![(Verb::Create, number)])), "Create"),
    ] {
        let expected = format!("the sync hook of c: {expected} Pod");
        assert_eq!(signature(judge("settles", facts)), expected);
    }
}

#[test]
fn each_step_has_its_own_count_of_writes() {
    let step = || syncs((0..24).map(|_| vec![(Verb::Update, 0)]));
    assert_eq!(judge("settles", [step(), step()].concat()), Judgement::Held);
}

#[test]
fn a_finalizer_is_stuck_only_if_nothing_is_left_to_wait_for() {
    let judged = |state| judge("finalize-ends", [Fact::Unfinalized { site: site(), state }]);
    let idle = Finalizing {
        last_sync: SyncResult::Applied,
        has_children: false,
        has_written_custom_child: false,
        asks_for_resync: false,
        has_plain_input: true,
        may_be_protected: false,
    };
    assert!(signature(judged(idle)).ends_with("it asks for no resync"));
    assert!(signature(judged(Finalizing { has_children: true, ..idle })).contains("its children"));
    let declined = Finalizing { last_sync: SyncResult::Declined, ..idle };
    assert!(signature(judged(declined)).ends_with("it declines every call"));
    for state in [
        Finalizing { has_written_custom_child: true, ..idle },
        Finalizing { last_sync: SyncResult::PartlyApplied, ..idle },
        Finalizing { has_plain_input: false, ..declined },
        Finalizing { may_be_protected: true, ..idle },
    ] {
        assert!(matches!(judged(state), Judgement::Untested(_)), "{state:?}");
    }
    assert_eq!(judge("finalize-ends", [Fact::Finalized]), Judgement::Held);
}

fn contents(children: &[serde_json::Value]) -> Contents {
    children.iter().map(|it| (it["kind"].to_string(), it.clone())).collect()
}

#[test]
fn only_an_earlier_value_that_new_parents_agree_against_is_stale() {
    let map = |colour: &str| contents(&[json!({"kind": "ConfigMap", "data": {"colour": colour}})]);
    let of = |live, fresh: [&str; 2]| stale(&map(live), &[map("old")], &fresh.map(map));
    assert_eq!(of("old", ["new", "new"])[0].what, Staleness::Field("data.colour".into()));
    assert_eq!(of("new", ["new", "new"]), []);
    assert_eq!(of("old", ["random", "made up"]), []);
    assert_eq!(of("green", ["blue", "blue"]), []);
}

#[test]
fn a_child_that_an_edit_leaves_over_is_stale_unless_it_holds_data() {
    let left = |kind| {
        let live = contents(&[json!({"kind": kind})]);
        stale(&live, std::slice::from_ref(&live), &[Contents::new()]).pop().map(|it| it.what)
    };
    assert_eq!(left("Service"), Some(Staleness::Surplus));
    assert_eq!(left("PersistentVolumeClaim"), None);
}

#[test]
fn a_new_message_explains_but_a_new_count_or_time_does_not() {
    let report = |ready, time, message| {
        let condition = json!({"type": "Ready", "lastTransitionTime": time, "message": message});
        json!({"status": {"ready": ready, "conditions": [condition]}})
    };
    let usual = report(2, "2026-01-01T00:00:00Z", "fine");
    assert!(explains(&report(2, "2026-01-01T00:00:00Z", "the size is fixed"), &usual));
    assert!(!explains(&report(0, "2026-02-02T00:00:00+01:00", "fine"), &usual));
}

#[test]
fn ready_for_an_earlier_generation_is_no_claim() {
    let status =
        json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]});
    assert!(claims(&status, "Ready", &json!(1)));
    assert!(!claims(&status, "Ready", &json!(2)));
    assert!(!claims(&json!({"ready": 0}), "Ready", &json!(1)));
}

#[test]
fn a_status_may_report_each_stage_of_a_workload() {
    let status = Write::of_parent(&json!({"status": 1}), &json!({"status": 2}));
    let sync = || [Fact::Wrote(status.clone()), Fact::Synced(site()), Fact::Progressed];
    let facts = (0..100).flat_map(|_| sync()).chain([Fact::Settled]);
    assert_eq!(judge("settles", facts), Judgement::Held);
}
