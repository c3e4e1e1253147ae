//! A client of the API model, which also stands in for the parts of a cluster that were not given.

use crate::object::{editable, name_of, namespace_of};
use crate::protocol::InvalidField;
use crashloop_apiserver::{ApiServer, Call, Key, Object, Reply, erase_directly, store_directly};
use crashloop_manifest::json::Json;
use crashloop_manifest::{FieldError, Kind, SERVER_METADATA, Stage};
use crashloop_program::Clock;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::time::SystemTime;

/// Why the API server did not make a write.
#[derive(Debug)]
pub(super) enum Refusal {
    AlreadyExists,
    /// The object is wrong, and would be in any cluster.
    Invalid(Vec<InvalidField>),
    /// The state of the cluster is in the way, as a terminating namespace is.
    Blocked(String),
}

#[derive(Clone)]
pub(super) struct Api {
    pub server: ApiServer,
    /// Objects that were not given, but that others need. The hook never sees them.
    pub assumed: BTreeSet<Key>,
    /// How many writes may have used up a uid.
    pub writes: u64,
}

impl Api {
    pub fn new(server: ApiServer) -> Self {
        Self { server, assumed: BTreeSet::new(), writes: 0 }
    }

    /// Hooks compare timestamps with their own clock, so the server's is the same.
    pub fn update_clock(&mut self, clock: &Clock) {
        let now = clock.wall().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.server.set_time(now.as_secs() as i64);
    }

    pub fn list<'a>(&'a self, kind: &Kind) -> Vec<&'a Object> {
        let resource = resource_of(kind);
        self.server.list(&resource, "").filter(|it| !self.assumed.contains(it.key())).collect()
    }

    pub fn create(&mut self, kind: &Kind, object: &Value, by: &str) -> Result<Object, Refusal> {
        self.assume_prerequisites(kind, object);
        let key = key_of(kind, object);
        if self.assumed.remove(&key) {
            erase_directly(&mut self.server, &key);
        }
        let revision = self.server.revision();
        let path = format!("{}?fieldManager={by}", collection_path(kind, &key));
        match self.send("POST", &path, object) {
            Ok(()) => {}
            Err(status) if is_unmodelled(&status) => self.create_unmodelled(kind, key, object)?,
            Err(status) => return Err(refusal(kind, object, &status)),
        }
        let created = self.written_since(revision).ok_or(Refusal::AlreadyExists)?;
        // The server stops tracking an object whose managed fields are cleared. Only server-side
        // apply needs them, and they slow every later write and request.
        store_directly(&mut self.server, created.key(), editable(&created));
        Ok(created)
    }

    /// Creates one of the user's objects, in place of any of its name. With [`Stage::Stored`] it
    /// keeps its status, which its own controller is taken to have written.
    pub fn put(&mut self, kind: &Kind, mut object: Value, stage: Stage) -> Result<Key, Refusal> {
        erase_directly(&mut self.server, &key_of(kind, &object));
        for field in SERVER_METADATA {
            object.slot("metadata").remove(field);
        }
        let key = self.create(kind, &object, "kubectl")?.key().clone();
        if stage == Stage::Stored {
            self.restore_status(&key, &object);
        }
        Ok(key)
    }

    pub fn restore_status(&mut self, key: &Key, sample: &Value) {
        if sample.has("status") {
            self.edit_directly(key, |object| object.copy_field("status", sample));
        }
    }

    /// `subresource` is `/status` or empty. Gives the new state, unless the write changed nothing.
    pub fn update(
        &mut self,
        kind: &Kind,
        subresource: &str,
        object: &Value,
        by: &str,
    ) -> Result<Option<Object>, Refusal> {
        let key = key_of(kind, object);
        let revision = self.server.revision();
        let path = format!("{}{subresource}?fieldManager={by}", object_path(kind, &key));
        match self.send("PUT", &path, object) {
            Ok(()) => {}
            Err(status) if is_unmodelled(&status) => {
                self.update_unmodelled(kind, &key, !subresource.is_empty(), object)?;
            }
            Err(status) => return Err(refusal(kind, object, &status)),
        }
        Ok(self.written_since(revision))
    }

    /// False if nothing changed.
    pub fn delete(&mut self, kind: &Kind, key: &Key, in_foreground: bool) -> bool {
        let revision = self.server.revision();
        let policy = if in_foreground { "Foreground" } else { "Background" };
        let path = format!("{}?propagationPolicy={policy}", object_path(kind, key));
        if self.send("DELETE", &path, &Value::Null).is_err_and(|status| is_unmodelled(&status)) {
            erase_directly(&mut self.server, key);
        }
        self.server.revision() != revision
    }

    /// For a change that no request could make.
    pub fn edit_directly(&mut self, key: &Key, edit: impl FnOnce(&mut Value)) {
        if let Some(mut object) = self.server.get(key).map(Object::to_value) {
            edit(&mut object);
            store_directly(&mut self.server, key, object);
        }
    }

    /// An error is a `Status`. A success is not decoded, since the store has the same object.
    fn send(&mut self, method: &str, path: &str, body: &Value) -> Result<(), Value> {
        self.writes += 1;
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = http::Request::builder().method(method).uri(path).body(body.into());
        let request = request.expect("each segment of the path is escaped");
        match self.server.handle(&Call::parse(request)) {
            Reply::Done(response) if !response.status().is_success() => {
                let status = serde_json::from_slice(response.body());
                Err(status.unwrap_or_else(|_| json!({ "code": response.status().as_u16() })))
            }
            _ => Ok(()),
        }
    }

    fn written_since(&self, revision: u64) -> Option<Object> {
        self.server.changes_since(revision).next_back().map(|change| change.object.clone())
    }

    /// A real cluster would have the namespace, and whatever a Pod names. A hook is not to blame
    /// because they are missing from the manifests.
    fn assume_prerequisites(&mut self, kind: &Kind, object: &Value) {
        let namespace = namespace_of(object);
        if kind.namespaced {
            self.assume("v1", "Namespace", "", namespace);
        }
        if kind.is("v1", "Pod") {
            let named = |field: &str| object["spec"][field].text();
            for field in ["serviceAccountName", "serviceAccount"] {
                self.assume("v1", "ServiceAccount", namespace, named(field));
            }
            self.assume("scheduling.k8s.io/v1", "PriorityClass", "", named("priorityClassName"));
            self.assume("node.k8s.io/v1", "RuntimeClass", "", named("runtimeClassName"));
        }
    }

    fn assume(&mut self, api_version: &str, kind: &str, namespace: &str, name: &str) {
        if name.is_empty() {
            return;
        }
        let metadata = json!({ "name": name, "namespace": namespace });
        let object = json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata });
        if let Ok(key) = self.server.key_of(&object)
            && self.server.get(&key).is_none()
        {
            store_directly(&mut self.server, &key, object);
            self.assumed.insert(key);
        }
    }

    fn create_unmodelled(
        &mut self,
        kind: &Kind,
        mut key: Key,
        sent: &Value,
    ) -> Result<(), Refusal> {
        let mut object = kind.admit(sent.clone(), Stage::Created).map_err(|it| invalid(it.0))?;
        let metadata = object.slot("metadata");
        if key.name.is_empty() {
            key.name = format!("{}{:05x}", metadata["generateName"].text(), self.writes);
            metadata.set("name", key.name.as_str());
        }
        metadata.set("generation", 1);
        if self.server.get(&key).is_some() {
            return Err(Refusal::AlreadyExists);
        }
        store_directly(&mut self.server, &key, object);
        Ok(())
    }

    fn update_unmodelled(
        &mut self,
        kind: &Kind,
        key: &Key,
        is_status: bool,
        sent: &Value,
    ) -> Result<(), Refusal> {
        let Some(old) = self.server.get(key).cloned() else { return Ok(()) };
        let mut new = if is_status { old.to_value() } else { sent.clone() };
        if kind.has_status || is_status {
            new.copy_field("status", if is_status { sent } else { &old });
        }
        kind.prune(&mut new).map_err(|error| invalid(vec![error]))?;
        kind.default(&mut new);
        let errors = kind.validate(&new, Some(&old));
        if !errors.is_empty() {
            return Err(invalid(errors));
        }
        for field in SERVER_METADATA {
            new.slot("metadata").copy_field(field, &old["metadata"]);
        }
        store_directly(&mut self.server, key, new);
        Ok(())
    }
}

pub(super) fn key_of(kind: &Kind, object: &Value) -> Key {
    let namespace = if kind.namespaced { namespace_of(object) } else { "" };
    Key::new(&resource_of(kind), namespace, name_of(object))
}

fn resource_of(kind: &Kind) -> String {
    match kind.group.as_str() {
        "" => kind.plural.clone(),
        group => format!("{}.{group}", kind.plural),
    }
}

fn collection_path(kind: &Kind, key: &Key) -> String {
    let mut path = match kind.group.as_str() {
        "" => "/api".to_owned(),
        group => format!("/apis/{}", escaped(group)),
    };
    path += &format!("/{}", escaped(&kind.version));
    if !key.namespace.is_empty() {
        path += &format!("/namespaces/{}", escaped(&key.namespace));
    }
    format!("{path}/{}", escaped(&kind.plural))
}

fn object_path(kind: &Kind, key: &Key) -> String {
    format!("{}/{}", collection_path(kind, key), escaped(&key.name))
}

/// A hook can put anything into a namespace, and a URL has a limit. No valid name is this long, so
/// the server refuses what is cut.
fn escaped(segment: &str) -> String {
    const BYTES_MAX: usize = 4096;
    let mut text = String::new();
    for byte in segment.bytes().take(BYTES_MAX) {
        if byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'.' {
            text.push(byte.into());
        } else {
            text += &format!("%{byte:02X}");
        }
    }
    text
}

/// The model does not cover quotas, admission policies, webhooks and a few old versions. Such a
/// write is only checked against its kind's schema.
fn is_unmodelled(status: &Value) -> bool {
    status["code"] == 501 || status["code"] == 404 && status["details"].is_zero()
}

fn refusal(kind: &Kind, sent: &Value, status: &Value) -> Refusal {
    let message = status["message"].text().to_owned();
    if status["reason"] == "AlreadyExists" {
        return Refusal::AlreadyExists;
    }
    if matches!(status["code"].as_u64(), Some(403 | 404 | 409)) {
        return Refusal::Blocked(message);
    }
    let causes = status["details"]["causes"].items().iter().map(|cause| InvalidField {
        field: cause["field"].text().to_owned(),
        message: cause["message"].text().to_owned(),
    });
    let causes = Vec::from_iter(causes);
    if !causes.is_empty() {
        return Refusal::Invalid(causes);
    }
    // A 400 names the field only in its text.
    match kind.prune(&mut sent.clone()) {
        Err(error) => invalid(vec![error]),
        Ok(_) => Refusal::Invalid(vec![InvalidField { field: "<nil>".to_owned(), message }]),
    }
}

fn invalid(errors: Vec<FieldError>) -> Refusal {
    let each = errors.into_iter().map(|it| InvalidField { field: it.field, message: it.message });
    Refusal::Invalid(each.collect())
}
