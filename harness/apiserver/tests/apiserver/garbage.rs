//! Deletion by owner and by namespace. Each claim runs on the model's own collector, and on a real
//! kube-controller-manager that takes its place.

use std::sync::{LazyLock, Mutex};

use crashloop_apiserver::{Background, Call, Cluster, Key, Loopback, Object};
use crashloop_program::{Endpoints, Launch, Program};
use serde_json::{Value, json};

use crate::support::{eventually, items, merged, model, text, unique_name, yaml};

const HELD: &str = "metadata: {finalizers: [example.com/hold]}";
const CONTROLLER_MANAGER: &str = "kube-controller-manager --kubeconfig={kubeconfig} --secure-port=0 \
    --leader-elect=false --controllers=garbagecollector,namespace --kube-api-qps=500";

/// A namespace that no other claim uses.
struct Stage {
    cluster: Cluster,
    namespace: String,
}

impl Stage {
    fn new(cluster: Cluster) -> Self {
        let namespace = unique_name();
        let object =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        cluster.with(|server| server.create(&object)).unwrap();
        Self { cluster, namespace }
    }

    fn with_real_controllers() -> Self {
        static SHARED: LazyLock<Mutex<(Cluster, Loopback, Program)>> = LazyLock::new(|| {
            let mut server = model();
            server.set_background(Background::Manual);
            let cluster = Cluster::new(server).with_clock(|| jiff::Timestamp::now().as_second());
            let loopback = Loopback::serve(cluster.clone()).unwrap();
            let around = Endpoints { api: Some(loopback.access()), ..Endpoints::default() };
            let launch = Launch::new(CONTROLLER_MANAGER.split_whitespace());
            let mut program = Program::prepare(&launch, &around).unwrap();
            program.start().unwrap();
            Mutex::new((cluster, loopback, program))
        });
        let cluster = SHARED.lock().unwrap().0.clone();
        Self::new(cluster)
    }

    fn widget(&self, name: &str, owners: &[&Object], rest: &str) -> Value {
        let reference = |owner: &&Object| {
            json!({
                "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.key().name,
                "uid": owner.uid(), "blockOwnerDeletion": true,
            })
        };
        let owners = Value::from_iter(owners.iter().map(reference));
        let metadata =
            json!({"name": name, "namespace": self.namespace, "ownerReferences": owners});
        let widget =
            json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": metadata});
        merged(&widget, &yaml(rest))
    }

    fn create(&self, name: &str, owners: &[&Object], rest: &str) -> Object {
        self.cluster.with(|server| server.create(&self.widget(name, owners, rest))).unwrap()
    }

    fn send(&self, method: &str, object: &Object, body: &Value) {
        self.cluster.with(|server| {
            let path = format!("{}/{}", server.path_of(object).unwrap(), object.key().name);
            server.handle(&Call::new(method, &path, body));
        });
    }

    fn delete(&self, object: &Object, policy: &str) {
        self.send("DELETE", object, &json!({"propagationPolicy": policy}));
    }

    fn let_go(&self, object: &Object) {
        self.send("PATCH", object, &yaml("metadata: {finalizers: null}"));
    }

    /// Each Widget, with a star if it is being deleted, and its owners after `<`.
    fn widgets(&self) -> String {
        let describe = |widget: &Object| {
            let owners = items(&widget["metadata"]["ownerReferences"]).iter();
            let owners = owners.map(|owner| format!("<{}", text(&owner["name"])));
            let star = if widget.is_terminating() { "*" } else { "" };
            format!("{}{star}{}", widget.key().name, String::from_iter(owners))
        };
        self.cluster.with(|server| {
            Vec::from_iter(server.list("widgets.test.example", &self.namespace).map(describe))
                .join(" ")
        })
    }

    #[track_caller]
    fn expect(&self, widgets: &str) {
        eventually(&format!("{widgets:?} after {:?}", self.widgets()), || {
            self.widgets() == widgets
        });
    }

    /// Deleting `holder` deletes what is in it, and takes no more.
    fn empty(&self, holder: &Key) {
        self.create("plain", &[], "{}");
        let held = self.create("held", &[], HELD);
        self.cluster.with(|server| server.delete(holder)).unwrap();
        self.expect("held*");
        let late = self.widget("late", &[], "{}");
        let refusal = || self.cluster.with(|server| server.create(&late)).unwrap_err().code;
        assert_eq!(refusal(), 403);
        self.let_go(&held);
        eventually("its end", || self.cluster.with(|server| server.get(holder).is_none()));
        assert_eq!(refusal(), 404);
    }
}

macro_rules! claims {
    ($(fn $name:ident($stage:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn claim($stage: &Stage) {
                $body
                assert_eq!($stage.cluster.with(|server| server.unmodelled().first().cloned()), None);
            }

            #[test]
            fn on_the_model() {
                claim(&Stage::new(Cluster::new(model())));
            }

            #[test]
            #[ignore = "needs kube-controller-manager"]
            fn with_real_controllers() {
                claim(&Stage::with_real_controllers());
            }
        }
    )*};
}

claims! {
    fn dependents_go_with_their_last_owner(stage) {
        let [one, two] = ["one", "two"].map(|name| stage.create(name, &[], "{}"));
        let child = stage.create("child", &[&one, &two], "{}");
        stage.create("grandchild", &[&child], "{}");
        stage.delete(&one, "Background");
        stage.expect("child<two grandchild<child two");
        stage.delete(&two, "Background");
        stage.expect("");
    }

    fn an_owner_with_another_uid_or_in_another_namespace_does_not_count(stage) {
        let first = stage.create("owner", &[], "{}");
        stage.delete(&first, "Background");
        let second = stage.create("owner", &[], "{}");
        stage.create("late", &[&first], "{}");
        let abroad = Stage::new(stage.cluster.clone());
        abroad.create("child", &[&second], "{}");
        abroad.expect("");
        stage.expect("owner");
    }

    fn a_foreground_deletion_waits_for_blocking_dependents_at_any_depth(stage) {
        let owner = stage.create("owner", &[], "{}");
        let child = stage.create("child", &[&owner], "{}");
        let grandchild = stage.create("grandchild", &[&child], HELD);
        stage.delete(&owner, "Foreground");
        stage.expect("child*<owner grandchild*<child owner*");
        stage.let_go(&grandchild);
        stage.expect("");
    }

    fn a_foreground_deletion_of_a_cycle_of_owners_ends(stage) {
        let first = stage.create("first", &[], "{}");
        let second = stage.create("second", &[&first], "{}");
        stage.send("PATCH", &first, &stage.widget("first", &[&second], "{}"));
        stage.expect("first<second second<first");
        stage.delete(&first, "Foreground");
        stage.expect("");
    }

    fn orphaned_dependents_stay_and_lose_their_reference(stage) {
        let owner = stage.create("owner", &[], "{}");
        stage.create("child", &[&owner], "{}");
        stage.delete(&owner, "Orphan");
        stage.expect("child");
    }

    fn a_namespace_is_emptied_and_goes_after_its_last_object(stage) {
        stage.empty(&Key::new("namespaces", "", &stage.namespace));
    }
}

#[test]
fn a_definition_is_emptied_and_goes_after_its_last_object() {
    let definitions = "customresourcedefinitions.apiextensions.k8s.io";
    Stage::new(Cluster::new(model())).empty(&Key::new(definitions, "", "widgets.test.example"));
}

#[test]
fn manual_background_work_waits_for_its_steps() {
    let stage = Stage::new(Cluster::new(model()));
    stage.cluster.with(|server| server.set_background(Background::Manual));
    let owner = stage.create("owner", &[], "{}");
    stage.create("child", &[&owner], "{}");
    stage.delete(&owner, "Background");
    assert_eq!(stage.widgets(), "child<owner");
    stage.cluster.with(|server| while server.step() {});
    assert_eq!(stage.widgets(), "");
}
