use crate::cases::{Step, pair, six, with_annotations, without_annotations};
use crate::subject::Catalog;
use crate::{Release, mutator, probe, scenario};
use crashloop_core::{Case, History, Moment, Search, Subject};
use crashloop_peers::{Wire, first_violation};
use crashloop_race::go;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use std::cell::RefCell;
use std::time::Duration;

fn timeline(release: Release, steps: Vec<Step>) -> Vec<Moment> {
    let mut history = History::new(Vec::new()).narrated();
    let mut catalog = Catalog::start(release, Wire::Loopback).unwrap();
    catalog.run(&Case::new(steps), &mut history).unwrap();
    history.timeline()
}

fn times(timeline: &[Moment], words: &str) -> Vec<u64> {
    timeline.iter().filter(|it| it.text.contains(words)).map(|it| it.at_ms / 1000).collect()
}

fn failed_check(release: Release, steps: Vec<Step>) -> Option<&'static str> {
    let mut catalog = Catalog::start(release, Wire::Direct).unwrap();
    first_violation(&mut catalog, steps).unwrap().map(|(check, _)| check)
}

#[test]
fn six_instances_crash_it_six_times_and_then_every_binding_is_ready() {
    let timeline = timeline(Release::BUGGY, six(without_annotations));
    assert_eq!(times(&timeline, "nil map").len(), 6);
    let ready = |it: &&Moment| it.text.starts_with("Binding") && it.text.ends_with("ends Ready");
    assert_eq!(timeline.iter().filter(ready).count(), 6);
}

#[test]
fn a_binding_that_arrives_after_the_provision_is_safe() {
    let [binding, instance] = pair(without_annotations(1), 1, true);
    assert_eq!(failed_check(Release::BUGGY, vec![instance, Step::Pause, binding]), None);
}

#[test]
fn without_the_trigger_a_binding_waits_for_its_back_off() {
    let bound_at = |release| {
        times(&timeline(release, pair(without_annotations(1), 1, false).into()), "binds app-1")
    };
    assert_eq!((bound_at(Release::FIXED), bound_at(Release::BEFORE_TRIGGER)), (vec![1], vec![30]));
}

#[test]
fn the_search_finds_the_crash_within_200_cases_and_shrinks_it_to_one_edit() {
    let scenario = scenario();
    let outcome = scenario.search(scenario.variant("buggy").unwrap(), &Search::new(1)).unwrap();
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert!((2..=200).contains(&finding.first_case), "{finding}");
    let steps = [
        "create Binding default/app-1 without metadata.annotations",
        "create Instance default/db-1",
    ];
    assert_eq!(finding.steps, steps);
}

#[test]
fn a_fix_that_always_allocates_loses_annotations() {
    let overwrite = |annotations: &mut go::Map<_, _>, time| {
        *annotations = [("reconciliationTriggered".to_owned(), time)].into_iter().collect();
    };
    let release = Release { trigger: Some(overwrite), ..Release::FIXED };
    let steps = six(with_annotations(json!({ "a": "b" })));
    assert_eq!(failed_check(release, steps.clone()), Some("annotations-kept"));
    assert_eq!(failed_check(Release::FIXED, steps), None);
}

#[test]
fn a_back_off_of_hours_with_no_trigger_leaves_bindings_waiting() {
    let slow = |release| Release { back_off_first: Duration::from_secs(7200), ..release };
    let steps = six(without_annotations);
    assert_eq!(failed_check(slow(Release::BEFORE_TRIGGER), steps.clone()), Some("bindings-ready"));
    assert_eq!(failed_check(slow(Release::FIXED), steps), None);
}

#[test]
fn the_fix_holds_for_any_admissible_binding() {
    let probe = RefCell::new(probe(Release::FIXED).unwrap());
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let holds = |binding| {
        proptest::prop_assert_eq!(probe.borrow_mut()(&binding), None);
        Ok(())
    };
    TestRunner::new(config).run(&mutator().strategy(), holds).unwrap();
}
