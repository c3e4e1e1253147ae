use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use crashloop_apiserver::{ApiService, Cluster};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ListParams, Patch, PatchParams, WatchEvent, WatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{finalizer, watcher};
use kube::{Api, Client, Discovery};

use crate::support::{model, yaml};

fn connect() -> (Cluster, Client) {
    let cluster = Cluster::new(model());
    (cluster.clone(), Client::new(ApiService::new(cluster), "default"))
}

async fn apply_map(maps: &Api<ConfigMap>, name: &str) -> ConfigMap {
    let patch = Patch::Apply(yaml("{apiVersion: v1, kind: ConfigMap, data: {a: b}}"));
    maps.patch(name, &PatchParams::apply("test"), &patch).await.unwrap()
}

#[tokio::test]
async fn kube_rs_discovers_pages_and_runs_its_finalizer_helper() {
    let (cluster, client) = connect();
    let discovery = Discovery::new(client.clone()).run().await.unwrap();
    assert!(discovery.get("test.example").unwrap().recommended_kind("Widget").is_some());

    let maps = Api::<ConfigMap>::default_namespaced(client);
    let map = apply_map(&maps, "a").await;
    apply_map(&maps, "b").await;
    let page = maps.list_metadata(&ListParams::default().limit(1)).await.unwrap();
    assert_eq!((page.items.len(), page.metadata.remaining_item_count), (1, Some(1)));

    let reconcile = |map| {
        finalizer(&maps, "example.com/a", Arc::new(map), |_| async {
            Ok::<_, Infallible>(Action::await_change())
        })
    };
    reconcile(map).await.unwrap();
    let held = maps.delete("a", &Default::default()).await.unwrap().unwrap_left();
    reconcile(held).await.unwrap();
    assert_eq!(maps.get_opt("a").await.unwrap(), None);
    assert!(cluster.with(|server| server.unmodelled().is_empty()));
}

#[tokio::test(start_paused = true)]
async fn kube_rs_watchers_list_then_follow_in_both_of_their_modes() {
    for config in [watcher::Config::default(), watcher::Config::default().streaming_lists()] {
        let maps = Api::<ConfigMap>::default_namespaced(connect().1);
        apply_map(&maps, "a").await;
        let mut events = watcher(maps.clone(), config).boxed();
        let mut listed = 0;
        loop {
            match events.try_next().await.unwrap().unwrap() {
                watcher::Event::InitApply(_) => listed += 1,
                watcher::Event::InitDone => break,
                _ => {}
            }
        }
        let later = async {
            tokio::time::sleep(Duration::from_secs(3600)).await;
            apply_map(&maps, "b").await
        };
        let (event, created) = tokio::join!(events.try_next(), later);
        assert!(
            listed == 1
                && matches!(event, Ok(Some(watcher::Event::Apply(seen))) if seen == created)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_quiet_watch_gets_a_bookmark_and_ends_at_its_timeout() {
    let (cluster, client) = connect();
    let (deployments, start) =
        (Api::<Deployment>::all(client.clone()), tokio::time::Instant::now());
    let events = deployments.watch(&WatchParams::default().timeout(200), "0").await.unwrap();
    apply_map(&Api::default_namespaced(client), "a").await;
    let events: Vec<_> = events.try_collect().await.unwrap();
    let latest = cluster.with(|server| server.revision().to_string());
    assert!(
        matches!(&events[..], [WatchEvent::Bookmark(it)] if it.metadata.resource_version == latest),
        "{events:?}"
    );
    assert_eq!(start.elapsed().as_secs(), 200);
}
