//! Bugs that the example operator does not have, each beside a twin without it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use crashloop_manifest::{Kind, Mutant};
use crashloop_reconcile::{Effect, Expiry, ObjectName, Outage, Plan, Step, When};
use crashloop_sim::{Objects, Simulation};
use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use kube::api::WatchEvent;
use kube::core::DeserializeGuard;
use kube::runtime::controller::Action;
use kube::runtime::watcher::Event;
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, Client, CustomResourceExt, ResourceExt};
use serde_json::json;

use crate::operator::site::Site;
use crate::support::*;

/// The CRD lets `replicas` be more than the Rust type can hold.
fn loosely_typed<F: Future<Output = ()> + 'static>(run: fn(Client) -> F) -> Simulation {
    let mut crd = json!(Site::crd());
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["spec"]["properties"]["replicas"] = json!({"type": "integer"});
    Simulation::new(run).given(crd)
}

#[test]
fn an_object_that_cannot_be_decoded_must_not_block_the_others() {
    let steps = || [apply_with("a", "spec.replicas", 256), Step::restart(), apply("b")];
    let strict = loosely_typed(|client| {
        let reconcile = |site: Arc<Site>, client: Arc<Client>| async move {
            put(&client, site.content()).await
        };
        Controller::new(Api::all(client.clone()), Default::default())
            .run(reconcile, |_, _, _| Action::await_change(), Arc::new(client))
            .for_each(|_| async {})
    });
    assert_violated(&run(&strict, steps()), "others-go-on", "Site default/b");
    let guarded = loosely_typed(|client| {
        let reconcile = |site: Arc<DeserializeGuard<Site>>, client: Arc<Client>| async move {
            let Ok(site) = &site.0 else { return Ok(Action::await_change()) };
            put(&client, site.content()).await
        };
        Controller::new(Api::all(client.clone()), Default::default())
            .run(reconcile, |_, _, _| Action::await_change(), Arc::new(client))
            .for_each(|_| async {})
    });
    assert_held(&run(&guarded, steps()), "others-go-on");
}

#[test]
fn a_site_that_came_too_late_for_what_it_needs_is_not_blocked_by_a_mutated_one() {
    let needing = reconciling(|site, client| async move {
        match maps(&client).get_opt("theme").await? {
            Some(_) => put(&client, site.content()).await,
            None => Ok(Action::await_change()),
        }
    });
    let metadata = json!({"name": "theme", "namespace": "default"});
    let theme = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let add = || Step::apply(Mutant::unchanged(theme.clone()));
    let remove = || Step::delete(ObjectName::of(&theme));
    let mutated = || apply_with("b", "spec.replicas", 2);
    let raced = [add(), apply("a"), remove().at(When::AtOnce), mutated()];
    assert_held(&run(&needing, raced), "others-go-on");
    let missed = [add(), outage(Outage::Down, 2), apply("a"), remove(), mutated()];
    assert_held(&run(&needing, missed), "others-go-on");
}

#[test]
fn a_site_that_is_dropped_after_a_fault_is_not_blocked_by_a_mutated_one() {
    let giving_up = reconciling(|site, client| async move {
        put(&client, site.content()).await.or(Ok(Action::await_change()))
    });
    let failure = fault("patch", "configmaps", Effect::Fail);
    let steps = [apply_with("b", "spec.replicas", 2), apply("a"), failure];
    assert_violated(&run(&giving_up, steps), "same-end-state", "ConfigMap default/a");
}

/// Keeps a route for each site by following events, with no finalizer.
async fn follow(client: Client, sweeps_after_listing: bool) {
    let mut events =
        watcher(Api::<Site>::all(client.clone()), Default::default()).default_backoff().boxed();
    let mut listed = BTreeSet::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::Apply(site) | Event::InitApply(site)) => {
                listed.insert(site.route_name());
                put(&client, site.route("")).await.unwrap();
            }
            Ok(Event::Delete(site)) => {
                drop(maps(&client).delete(&site.route_name(), &Default::default()).await)
            }
            Ok(Event::InitDone) if sweeps_after_listing => {
                let routes = maps(&client).list(&Default::default()).await.unwrap();
                for name in
                    routes.iter().map(ResourceExt::name_any).filter(|it| !listed.contains(it))
                {
                    maps(&client).delete(&name, &Default::default()).await.unwrap();
                }
            }
            _ => {}
        }
    }
}

#[test]
fn a_deletion_while_the_watch_was_cut_must_not_be_missed() {
    let steps = |expiry| {
        [apply("a"), outage(Outage::Cut { resource: "sites".into(), expiry }, 1), delete("a")]
    };
    let (trusting, sweeping) = (of_sites(|it| follow(it, false)), of_sites(|it| follow(it, true)));
    assert_violated(&run(&trusting, steps(Some(Expiry::InStream))), "no-orphan", "default.a");
    assert_held(&run(&sweeping, steps(Some(Expiry::InStream))), "no-orphan");
    // A watch that can resume loses nothing.
    assert_held(&run(&trusting, steps(None)), "no-orphan");
}

/// Watches by hand. After a 410 it lists again, or else goes on asking for the same version.
async fn watch_by_hand(client: Client, lists_again: bool) {
    let sites = Api::<Site>::all(client.clone());
    let mut version = None;
    loop {
        if version.is_none() {
            let list = sites.list(&Default::default()).await.unwrap();
            for site in &list {
                put(&client, site.content()).await.unwrap();
            }
            version = list.metadata.resource_version;
        }
        let from = version.clone().unwrap();
        // A 410 as the status of the response ends here.
        let mut events = sites.watch(&Default::default(), &from).await.unwrap().boxed();
        while let Some(Ok(event)) = events.next().await {
            match event {
                WatchEvent::Added(site) | WatchEvent::Modified(site) => {
                    version = site.resource_version();
                    put(&client, site.content()).await.unwrap();
                }
                WatchEvent::Error(_) if lists_again => version = None,
                _ => {}
            }
        }
        tokio::time::sleep(Duration::from_secs(5)).await;
    }
}

#[test]
fn a_410_repeats_until_the_controller_lists_again() {
    let cut = |expiry| outage(Outage::Cut { resource: "sites".into(), expiry: Some(expiry) }, 1);
    let steps = |expiry| [apply("a"), cut(expiry), apply("b")];
    let stubborn = of_sites(|it| watch_by_hand(it, false));
    let report = run(&stubborn, steps(Expiry::InStream));
    assert_violated(&report, "same-end-state", "ConfigMap default/b");
    let sound = of_sites(|it| watch_by_hand(it, true));
    assert_held(&run(&sound, steps(Expiry::InStream)), "same-end-state");
    // A stored finding may hold the form that is no longer generated.
    assert_violated(&run(&sound, steps(Expiry::AsStatus)), "no-crash", "too old resource version");
}

#[test]
fn no_generated_410_is_the_status_of_a_response() {
    let sound = of_sites(|it| watch_by_hand(it, true));
    let kinds = Kind::from_crd(&json!(Site::crd())).unwrap();
    let mut plan = Plan::new(&kinds, vec![json!(Site::sample())]).unwrap();
    plan.learn(&sound.histories(&[plan.lifecycle()]).unwrap()[0].0);
    let expiries = plan.faulted().into_iter().flatten().filter_map(|step| match step {
        Step::Outage { of: Outage::Cut { expiry, .. }, .. } => expiry,
        _ => None,
    });
    let mut expiries: Vec<_> = expiries.collect();
    expiries.dedup();
    assert_eq!(expiries, [Expiry::InStream]);
}

#[test]
fn an_invariant_is_not_shown_the_api_servers_own_objects() {
    let sound = reconciling(|site, client| async move { put(&client, site.content()).await });
    let sound =
        sound.always("no Service", |objects: &Objects| objects.list::<Service>().is_empty());
    assert_held(&run(&sound, [apply("a")]), "invariant");
}

#[test]
fn a_stale_list_brings_a_deleted_object_back() {
    let telling = reconciling(|site, client| async move { put(&client, site.content()).await });
    let steps =
        vec![apply("a"), delete("a"), Step::restart(), fault("list", "sites", Effect::Stale)];
    let delay = fault("watch", "sites", Effect::Delay);
    let case = crashloop_core::Case::new([steps, vec![delay]].concat());
    let (run, _) = &telling.histories(&[case]).unwrap()[0];
    let words: Vec<_> = run.facts().map(ToString::to_string).collect();
    let stale =
        words.iter().position(|it| it == "list sites: its reply is stale").expect("it fires");
    assert!(
        words[stale..].contains(&"patch configmaps default/a-content: 201".into()),
        "{words:?}"
    );
}

#[test]
fn a_conflict_must_not_be_swallowed() {
    async fn label(site: Arc<Site>, client: Client, swallows: bool) -> Outcome {
        if maps(&client).get_opt(&site.content().name_any()).await?.is_none() {
            put(&client, site.content()).await?;
        }
        let mut content = maps(&client).get(&site.content().name_any()).await?;
        content.labels_mut().insert("site".into(), site.name_any());
        match maps(&client).replace(&content.name_any(), &Default::default(), &content).await {
            Err(error) if !swallows => Err(error),
            _ => Ok(Action::await_change()),
        }
    }
    let steps = || [apply("a"), fault("update", "configmaps", Effect::Conflict)];
    let swallowing = run(&reconciling(|site, client| label(site, client, true)), steps());
    assert_violated(&swallowing, "same-end-state", "metadata.labels.site of ConfigMap");
    assert_held(
        &run(&reconciling(|site, client| label(site, client, false)), steps()),
        "same-end-state",
    );
}

#[test]
fn a_lost_reply_must_not_leave_two_children() {
    let careless = reconciling(|site, client| async move {
        let mut child = site.content();
        child.metadata.generate_name = child.metadata.name.take();
        maps(&client).create(&Default::default(), &child).await?;
        Ok(Action::await_change())
    });
    let report = run(&careless, [apply("a"), fault("create", "configmaps", Effect::LoseReply)]);
    assert_violated(&report, "same-end-state", "ConfigMap default/a-content*2 exists");
}

#[test]
fn a_panic_in_a_spawned_task_counts_though_the_controller_goes_on() {
    let careless = reconciling(|site, client| async move {
        tokio::spawn(async {
            Duration::from_secs(1).checked_sub(Duration::MAX).expect("time left")
        });
        put(&client, site.content()).await
    });
    assert_violated(&run(&careless, [apply("a")]), "no-crash", "panic: time left (bugs.rs:");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_stack_overflow_is_a_finding_and_spares_the_test() {
    fn depth(frames: u64) -> u64 {
        let frame = std::hint::black_box([frames; 1000]);
        if frame[0] == u64::MAX { 0 } else { depth(frames + 1) + std::hint::black_box(frame)[1] }
    }
    let endless = reconciling(|site, client| async move {
        put(&client, content_with(&site, "depth", depth(0))).await
    });
    assert_violated(&run(&endless, [apply("a")]), "no-crash", "stack overflow");
}

fn announced_sites_have_content(objects: &Objects) -> bool {
    let announced =
        objects.list::<Site>().into_iter().filter(|site| !site.annotations().is_empty());
    announced
        .into_iter()
        .all(|site| objects.get::<ConfigMap>("default", &site.content().name_any()).is_some())
}

#[test]
fn an_invariant_is_held_after_each_write_or_only_in_the_end() {
    let hasty = || {
        reconciling(|site, client| async move {
            patch(&client, &site, json!({"metadata": {"annotations": {"ready": "yes"}}})).await?;
            put(&client, site.content()).await
        })
    };
    let always = hasty().always("ready means content", announced_sites_have_content);
    assert_violated(&run(&always, [apply("a")]), "invariant", "ready means content");
    let eventually = hasty().eventually("ready means content", announced_sites_have_content);
    assert_held(&run(&eventually, [apply("a")]), "invariant");
    let asserting = hasty().eventually("no content", |objects| {
        assert!(objects.list::<ConfigMap>().is_empty(), "there is some");
        true
    });
    assert_violated(&run(&asserting, [apply("a")]), "invariant", "there is some");
}

#[test]
fn an_invariant_that_the_user_breaks_need_only_be_mended_in_the_end() {
    fn is_current(objects: &Objects) -> bool {
        let (sites, maps) = (objects.list::<Site>(), objects.list::<ConfigMap>());
        sites.iter().zip(maps).all(|(site, map)| map.data == site.content().data)
    }
    let steps = || [apply("a"), apply_with("a", "spec.replicas", 3)];
    let diligent = reconciling(|site, client| async move { put(&client, site.content()).await });
    assert_held(&run(&diligent.always("current", is_current), steps()), "invariant");
    let lazy = reconciling(|site, client| async move {
        let _ = maps(&client).create(&Default::default(), &site.content()).await;
        Ok(Action::await_change())
    });
    assert_violated(&run(&lazy.always("current", is_current), steps()), "invariant", "current");
}
