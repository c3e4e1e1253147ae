//! A cluster whose workloads run.

mod bounds;
mod controllers;
mod differential;
mod faults;
mod normal_form;
mod pods;
mod random;

use crashloop_apiserver::{ApiServer, Call, Key, Object, Reply};
use crashloop_apiserver::{advance_workloads, has_workload_work, run_workloads};
use serde_json::Value;

use crate::support::{documents, items, merged, text, yaml};

const NEW_IMAGE: &str = "spec: {template: {spec: {containers: [{name: main, image: 'web:2'}]}}}";
const OLD_IMAGE: &str = "spec: {template: {spec: {containers: [{name: main, image: 'web:1'}]}}}";

/// The healthy object of this kind, called `web`, with a merge patch applied.
fn sample(kind: &str, patch: &str) -> Value {
    let samples = documents(include_str!("../../fixtures/workloads.yaml"));
    merged(samples.iter().find(|it| it["kind"] == kind).expect(kind), &yaml(patch))
}

/// The status and the reason of a condition, as in `True/MinimumReplicasAvailable`.
fn condition(object: &Value, kind: &str) -> String {
    let found = items(&object["status"]["conditions"]).iter().find(|it| it["type"] == kind);
    found.map_or(String::new(), |it| format!("{}/{}", text(&it["status"]), text(&it["reason"])))
}

struct Model(ApiServer);

impl Model {
    fn new() -> Self {
        let mut server = ApiServer::new();
        run_workloads(&mut server);
        Self(server)
    }

    /// With this object, at rest.
    fn with(kind: &str, patch: &str) -> Self {
        let mut model = Self::new();
        model.create(kind, patch);
        model.rest();
        model
    }

    fn create(&mut self, kind: &str, patch: &str) -> Object {
        self.0.create(&sample(kind, patch)).unwrap()
    }

    /// A strategic merge patch. `path` is below the collection of `kind`.
    fn patch(&mut self, kind: &str, path: &str, patch: &str) {
        let path = format!("{}/{path}", self.0.path_of(&sample(kind, "{}")).unwrap());
        let call = Call::new("PATCH", &path, &yaml(patch));
        let reply = self.0.handle(&call.with_header("content-type", crate::support::STRATEGIC));
        assert!(matches!(&reply, Reply::Done(it) if it.status() == 200), "{reply:?}");
    }

    fn web(&self, kind: &str) -> Object {
        self.0.get(&self.0.key_of(&sample(kind, "{}")).unwrap()).expect(kind).clone()
    }

    fn delete(&mut self, resource: &str, name: &str) {
        self.0.delete(&Key::new(resource, "default", name)).unwrap();
    }

    /// Also holds `has_workload_work` to its word.
    fn advance(&mut self) -> bool {
        let has_work = has_workload_work(&self.0);
        assert_eq!(advance_workloads(&mut self.0), has_work);
        assert_eq!(self.0.unmodelled().first(), None);
        has_work
    }

    /// Advances until nothing changes, and says how often that was.
    fn rest(&mut self) -> usize {
        (0..500).find(|_| !self.advance()).expect("advancing comes to an end")
    }

    fn all(&self, resource: &str) -> Vec<Object> {
        self.0.list(resource, "").cloned().collect()
    }

    fn names(&self, resource: &str) -> Vec<String> {
        self.all(resource).iter().map(|it| it.key().name.clone()).collect()
    }

    /// The value at a JSON pointer, in each Pod.
    fn of_pods(&self, pointer: &str) -> Vec<Value> {
        self.all("pods").iter().map(|it| it.pointer(pointer).cloned().unwrap_or_default()).collect()
    }
}
