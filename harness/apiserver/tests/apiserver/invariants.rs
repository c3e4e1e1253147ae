//! Who is blamed for breaking an invariant, through the model and through a real server.

use std::sync::{Arc, Mutex};

use crashloop_apiserver::{Answer, Api, Call, Cluster, InvariantGuard};
use crashloop_manifest::{bundle_of_text, invariants_of};
use futures::FutureExt;
use serde_json::{Value, json};

use crate::support::{control_plane, model, unique_name};

/// A write, and what it is sent to.
type Intruder = (Arc<dyn Api>, Call);

/// A namespace of its own, and one `always` over the ConfigMaps in it.
struct Scene {
    api: Arc<dyn Api>,
    guard: InvariantGuard,
    maps: String,
    /// A write that slips in just before the subject's next.
    intruder: Arc<Mutex<Option<Intruder>>>,
}

impl Scene {
    async fn new(api: &Arc<dyn Api>, expression: &str) -> Self {
        let namespace = unique_name();
        let body = json!({"metadata": {"name": namespace}});
        api.send(Call::new("POST", "/api/v1/namespaces", &body)).await;
        let document = json!({
            "apiVersion": "crashloop.dev/v1", "kind": "Invariant", "metadata": {"name": "rule"},
            "spec": {
                "match": {"kind": "ConfigMap"},
                "matchConditions": [{"expression": format!("self.metadata.namespace == '{namespace}'")}],
                "always": expression,
            },
        });
        let invariants = invariants_of(&bundle_of_text("rule", &document.to_string()).unwrap());
        let intruder = Arc::new(Mutex::new(None::<Intruder>));
        let (inner, pending) = (Arc::clone(api), Arc::clone(&intruder));
        let racing = move |call: Call| {
            let first = pending.lock().unwrap().take_if(|_| call.is_write());
            let inner = Arc::clone(&inner);
            async move {
                if let Some((api, first)) = first {
                    api.send(first).await;
                }
                inner.send(call).await
            }
            .boxed()
        };
        let guard = InvariantGuard::new(Arc::new(racing), &invariants.unwrap());
        let maps = format!("/api/v1/namespaces/{namespace}/configmaps");
        Self { api: Arc::clone(api), guard, maps, intruder }
    }

    fn create(&self, name: &str, colour: &str) -> Call {
        let map = json!({"metadata": {"name": name}, "data": {"colour": colour}});
        Call::new("POST", &self.maps, &map)
    }

    fn paint(&self, name: &str, colour: &str) -> Call {
        Call::new("PATCH", &format!("{}/{name}", self.maps), &json!({"data": {"colour": colour}}))
    }

    fn delete(&self, name: &str) -> Call {
        Call::new("DELETE", &format!("{}/{name}", self.maps), &Value::Null)
    }

    async fn by_user(&self, call: Call) {
        let Answer::Done(response) = self.guard.send(call).await else { panic!("no response") };
        assert!(response.status().is_success(), "{response:?}");
    }

    /// The problems that the write is blamed for.
    async fn by_subject(&self, call: Call) -> Vec<String> {
        self.by_user(call.with_header("user-agent", "operator")).await;
        self.guard.take_broken().into_iter().filter_map(|it| it.problem).collect()
    }

    async fn holds_in_the_end(&self) -> bool {
        self.guard.conclude().await[0].problem.is_none()
    }
}

async fn blames_only_the_subjects_own_writes(api: Arc<dyn Api>) {
    let green = "self.data.colour == 'green'";

    // Each object has a standing of its own.
    let it = Scene::new(&api, green).await;
    it.by_user(it.create("a", "red")).await;
    assert!(it.by_subject(it.paint("a", "blue")).await.is_empty());
    assert!(it.by_subject(it.create("b", "green")).await.is_empty());
    assert!(it.by_subject(it.paint("b", "red")).await[0].contains("/b: "));

    // What the user breaks must be mended.
    for is_mended in [true, false] {
        let it = Scene::new(&api, green).await;
        it.by_user(it.create("a", "red")).await;
        if is_mended {
            assert!(it.by_subject(it.paint("a", "green")).await.is_empty());
        }
        assert_eq!(it.holds_in_the_end().await, is_mended);
    }

    // The response to a write that changes nothing names the revision of the user's.
    let it = Scene::new(&api, green).await;
    it.by_user(it.create("a", "green")).await;
    *it.intruder.lock().unwrap() = Some((Arc::new(it.guard.clone()), it.paint("a", "red")));
    assert!(it.by_subject(it.paint("a", "red")).await.is_empty());

    // The cluster writes another object at the same time.
    let it = Scene::new(&api, green).await;
    *it.intruder.lock().unwrap() = Some((Arc::clone(&it.api), it.create("other", "red")));
    assert!(it.by_subject(it.create("a", "green")).await.is_empty());
    *it.intruder.lock().unwrap() = Some((Arc::clone(&it.api), it.create("another", "red")));
    let protobuf = it
        .create("b", "red")
        .with_header("accept", "application/vnd.kubernetes.protobuf, application/json");
    assert!(it.by_subject(protobuf).await[0].contains("/b: "));

    // The response to a deletion names no revision.
    let has_twin = "objects('ConfigMap').exists(it, \
        it.metadata.namespace == self.metadata.namespace && it.metadata.name == self.data.colour)";
    let it = Scene::new(&api, has_twin).await;
    it.by_user(it.create("b", "b")).await;
    it.by_user(it.create("a", "b")).await;
    assert!(it.by_subject(it.delete("b")).await[0].contains("/a: "));
}

#[tokio::test]
async fn the_model_blames_only_the_subjects_own_writes() {
    blames_only_the_subjects_own_writes(Arc::new(Cluster::new(model()))).await;
}

#[test]
#[ignore = "needs a real control plane"]
fn a_real_server_blames_only_the_subjects_own_writes() {
    let api = Arc::new(control_plane().api());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(blames_only_the_subjects_own_writes(api));
}

#[tokio::test]
async fn an_invariant_that_was_not_put_to_the_test_is_named_in_a_doubt() {
    let api: Arc<dyn Api> = Arc::new(Cluster::new(model()));
    for (expression, creates, doubt) in [
        ("has(self.data)", false, "the invariant rule never matched an object"),
        (
            "self.data.size == 'big'",
            true,
            "the invariant rule was never true or false: no such key: size",
        ),
        ("self.data.colour > 1", true, "the invariant rule cannot be evaluated: No such overload"),
    ] {
        let it = Scene::new(&api, expression).await;
        if creates {
            assert!(it.by_subject(it.create("a", "red")).await.is_empty());
        }
        assert_eq!(it.guard.conclude().await, []);
        assert_eq!(it.guard.record().doubts(), [doubt]);
    }
}
