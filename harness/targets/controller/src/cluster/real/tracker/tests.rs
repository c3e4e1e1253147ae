//! The tracker in front of a server with no garbage collector, whose responses can be late.

use std::sync::atomic::{AtomicUsize, Ordering};

use crashloop_apiserver::{ApiServer, Background, Cluster, ControlPlane};
use futures::FutureExt;
use tokio::sync::Notify;

use super::*;

const NAMESPACES: &str = "/api/v1/namespaces";
const MAPS: &str = "/api/v1/namespaces/shop/configmaps";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/widgets";
/// The response to a request with this header waits for `Network::release`.
const LATE: &str = "x-late";

/// What lies between the tracker and the server.
#[derive(Default)]
struct Network {
    applied: Notify,
    release: Notify,
    /// How many more deletes and gets of an object fail. Deleting `owner` never does.
    failing_deletes: AtomicUsize,
    failing_gets: AtomicUsize,
}

impl Network {
    async fn pass(self: Arc<Self>, server: Arc<dyn Api>, call: Call) -> Answer {
        let fails = |left: &AtomicUsize| {
            left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |it| it.checked_sub(1)).is_ok()
        };
        let is_spared = call.name == "owner";
        if !is_spared && call.verb == Verb::Delete && fails(&self.failing_deletes)
            || call.verb == Verb::Get && fails(&self.failing_gets)
        {
            return Status::internal("etcd is away").into();
        }
        let is_late = call.request().headers().contains_key(LATE);
        let answer = server.send(call).await;
        if is_late {
            self.applied.notify_one();
            self.release.notified().await;
        }
        answer
    }
}

struct Rig {
    server: Arc<dyn Api>,
    network: Arc<Network>,
    tracker: Arc<Tracker>,
}

impl Rig {
    async fn on_the_model() -> Self {
        let mut server = ApiServer::new();
        server.set_background(Background::Manual);
        Self::on(Arc::new(Cluster::new(server))).await
    }

    /// The namespace `shop` and its ConfigMap `old` are there before the first run.
    async fn on(server: Arc<dyn Api>) -> Self {
        server.send(create_namespace("shop")).await;
        server.send(create("old", json!({}))).await;
        let network = Arc::<Network>::default();
        let (to, through) = (Arc::clone(&server), Arc::clone(&network));
        let api = move |call: Call| Arc::clone(&through).pass(Arc::clone(&to), call).boxed();
        Self { server, network, tracker: Arc::new(Tracker::new(Arc::new(api))) }
    }

    async fn send(&self, call: Call) -> Answer {
        Arc::clone(&self.tracker).send(call).await
    }

    /// The server takes `first` and then `second`, but the response to `second` arrives first.
    async fn overtake(&self, first: Call, second: Call) {
        let overtaking = async {
            self.network.applied.notified().await;
            self.send(second).await;
            self.network.release.notify_one();
        };
        tokio::join!(self.send(first.with_header(LATE, "yes")), overtaking);
    }

    /// Wipes, and begins another run.
    async fn next_run(&mut self) -> Vec<String> {
        let doubts = self.tracker.wipe().await;
        self.tracker = Arc::new(self.tracker.for_next_run());
        doubts
    }

    /// Creates the ConfigMap `owner`, and returns the metadata of a child of it.
    async fn create_owner(&self) -> Value {
        self.send(create("owner", json!({"labels": {"role": "owner"}}))).await;
        let owner = get(&*self.server, &member("owner")).await.unwrap().unwrap();
        let uid = &owner["metadata"]["uid"];
        json!({"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]})
    }

    async fn create_owner_and_child(&self) {
        let owned = self.create_owner().await;
        self.send(create("child", owned)).await;
    }

    /// The namespaces and the ConfigMaps, less what differs for an object that is created again.
    async fn contents(&self) -> Vec<Value> {
        let mut contents = Vec::new();
        for collection in [NAMESPACES, MAPS] {
            let list = send(&*self.server, "GET", collection, &Value::Null).await.unwrap();
            for mut object in list["items"].items().to_vec() {
                for field in ["uid", "resourceVersion", "creationTimestamp", "managedFields"] {
                    object["metadata"].remove(field);
                }
                contents.push(object);
            }
        }
        contents
    }

    async fn has(&self, name: &str) -> bool {
        get(&*self.server, &member(name)).await.unwrap().is_some()
    }
}

fn member(name: &str) -> String {
    format!("{MAPS}/{name}")
}

fn create_namespace(name: &str) -> Call {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    Call::new("POST", NAMESPACES, &namespace)
}

fn create(name: &str, mut metadata: Value) -> Call {
    metadata["name"] = json!(name);
    Call::new("POST", MAPS, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
}

fn patch(name: &str, metadata: Value) -> Call {
    Call::new("PATCH", &member(name), &json!({"metadata": metadata}))
}

fn delete(name: &str) -> Call {
    Call::new("DELETE", &member(name), &Value::Null)
}

/// Each sort of write, of an object that was there before the run and of one that was not.
fn every_write() -> Vec<Call> {
    let mut writes = vec![Call::new("DELETE", MAPS, &Value::Null), create_namespace("team")];
    for namespace in ["shop", "team"] {
        writes.push(Call::new("DELETE", &format!("{NAMESPACES}/{namespace}"), &Value::Null));
    }
    for name in ["old", "new"] {
        let metadata = json!({"name": name, "labels": {"applied": "yes"}});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        writes.extend([
            create(name, json!({"labels": {"created": "yes"}})),
            patch(name, json!({"finalizers": ["example.com/keep"]})),
            Call::new("PATCH", &member(name), &json!({"immutable": true})),
            Call::new("PATCH", &format!("{}?fieldManager=test", member(name)), &object)
                .with_header("content-type", "application/apply-patch+yaml"),
            delete(name),
            Call::new("DELETE", &member(name).replace("/v1/", "/v1beta1/"), &Value::Null),
        ]);
    }
    writes
}

async fn undoes_every_pair_of_writes(rig: &mut Rig) {
    let before = rig.contents().await;
    for first in every_write() {
        for second in every_write() {
            rig.overtake(first.clone(), second.clone()).await;
            assert_eq!(rig.next_run().await, [""; 0], "{second} overtakes {first}");
            assert_eq!(rig.contents().await, before, "{second} overtakes {first}");
        }
    }
}

async fn collects_children_only_once_their_owner_has_gone(rig: &mut Rig) {
    let collection = format!("{MAPS}?labelSelector=role=owner");
    for path in [member("owner"), collection] {
        for (options, is_kept) in [
            (json!({}), false),
            (json!({"dryRun": ["All"]}), true),
            (json!({"propagationPolicy": "Orphan"}), true),
        ] {
            rig.create_owner_and_child().await;
            rig.send(Call::new("DELETE", &path, &options)).await;
            assert_eq!(rig.has("child").await, is_kept, "{path} {options}");
            assert_eq!(rig.next_run().await, [""; 0]);
        }
    }
}

#[tokio::test]
async fn a_wipe_undoes_the_writes_whichever_response_comes_first() {
    undoes_every_pair_of_writes(&mut Rig::on_the_model().await).await;
}

#[tokio::test]
async fn children_are_collected_only_once_their_owner_has_gone() {
    collects_children_only_once_their_owner_has_gone(&mut Rig::on_the_model().await).await;
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_same_holds_on_a_real_server() {
    let plane = ControlPlane::start().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut rig = Rig::on(Arc::new(plane.api())).await;
        undoes_every_pair_of_writes(&mut rig).await;
        collects_children_only_once_their_owner_has_gone(&mut rig).await;
    });
}

#[tokio::test]
async fn a_child_is_collected_though_its_adoption_overtakes_its_create() {
    let rig = Rig::on_the_model().await;
    let owned = rig.create_owner().await;
    rig.overtake(create("child", json!({})), patch("child", owned)).await;
    rig.send(delete("owner")).await;
    assert!(!rig.has("child").await);
}

#[tokio::test]
async fn a_child_is_kept_though_its_owner_s_deletion_overtakes_its_release() {
    let rig = Rig::on_the_model().await;
    rig.create_owner_and_child().await;
    rig.overtake(patch("child", json!({"ownerReferences": null})), delete("owner")).await;
    assert!(rig.has("child").await);
}

#[tokio::test]
async fn an_object_that_took_the_name_of_a_child_is_kept() {
    let rig = Rig::on_the_model().await;
    rig.create_owner_and_child().await;
    let replacing = async {
        rig.network.applied.notified().await;
        rig.send(create("child", json!({}))).await;
        rig.send(delete("owner")).await;
        rig.network.release.notify_one();
    };
    tokio::join!(rig.send(delete("child").with_header(LATE, "yes")), replacing);
    assert!(rig.has("child").await);
}

#[tokio::test]
async fn a_child_that_could_not_be_collected_goes_after_the_next_write() {
    let rig = Rig::on_the_model().await;
    rig.create_owner_and_child().await;
    rig.network.failing_deletes.store(1, Ordering::SeqCst);
    rig.send(delete("owner")).await;
    assert!(rig.has("child").await);
    rig.send(create("new", json!({}))).await;
    assert!(!rig.has("child").await);
}

#[tokio::test]
async fn an_object_that_could_not_be_read_is_not_taken_for_a_new_one() {
    let mut rig = Rig::on_the_model().await;
    let before = rig.contents().await;
    rig.network.failing_gets.store(1, Ordering::SeqCst);
    rig.send(patch("old", json!({"resourceVersion": "1"}))).await;
    rig.send(patch("old", json!({"labels": {"patched": "yes"}}))).await;
    rig.next_run().await;
    assert_eq!(rig.contents().await, before);
}

#[tokio::test]
async fn a_write_that_comes_after_the_wipe_does_not_reach_the_server() {
    let rig = Rig::on_the_model().await;
    rig.tracker.wipe().await;
    assert!(matches!(rig.send(create("new", json!({}))).await, Answer::Lost));
    assert!(!rig.has("new").await);
}

#[tokio::test(start_paused = true)]
async fn a_new_crd_is_deleted_only_after_its_objects() {
    let mut rig = Rig::on_the_model().await;
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "names": {"kind": "Widget", "plural": "widgets"},
            "scope": "Cluster",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    for _ in 0..2 {
        rig.send(Call::new("POST", CRDS, &crd)).await;
        let created = rig.send(Call::new("POST", WIDGETS, &widget)).await;
        assert!(matches!(created, Answer::Done(reply) if reply.status() == StatusCode::CREATED));
        assert_eq!(rig.next_run().await, [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_default_object_of_a_new_namespace_is_not_put_back() {
    let mut rig = Rig::on_the_model().await;
    let namespace = format!("{NAMESPACES}/team");
    rig.send(create_namespace("team")).await;
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}});
    send(&*rig.server, "POST", &format!("{namespace}/serviceaccounts"), &account).await.unwrap();
    // Nothing can be created in a namespace that is terminating.
    for path in [format!("{namespace}/serviceaccounts/default"), namespace.clone()] {
        rig.send(Call::new("DELETE", &path, &Value::Null)).await;
    }
    assert_eq!(rig.next_run().await, [""; 0]);
    assert_eq!(get(&*rig.server, &namespace).await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn a_wipe_outlasts_a_passing_refusal() {
    let mut rig = Rig::on_the_model().await;
    rig.send(create("new", json!({}))).await;
    rig.network.failing_deletes.store(20, Ordering::SeqCst);
    assert_eq!(rig.next_run().await, [""; 0]);
    assert!(!rig.has("new").await);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_cannot_be_deleted_puts_its_run_and_the_next_in_doubt() {
    let mut rig = Rig::on_the_model().await;
    rig.send(create("new", json!({}))).await;
    rig.network.failing_deletes.store(usize::MAX, Ordering::SeqCst);
    let doubt = "a case could not be undone on the real API server: configmaps shop/new: Internal \
                 error occurred: etcd is away";
    assert_eq!(rig.next_run().await, [doubt]);
    assert_eq!(rig.next_run().await, [doubt]);
}
