//! Correct behaviour that looks odd, and must never be a finding.

use std::sync::Arc;
use std::time::Duration;

use crashloop_core::Case;
use crashloop_reconcile::{Effect, Outage, Step, When};
use crashloop_sim::Simulation;
use futures::StreamExt;
use k8s_openapi::jiff::Timestamp;
use kube::api::ListParams;
use kube::runtime::controller::Action;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use crate::operator::site::Site;
use crate::support::*;

#[test]
fn a_retry_after_half_an_hour_is_waited_for() {
    let slow = retrying(Duration::from_mins(30), |site, client| async move {
        put(&client, site.content()).await
    });
    let report = run(&slow, [apply("a"), fault("patch", "configmaps", Effect::Fail)]);
    assert_held(&report, "same-end-state");
}

#[test]
fn a_heartbeat_and_a_quick_requeue_count_as_settled() {
    let beating = reconciling(|site, client| async move {
        put(&client, content_with(&site, "checked", Timestamp::now())).await?;
        Ok(Action::requeue(Duration::from_millis(500)))
    });
    assert_held(&run(&beating, [apply("a")]), "settles");
}

#[test]
fn an_ignored_field_may_change_for_ever() {
    let counting = reconciling(|site, client| async move {
        put(&client, content_with(&site, "attempt", fastrand::u32(..))).await?;
        Ok(Action::requeue(Duration::from_secs(10)))
    });
    assert_held(&run(&counting.ignore("data.attempt"), [apply("a")]), "settles");
}

#[test]
fn the_last_good_child_may_be_any_that_the_controller_saw() {
    let careful = reconciling(|site, client| async move {
        if site.spec.title.is_empty() {
            return Ok(Action::await_change());
        }
        put(&client, site.content()).await
    });
    let (good, bad) = (apply_with("a", "spec.replicas", 3), apply_with("a", "spec.title", ""));
    assert_held(&run(&careful, [apply("a"), outage(Outage::Down, 2), good, bad]), "same-end-state");
}

#[test]
fn whichever_object_comes_first_may_win() {
    let claiming = reconciling(|site, client| async move {
        let mut claim = content_with(&site, "winner", site.name_any());
        (claim.metadata.name, claim.metadata.owner_references) = (Some("claim".into()), None);
        match maps(&client).create(&Default::default(), &claim).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            result => drop(result?),
        }
        Ok(Action::await_change())
    });
    let lag = fault("create", "configmaps", Effect::Fail);
    let second = apply("b").at(When::AtOnce);
    assert_held(&run(&claiming, [apply("a"), lag, second]), "same-end-state");
    // The claim is shared, so it is no orphan either.
    assert_held(&run(&claiming, [apply("a"), delete("a")]), "no-orphan");
}

async fn one_child_named(site: Arc<Site>, client: Client, name: Option<String>) -> Outcome {
    let mine = ListParams::default().labels(&format!("site={}", site.name_any()));
    if maps(&client).list(&mine).await?.items.is_empty() {
        let mut child = content_with(&site, "uid", site.uid().unwrap_or_default());
        (child.metadata.name, child.metadata.generate_name) = (name, Some("child-".into()));
        child.labels_mut().insert("site".into(), site.name_any());
        maps(&client).create(&Default::default(), &child).await?;
    }
    Ok(Action::await_change())
}

#[test]
fn generated_and_random_names_and_uids_are_no_difference() {
    let steps = || {
        [
            apply("a"),
            fault("create", "configmaps", Effect::Kill),
            delete("a"),
            apply("a"),
            apply("b"),
        ]
    };
    let generated = run(&reconciling(|site, client| one_child_named(site, client, None)), steps());
    assert_held(&generated, "same-end-state");
    let random = reconciling(|site, client| {
        one_child_named(site, client, Some(format!("x{}", fastrand::u32(..))))
    });
    let random = run(&random, steps());
    assert_held(&random, "same-end-state");
    assert_eq!(random.varying, ["metadata.name of ConfigMap"]);
}

#[test]
fn a_finalizer_may_wait_for_the_objects_that_use_its_object() {
    let protective = reconciling(|site, client| async move {
        if site.metadata.deletion_timestamp.is_none() {
            return patch(&client, &site, json!({"metadata": {"finalizers": ["a.io/used"]}})).await;
        }
        let all = Api::<Site>::all(client.clone()).list(&Default::default()).await?;
        if all.iter().any(|other| other.metadata.deletion_timestamp.is_none()) {
            return Ok(Action::requeue(Duration::from_secs(30)));
        }
        patch(&client, &site, json!({"metadata": {"finalizers": null}})).await
    });
    assert_held(&run(&protective, [apply("a"), apply("b"), delete("a")]), "no-stuck-finalizer");
}

#[test]
fn a_deliberate_exit_is_followed_by_a_restart() {
    let fragile = of_sites(|client| async move {
        while let Ok(sites) = Api::<Site>::all(client.clone()).list(&Default::default()).await {
            for site in sites {
                let Ok(_) = put(&client, site.content()).await else { return };
            }
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    });
    let steps = [apply("a"), fault("list", "sites", Effect::Fail), Step::restart()];
    assert_held(&run(&fragile, steps), "same-end-state");
}

/// Makes sure that its CRD is installed before it begins, as many controllers do.
fn probing(give_up: fn()) -> Simulation {
    of_sites(move |client| async move {
        let sites = Api::<Site>::all(client.clone());
        if sites.list(&ListParams::default().limit(1)).await.is_err() {
            give_up();
        }
        let mut seen = watcher(sites, Default::default()).applied_objects().boxed();
        while let Some(Ok(site)) = seen.next().await {
            put(&client, site.content()).await.expect("the server is up");
        }
    })
}

#[test]
fn to_panic_on_a_failed_call_is_sound_only_while_starting() {
    let panicking = probing(|| panic!("is the CRD installed?"));
    let early = run(&panicking, [fault("list", "sites", Effect::Fail), apply("a")]);
    assert_held(&early, "same-end-state");
    let late = run(&panicking, [apply("a"), fault("patch", "configmaps", Effect::Fail)]);
    assert_violated(&late, "no-crash", "the server is up");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn to_end_the_process_is_sound_after_a_fault_but_not_over_one_object() {
    let failed = Case::new(vec![fault("list", "sites", Effect::Fail), apply("a")]);
    let cases = [Case::new(vec![apply("a")]), failed];
    let report = probing(|| std::process::exit(1)).search_among(&cases).unwrap();
    assert_held(&report, "settles");
    assert!(report.to_string().contains("its restart is not tested, in 1 case"), "{report}");
    let fussy = reconciling(|site, client| async move {
        if site.spec.title.is_empty() {
            std::process::exit(1);
        }
        put(&client, site.content()).await
    });
    let report = run(&fussy, [apply_with("a", "spec.title", "")]);
    assert_violated(&report, "no-crash", "ends the process (exit status: 1)");
}
