//! A mock sync hook, which gives whatever reply it has been told to.

use serde_json::{Value, json};

/// Its status and its body.
#[derive(Clone, Debug)]
pub(crate) struct Hook(pub u16, pub Vec<u8>);

impl Default for Hook {
    fn default() -> Self {
        Self(200, healthy_reply().to_string().into())
    }
}

pub(crate) fn handle(hook: &mut Hook, method: &str, path: &str, request: &Value) -> (u16, Vec<u8>) {
    let is_sync = (method, path) == ("POST", "/sync") && request["parent"].is_object();
    if is_sync { (hook.0, hook.1.clone()) } else { (400, Vec::new()) }
}

/// A reply with a status and two children.
pub fn healthy_reply() -> Value {
    let page = |name| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name }, "data": { "title": name } });
    json!({ "status": { "pages": 2, "phase": "Serving" }, "children": [page("home"), page("about")] })
}
