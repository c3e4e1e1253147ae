//! Runs on a real API server with a controller manager.

use crashloop_apiserver::{Reach, WorkloadFault};
use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::*;
use crate::cluster::request::{get, send};

const NAMESPACES: &str = "/api/v1/namespaces";
const LISTS: [&str; 12] = [
    NAMESPACES,
    "/api/v1/nodes",
    "/api/v1/pods",
    "/api/v1/configmaps",
    "/api/v1/serviceaccounts",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
    "/api/v1/endpoints",
    "/api/v1/events",
    "/apis/apps/v1/controllerrevisions",
    "/apis/batch/v1/jobs",
    "/apis/discovery.k8s.io/v1/endpointslices",
];

fn named(name: &str, spec: Value) -> Value {
    let mut object = json!({"metadata": {"name": name}});
    object.set("spec", spec);
    object
}

fn stateful_set(replicas: i32) -> Value {
    let labels = json!({"app": "db"});
    let containers = json!([{"name": "a", "image": "a"}]);
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
    let pod = json!({"containers": containers, "nodeSelector": {"pool": "db"}});
    named(
        "db",
        json!({
            "replicas": replicas, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
            "volumeClaimTemplates": [named("data", claim)],
        }),
    )
}

async fn contents(api: &dyn Api) -> Vec<String> {
    let mut contents = Vec::new();
    for path in LISTS {
        let list = send(api, "GET", path, &Value::Null).await.unwrap();
        let names = list["items"].items().iter().map(|it| &it["metadata"]);
        contents.extend(
            names.map(|it| format!("{path} {}/{}", it["namespace"].text(), it["name"].text())),
        );
    }
    contents
}

#[test]
#[ignore = "needs kube-apiserver, etcd and kube-controller-manager"]
fn nothing_that_a_controller_manager_did_reaches_the_next_run() {
    let plane = ControlPlane::start().unwrap();
    let maps = "/api/v1/namespaces/shop/configmaps";
    for (collection, name) in [(NAMESPACES, "shop"), (maps, "settings")] {
        plane.client().send(&Call::new("POST", collection, &named(name, Value::Null))).unwrap();
    }
    let managed = Managed::start(&plane, [(NAMESPACES, "shop"), (maps, "settings")].into_iter());
    let managed = Arc::new(managed.unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let server = plane.api();
        let before = contents(&server).await;
        let mut tracker = Arc::new(Tracker::managed(server.clone(), Arc::clone(&managed)));
        // In the second run the fault of the first is over, and an installed namespace is deleted.
        for is_second in [false, true] {
            tracker = Arc::new(tracker.for_next_run());
            let run = Arc::clone(&tracker);
            let api = move |call| Arc::clone(&run).send(call).boxed();
            let workloads = managed.manager.workloads(true);
            assert!(!workloads.has_work());
            let sets = "/apis/apps/v1/namespaces/new/statefulsets";
            let pod =
                json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]});
            let service = json!({"selector": {"app": "db"}, "ports": [{"port": 80}]});
            for (collection, object) in [
                (NAMESPACES, named("new", Value::Null)),
                (sets, stateful_set(1)),
                ("/api/v1/namespaces/new/services", named("db", service)),
                (
                    "/apis/batch/v1/namespaces/new/jobs",
                    named("long", json!({"template": {"spec": pod}})),
                ),
            ] {
                send(&api, "POST", collection, &object).await.unwrap();
            }
            assert!(workloads.has_work());
            while workloads.advance().await {}
            let set = get(&api, &format!("{sets}/db")).await.unwrap().unwrap();
            assert_eq!(set["status"]["readyReplicas"], 1);
            let label = json!({"metadata": {"labels": {"role": "leader"}}});
            send(&api, "PATCH", "/api/v1/namespaces/new/pods/db-0", &label).await.unwrap();
            workloads.inject(WorkloadFault::Unready, Reach::All);
            if is_second {
                send(&api, "DELETE", "/api/v1/namespaces/shop", &Value::Null).await.unwrap();
                send(&api, "PATCH", &format!("{sets}/db"), &stateful_set(i32::MAX))
                    .await
                    .unwrap_err();
            }
            while workloads.advance().await {}
            assert!(workloads.has_struck(WorkloadFault::Unready));
            assert_eq!(get(&api, &format!("{maps}/settings")).await.unwrap().is_none(), is_second);
            let doubts = tracker.wipe().await;
            assert_eq!(doubts.len(), usize::from(is_second), "{doubts:?}");
            assert!(doubts.iter().all(|it| it.contains("more than 20 Pods")), "{doubts:?}");
            assert_eq!(contents(&server).await, before);
        }
    });
}
