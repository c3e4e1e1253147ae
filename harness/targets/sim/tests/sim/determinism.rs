//! One case gives one history, and a controller that breaks this is told.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crashloop_core::{Case, Choices, Reproduction};
use crashloop_manifest::Kind;
use crashloop_reconcile::{Effect, Plan, Run, Step};
use crashloop_sim::Simulation;
use kube::{Client, CustomResourceExt};
use serde_json::json;

use crate::operator::bug::Bug;
use crate::operator::simulation;
use crate::operator::site::Site;
use crate::support::*;

/// Each call has a worker process of its own.
fn histories(simulation: &Simulation, cases: &[Case<Step>]) -> Vec<Run> {
    simulation.histories(cases).unwrap().into_iter().map(|(run, _)| run).collect()
}

#[test]
fn separate_processes_give_one_history_for_each_seed() {
    let (seeds, processes) = if is_full() { (20, 20) } else { (4, 3) };
    let kinds = Kind::from_crd(&json!(Site::crd())).unwrap();
    let mut plan = Plan::new(&kinds, vec![json!(Site::sample())]).unwrap();
    let operator = simulation(None);
    plan.learn(&histories(&operator, &[plan.lifecycle()])[0]);
    let case = |seed| {
        let mut case = plan.random(&mut Choices::from_seed(seed), &mut Choices::from_seed(!seed));
        // Reconciles that run side by side are what makes the order of a hash map matter.
        case.steps.splice(..0, plan.burst(4));
        case
    };
    let cases: Vec<_> = (0..seeds).map(case).collect();
    let first = histories(&operator, &cases);
    for _ in 1..processes {
        assert!(histories(&operator, &cases) == first);
    }
    let distinct: BTreeSet<_> = first.iter().map(|run| format!("{run:?}")).collect();
    assert_eq!(distinct.len(), cases.len());
}

async fn uses_every_cured_source(site: Arc<Site>, client: Client) -> Outcome {
    let (began, now) = (Instant::now(), SystemTime::now());
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(began.elapsed().as_secs(), 3);
    let order = (HashSet::<u8>::from_iter(0..20), ahash::AHashSet::<u8>::from_iter(0..20));
    let mut picks = Vec::new();
    for _ in 0..20 {
        picks.push(tokio::select! { () = async {} => 0, () = async {} => 1 });
        picks.push(futures::select! { () = futures::future::ready(()) => 0, () = futures::future::ready(()) => 1 });
    }
    let all = format!("{now:?} {order:?} {picks:?} {}", fastrand::u64(..));
    put(&client, content_with(&site, "all", all)).await
}

#[test]
fn clocks_hash_maps_and_random_choices_follow_from_the_seed() {
    let simulation = reconciling(uses_every_cured_source);
    let cases = [1, 1, 2].map(|seed| Case::seeded(vec![apply("a")], seed));
    let runs = histories(&simulation, &cases);
    assert!(runs[0] == runs[1] && runs == histories(&simulation, &cases));
    let report = run(&simulation, [apply("a"), Step::restart()]);
    assert_held(&report, "same-end-state");
    assert_eq!((report.varying, report.inexact), (vec!["data.all of ConfigMap".to_owned()], None));
}

#[test]
fn a_controller_that_is_not_deterministic_is_told_so() {
    let leaky = || {
        reconciling(|site, client| async move {
            put(&client, content_with(&site, "pid", std::process::id())).await
        })
    };
    let words =
        "not deterministic: in two runs of one case, data.pid of ConfigMap default/a-content";
    assert_inconclusive(&run(&leaky(), [apply("a")]), words);
    let allowed = run(&leaky().allow_nondeterminism(), [apply("a")]);
    assert_held(&allowed, "settles");
    assert!(allowed.to_string().contains(words));
}

#[test]
fn a_leak_that_differs_only_between_processes_is_seen_too() {
    let leaky = reconciling(|site, client| async move {
        put(&client, content_with(&site, "parent", std::os::unix::process::parent_id())).await
    });
    assert_inconclusive(&run(&leaky, [apply("a")]), "not deterministic");
}

#[test]
fn with_no_worker_it_still_finds_bugs_and_does_not_claim_exactness() {
    let steps = [apply("a"), fault("patch", "configmaps", Effect::Kill)];
    let search = move || run(&simulation(Some(Bug::AssumesToken)), steps);
    let report = std::thread::spawn(search).join().unwrap();
    let finding = assert_violated(&report, "same-end-state", "Secret default/a-token is missing");
    assert!(matches!(finding.reproduction, Reproduction::Rate { reproduced: 1.., .. }));
    assert!(report.to_string().contains("does not run on the test's own thread"), "{report}");
}
