//! What a hook last asked for, kept so that it can be compared with what it asks for elsewhere.

use crate::object::{LAST_APPLIED, title_of};
use crate::protocol::{Flaw, GENERATED_LABEL};
use crashloop_manifest::json::Json;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Children without what metacontroller and the API server add, by a key that leaves out the
/// parent's namespace.
pub(crate) type Contents = BTreeMap<String, Value>;

/// An accepted response of a sync hook, and what came of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Answer {
    /// The desired children, by identity.
    pub children: BTreeMap<String, Value>,
    /// The kind and the namespace of each child that it put outside its parent's namespace.
    pub strays: Vec<(String, String)>,
    /// What the user can read of it on the parent: `status`, `labels` and `annotations`.
    pub report: Value,
    /// The identity and the revision of each related object in the request.
    pub related: Vec<(String, u64)>,
    /// The writes that the API server refused as invalid.
    pub refused: Vec<Flaw>,
    /// Whether every write was made.
    pub is_applied: bool,
    /// Whether the request held a Job that has failed.
    pub has_failed_job: bool,
    pub has_namespaced_parent: bool,
    pub asks_for_resync: bool,
}

impl Answer {
    pub fn key_of(&self, identity: &str, child: &Value) -> String {
        if self.has_namespaced_parent { title_of(child) } else { identity.to_owned() }
    }

    pub fn contents(&self) -> Contents {
        self.children.iter().map(|(id, child)| (self.key_of(id, child), content(child))).collect()
    }
}

fn content(child: &Value) -> Value {
    let mut content = child.clone();
    content.remove("status");
    let mut metadata = json!({});
    for (map, added) in [("labels", GENERATED_LABEL), ("annotations", LAST_APPLIED)] {
        let own = child["metadata"][map].entries().filter(|(key, _)| *key != added);
        metadata.set(map, own.map(|(key, value)| (key, value.clone())).collect::<Value>());
    }
    content.set("metadata", metadata);
    content
}
