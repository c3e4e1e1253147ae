use crate::cases::Step;
use crate::controller::Controller;
use crate::subject::Composite;
use crate::{Release, healthy_reply, probe, scenario};
use crashloop_core::{Case, History, Search, Subject};
use crashloop_manifest::Mutator;
use crashloop_peers::{Wire, first_violation};
use crashloop_race::go;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::RefCell;

fn timeline(release: Release, steps: Vec<Step>) -> Vec<String> {
    let mut history = History::new(Vec::new()).narrated();
    let mut composite = Composite::start(release, Wire::Loopback).unwrap();
    composite.run(&Case::new(steps), &mut history).unwrap();
    history.timeline().into_iter().skip(1).map(|moment| moment.text).collect()
}

fn failure(release: Release, step: Step) -> Option<String> {
    let mut composite = Composite::start(release, Wire::Direct).unwrap();
    let violation = first_violation(&mut composite, vec![step]).unwrap();
    violation.map(|(check, violation)| format!("{check}: {}", violation.summary))
}

#[test]
fn an_error_object_deletes_every_child_and_then_crashes_every_restart() {
    let lines = timeline(Release::BUGGY, vec![Step::verbatim(200, r#"{"error":"down"}"#)]);
    assert!(lines[..2].iter().all(|line| line.starts_with("deletes the child")), "{lines:#?}");
    let is_cycle = |pair: &[String]| pair[0].contains("nil map") && pair[1].starts_with("restart");
    assert!(lines.len() == 10 && lines[2..].chunks(2).all(is_cycle), "{lines:#?}");
}

#[test]
fn a_null_status_crashes_and_an_empty_one_is_safe() {
    let ending = |body| failure(Release::BUGGY, Step::verbatim(200, body));
    assert!(ending(r#"{"status":null}"#).unwrap().contains("nil map"));
    assert_eq!(ending(r#"{"status":{}}"#), None);
}

#[test]
fn the_fix_retries_after_conflicts_and_stores_the_latest_generation() {
    let lines = timeline(Release::FIXED, vec![Step::Conflicts(2), Step::verbatim(200, "{}")]);
    assert_eq!(lines.iter().filter(|line| line.contains("meets a conflict")).count(), 2);
    assert_eq!(lines.last().unwrap(), r#"has synced; the status is {"observedGeneration":3}"#);
}

#[test]
fn the_search_finds_each_crash_within_200_cases_and_shrinks_it_to_one_edit() {
    let scenario = scenario();
    for (variant, edit) in [("buggy", "without status"), ("upstream-fix-null-child", "children[")] {
        let outcome = scenario.search(scenario.variant(variant).unwrap(), &Search::new(1)).unwrap();
        let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
        assert!((2..=200).contains(&finding.first_case), "{finding}");
        assert!(finding.steps.len() == 1 && finding.steps[0].contains(edit), "{finding}");
        assert_eq!(finding.case.steps[0]["reply"]["edits"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_failure_that_is_hidden_or_put_in_the_status_is_a_finding() {
    let in_the_status = |controller: &mut Controller, why: &str| {
        controller.update_status(&[("error".to_owned(), why.into())].into_iter().collect())
    };
    let ending = |report| failure(Release { report, ..Release::FIXED }, Step::verbatim(500, ""));
    assert!(ending(in_the_status).unwrap().ends_with("goes into the status"));
    assert!(ending(|_, _| Ok(())).unwrap().ends_with("leaves no Warning Event"));
    assert_eq!(ending(Release::FIXED.report), None);
}

#[test]
fn a_fix_that_always_allocates_loses_the_hooks_status() {
    let vet = |reply: &mut crate::reply::Reply| {
        reply.status = go::Map::make();
        Ok(())
    };
    let ending = failure(Release { vet, ..Release::FIXED }, Step::Conflicts(0));
    assert!(ending.unwrap().starts_with("status-follows-hook"));
}

#[test]
fn the_fix_holds_for_any_reply() {
    let probe = RefCell::new(probe(Release::FIXED).unwrap());
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let holds = |reply: serde_json::Value| {
        proptest::prop_assert_eq!(probe.borrow_mut()(reply.to_string().as_bytes()), None);
        Ok(())
    };
    TestRunner::new(config).run(&Mutator::json(healthy_reply()).strategy(), holds).unwrap();
}
