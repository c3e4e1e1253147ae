//! The checks for bugs that do not crash. Each finds its bug, and spares the awkward styles.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use crashloop_core::{Case, Replay, Verdict};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Kind, Mutant};
use crashloop_reconcile::Plan;
use crashloop_sim::Simulation;
use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, CustomResourceExt, ResourceExt};
use serde_json::json;

use crate::operator::simulation;
use crate::operator::site::Site;
use crate::shop::{Habit, shops};
use crate::support::{assert_held, assert_violated, is_full, maps, of_sites, put, reconciling};

/// About the first round.
const CASES: u64 = 40;

#[track_caller]
fn assert_found(simulation: impl Fn() -> Simulation, check: &str, words: &str, is_advice: bool) {
    let report = simulation().cases(CASES).findings_max(1).search().unwrap();
    let finding = assert_violated(&report, check, words);
    assert!(finding.advice == is_advice && finding.case.steps.len() <= 3, "{report}");
    let replay = simulation().try_replay(finding).unwrap();
    assert!(matches!(replay, Replay::Fails { identical: true, .. }), "{replay}");
}

#[test]
fn a_child_that_is_not_watched_does_not_come_back() {
    let shops = || shops(Habit::IgnoresItsConfigMap).skip("same-end-state");
    assert_found(
        shops,
        "repairs-drift",
        "ConfigMap default/corner was deleted, and is never",
        true,
    );
}

#[test]
fn a_key_that_outlives_its_field_is_found() {
    let words = "data.banner of ConfigMap default/corner is \"Open late\", but absent when";
    assert_found(
        || shops(Habit::KeepsOldSettings).skip("same-end-state"),
        "edit-equals-create",
        words,
        true,
    );
}

#[test]
fn an_edit_that_reaches_an_immutable_field_is_no_mere_advice() {
    assert_found(|| shops(Habit::PutsVersionInSelector), "writes-accepted", "immutable", false);
}

#[test]
fn a_write_that_one_mutation_makes_invalid_is_found_unless_the_user_is_told() {
    let sample = json!(Site::sample());
    let plan = Plan::new(&Kind::from_crd(&json!(Site::crd())).unwrap(), vec![sample]).unwrap();
    let (first_round, rest) = plan.mutants();
    let has_longest_name = |it: &Mutant| it.value()["metadata"]["name"].text().len() == 253;
    let mutant = first_round.into_iter().chain(rest).find(has_longest_name).unwrap();
    let cases = plan.mutated(mutant).map(|steps| Case::seeded(steps, 1));

    let silent = reconciling(|site, client| async move { put(&client, site.content()).await });
    let report = silent.search_among(&cases).unwrap();
    assert!(assert_violated(&report, "writes-accepted", "metadata.name: Invalid value").advice);
    assert_held(&simulation(None).search_among(&cases).unwrap(), "writes-accepted");
}

#[test]
fn the_same_name_in_a_second_namespace_takes_a_child_over() {
    let words = "of ClusterRole corner is \"crashloop-second\", but \"default\" without the other";
    assert_found(|| shops(Habit::NamesRoleWithoutNamespace), "no-crosstalk", words, true);
}

#[test]
fn readiness_that_hides_unhealthy_pods_or_a_stuck_rollout_is_found() {
    let unready = "0 of the 2 Pods of Deployment default/corner are ready, but Shop";
    assert_found(|| shops(Habit::StaysReady), "honest-status", unready, true);
    let stuck = "the rollout of Deployment default/corner is stuck";
    assert_found(|| shops(Habit::CountsOnlyReadyPods), "honest-status", stuck, true);
}

#[test]
fn a_failed_job_that_looks_like_a_running_one_is_found() {
    let words = "is the same as when it is still running";
    assert_found(|| shops(Habit::WaitsForFailedJob), "honest-status", words, true);
}

#[test]
fn a_generation_that_is_never_observed_is_found() {
    assert_found(
        || shops(Habit::NeverObservesGeneration),
        "honest-status",
        "never catches up",
        true,
    );
}

#[test]
fn a_crash_on_a_child_of_an_older_release_is_found() {
    assert_found(|| shops(Habit::ExpectsAnnotations), "no-crash", "this release sets one", false);
}

#[test]
fn a_cleanup_that_creates_something_blocks_the_deletion_of_its_namespace() {
    let words = "Shop crashloop-second/corner was deleted";
    assert_found(|| shops(Habit::NeedsFarewellToFinalize), "no-stuck-finalizer", words, false);
}

#[test]
fn the_sound_operator_and_its_awkward_twins_pass_every_check() {
    use Habit::{RefusesNewVersions, RepairsAtResync, ReportsDegraded, SharesOneRole, Sound};
    for habit in [Sound, RepairsAtResync, RefusesNewVersions, ReportsDegraded, SharesOneRole] {
        let report = shops(habit).cases(if is_full() { 5000 } else { CASES }).search().unwrap();
        assert_eq!(report.verdict, Verdict::Held, "{habit:?}: {report}");
        for check in
            ["repairs-drift", "edit-equals-create", "no-crosstalk", "no-surplus", "honest-status"]
        {
            assert_held(&report, check);
        }
    }
}

/// Makes one ConfigMap with a generated name for each site, and deletes any further ones. It looks
/// for them in its cache, or else asks the API server.
fn generating(trusts_cache: bool) -> Simulation {
    of_sites(move |client| async move {
        let (cache, writer) = kube::runtime::reflector::store::<ConfigMap>();
        let events = watcher(maps(&client), Default::default());
        tokio::spawn(kube::runtime::reflector(writer, events).for_each(|_| async {}));
        cache.wait_until_ready().await.unwrap();
        let reconcile = move |site: Arc<Site>, client: Arc<kube::Client>| {
            let cached = Vec::from_iter(cache.state().iter().map(|map| ConfigMap::clone(map)));
            async move {
                let api = maps(&client);
                let mut all =
                    if trusts_cache { cached } else { api.list(&Default::default()).await?.items };
                all.retain(|map| {
                    map.owner_references().iter().any(|it| Some(&it.uid) == site.uid().as_ref())
                });
                for further in all.iter().skip(1) {
                    api.delete(&further.name_any(), &Default::default()).await?;
                }
                if all.is_empty() {
                    let mut metadata = site.content().metadata;
                    metadata.generate_name = metadata.name.take();
                    api.create(&Default::default(), &ConfigMap { metadata, ..Default::default() })
                        .await?;
                }
                Ok::<_, kube::Error>(Action::requeue(Duration::from_millis(if all.is_empty() {
                    400
                } else {
                    60_000
                })))
            }
        };
        Controller::new(Api::<Site>::default_namespaced(client.clone()), Default::default())
            .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), client.into())
            .for_each(|_| async {})
            .await;
    })
}

#[test]
fn a_second_child_made_from_a_stale_cache_is_found_though_it_is_cleaned_up() {
    assert_found(|| generating(true), "no-surplus", "it creates configmaps", false);
    assert_held(&generating(false).cases(CASES).search().unwrap(), "no-surplus");
}

/// Holds a Lease while it works. When it cannot renew that, it returns or else only logs.
fn elected(stops_when_deposed: bool) -> Simulation {
    of_sites(move |client| async move {
        let leases = Api::<Lease>::default_namespaced(client.clone());
        while !try_to_lead(&leases).await.unwrap_or(false) {
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        let renewing = async {
            while try_to_lead(&leases).await.unwrap_or(false) || !stops_when_deposed {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        };
        let working = Controller::new(
            Api::<Site>::default_namespaced(client.clone()),
            Default::default(),
        )
        .owns(maps(&client), Default::default())
        .run(
            |site, client: Arc<kube::Client>| async move { put(&client, site.content()).await },
            |_, _, _| Action::requeue(Duration::from_secs(5)),
            client.into(),
        );
        futures::future::select(pin!(renewing), pin!(working.for_each(|_| async {}))).await;
    })
}

async fn try_to_lead(leases: &Api<Lease>) -> kube::Result<bool> {
    let holder = leases.get_opt("sites").await?.and_then(|it| it.spec?.holder_identity);
    if holder.is_some_and(|it| !["", "me"].contains(&it.as_str())) {
        return Ok(false);
    }
    let spec = json!({"holderIdentity": "me", "leaseDurationSeconds": 15, "leaseTransitions": 1});
    let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "spec": spec});
    leases.patch("sites", &PatchParams::apply("test").force(), &Patch::Apply(lease)).await?;
    Ok(true)
}

#[test]
fn a_leader_that_goes_on_without_its_lease_is_found() {
    assert_found(
        || elected(false),
        "one-leader",
        "the replica that lost the Lease goes on to patch",
        false,
    );
    assert_held(&elected(true).cases(20).search().unwrap(), "one-leader");
}
