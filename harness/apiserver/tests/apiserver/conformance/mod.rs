//! One suite for both servers. Each claim runs as `on_the_model` and as `on_a_real_server`.

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};

use crate::support::{MERGE, Server, Stream, items, merged, text, unique_name, yaml};

macro_rules! claims {
    ($(fn $name:ident($server:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn claim($server: &mut Sandbox) $body

            #[test]
            fn on_the_model() {
                claim(&mut Sandbox::new(crate::support::Server::model()));
            }

            #[test]
            #[ignore = "needs kube-apiserver and etcd"]
            fn on_a_real_server() {
                claim(&mut Sandbox::new(crate::support::Server::real()));
            }
        }
    )*};
}

mod deleting;
mod eviction;
mod kinds;
mod patching;
mod pods;
mod reading;
mod tokens;
mod writing;

/// A server, and a namespace that no other claim uses.
struct Sandbox {
    server: Server,
    namespace: String,
}

impl Sandbox {
    fn new(mut server: Server) -> Self {
        let namespace = unique_name();
        server.create_namespace(&namespace);
        Self { server, namespace }
    }

    /// `rest` follows the namespace, as in `deployments/a/scale`.
    fn path(&self, api_version: &str, rest: &str) -> String {
        let root = if api_version == "v1" { "api" } else { "apis" };
        format!("/{root}/{api_version}/namespaces/{}/{rest}", self.namespace)
    }

    fn widgets(&self, rest: &str) -> String {
        self.path("test.example/v1", &format!("widgets{rest}"))
    }

    /// Creates a Widget with the fields in the YAML `rest`, and gives its path and itself.
    fn create_widget(&mut self, name: &str, rest: &str) -> (String, Value) {
        let created = self.server.call("POST", &self.widgets(""), &widget(name, rest)).ok();
        (self.widgets(&format!("/{name}")), created)
    }

    /// Creates the object in `source`, and gives its path and itself.
    fn create(&mut self, api_version: &str, plural: &str, source: &str) -> (String, Value) {
        let collection = self.path(api_version, plural);
        let created = self.call("POST", &collection, &yaml(source)).ok();
        (format!("{collection}/{}", text(&created["metadata"]["name"])), created)
    }

    #[track_caller]
    fn edit(&mut self, path: &str, patch: &str) -> Value {
        self.patch(MERGE, path, &yaml(patch)).ok()
    }

    /// The next event, as `ADDED a`, and its object.
    fn event(&mut self, stream: &mut Stream) -> (String, Value) {
        let event = self.next_event(stream).expect("an event");
        let summary =
            format!("{} {}", text(&event["type"]), text(&event["object"]["metadata"]["name"]));
        (summary, event["object"].clone())
    }
}

impl Deref for Sandbox {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl DerefMut for Sandbox {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.server
    }
}

fn widget(name: &str, rest: &str) -> Value {
    merged(
        &json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": name}}),
        &yaml(rest),
    )
}

fn version(object: &Value) -> &str {
    text(&object["metadata"]["resourceVersion"])
}

fn names(list: &Value) -> Vec<&str> {
    items(&list["items"]).iter().map(|item| text(&item["metadata"]["name"])).collect()
}

const DEPLOYMENT: &str = "
metadata: {name: a}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: one}]}}";
