//! Reading Kubernetes objects as Go does: what is absent is the zero value.

use crashloop_manifest::{Path, learn_secrets, mask_secrets};
use serde_json::{Map, Value};

/// Where metacontroller keeps what the hook last asked of a child.
pub(crate) const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";

pub(crate) trait Object {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn kind(&self) -> &str;
    fn api_version(&self) -> &str;
    fn is_terminating(&self) -> bool;
    fn has_finalizer(&self, name: &str) -> bool;
    /// `Pod web-0`.
    fn title(&self) -> String;
    /// Tells it from every other object.
    fn identity(&self) -> String;
    /// The map under `key`, which replaces anything else that was there.
    fn map_at(&mut self, key: &str) -> &mut Value;
    fn remove_key(&mut self, key: &str) -> Option<Value>;
    /// Makes `key` as it is in `source`, present or absent.
    fn copy_key(&mut self, source: &Value, key: &str);
}

impl Object for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].text()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].text()
    }

    fn kind(&self) -> &str {
        self["kind"].text()
    }

    fn api_version(&self) -> &str {
        self["apiVersion"].text()
    }

    fn is_terminating(&self) -> bool {
        self["metadata"]["deletionTimestamp"].is_string()
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self["metadata"]["finalizers"].list().iter().any(|it| it == name)
    }

    fn title(&self) -> String {
        format!("{} {}", self.kind(), self.name())
    }

    fn identity(&self) -> String {
        format!("{}.{} {}/{}", self.kind(), self.api_version(), self.namespace(), self.name())
    }

    fn map_at(&mut self, key: &str) -> &mut Value {
        if !self[key].is_object() {
            self[key] = Map::new().into();
        }
        &mut self[key]
    }

    fn remove_key(&mut self, key: &str) -> Option<Value> {
        self.as_object_mut()?.remove(key)
    }

    fn copy_key(&mut self, source: &Value, key: &str) {
        match source.get(key) {
            Some(value) => self[key] = value.clone(),
            None => drop(self.remove_key(key)),
        }
    }
}

/// Calls `visit` on each scalar in `value`.
pub(crate) fn each_scalar(value: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_scalar(item, visit)),
        Value::Object(map) => map.values_mut().for_each(|item| each_scalar(item, visit)),
        scalar => visit(scalar),
    }
}

/// Whether `test` is true of `value`, or of anything in it.
pub(crate) fn holds(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    test(value)
        || value.list().iter().any(|item| holds(item, test))
        || value.as_object().is_some_and(|map| map.values().any(|item| holds(item, test)))
}

/// The first place where two documents differ. A child's copy of the hook's wish comes last.
pub(crate) fn difference(old: &Value, new: &Value) -> Option<Path> {
    fn all(old: Option<&Value>, new: Option<&Value>, at: &Path, found: &mut Vec<Path>) {
        match (old, new) {
            _ if old == new => {}
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    all(old.get(key), new.get(key), &at.key(key), found);
                }
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
                for index in 0..old.len() {
                    all(old.get(index), new.get(index), &at.index(index), found);
                }
            }
            _ => found.push(at.clone()),
        }
    }
    let mut found = Vec::new();
    all(Some(old), Some(new), &Path::default(), &mut found);
    let copy = Path::from("metadata.annotations").key(LAST_APPLIED);
    found.into_iter().min_by_key(|path| *path == copy)
}

/// A hook may print the values of the Secrets that it asks for.
pub(crate) fn learn_secrets_in_reply(body: &[u8]) {
    // Few replies hold one, and the others need not be parsed twice.
    if String::from_utf8_lossy(body).contains("\"Secret\"")
        && let Ok(reply) = serde_json::from_slice(body)
    {
        learn_secrets(&reply);
    }
}

/// `value` without the data of any Secret in it, nor metacontroller's copy of that.
pub(crate) fn masked(value: &Value) -> Value {
    fn mask_copies(value: &mut Value) {
        if value["kind"] == "Secret" && value["metadata"]["annotations"][LAST_APPLIED].is_string() {
            value["metadata"]["annotations"][LAST_APPLIED] = "{}".into();
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(mask_copies),
            Value::Object(map) => map.values_mut().for_each(mask_copies),
            _ => {}
        }
    }
    let mut value = value.clone();
    mask_secrets(&mut value);
    mask_copies(&mut value);
    value
}
