//! Stored objects and their keys.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::Response;
use serde_json::Value;

use crashloop_manifest::json::Json;

/// Where an object is stored. It is the same in every version of the kind.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The plural and the group, as in `deployments.apps` or `configmaps`.
    pub resource: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

impl Key {
    /// A key from its three parts.
    pub fn new(resource: &str, namespace: &str, name: &str) -> Self {
        Self { resource: resource.into(), namespace: namespace.into(), name: name.into() }
    }

    /// Lists are in the order of this string, as they are in etcd.
    pub(crate) fn position(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => [namespace, "/", &self.name].concat(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.resource, self.position())
    }
}

/// One immutable state of an object. It is cheap to clone, and dereferences to its JSON.
#[derive(Clone)]
pub struct Object(Arc<Shared>);

struct Shared {
    key: Key,
    value: Value,
    /// One write is read by its response and by every watch, so it is encoded once.
    encoded: OnceLock<Bytes>,
}

impl Object {
    pub(crate) fn new(key: Key, value: Value) -> Self {
        Self(Arc::new(Shared { key, value, encoded: OnceLock::new() }))
    }

    /// Where it is stored.
    pub fn key(&self) -> &Key {
        &self.0.key
    }

    /// `metadata.uid`.
    pub fn uid(&self) -> &str {
        self["metadata"]["uid"].text()
    }

    /// `metadata.resourceVersion`, as a number.
    pub fn revision(&self) -> u64 {
        self["metadata"]["resourceVersion"].text().parse().unwrap_or(0)
    }

    /// Whether it has a `deletionTimestamp`.
    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// A copy of the JSON, to edit.
    pub fn to_value(&self) -> Value {
        self.0.value.clone()
    }

    /// The JSON as it goes on the wire.
    pub fn to_bytes(&self) -> Bytes {
        self.0.encoded.get_or_init(|| encode(&self.0.value)).clone()
    }

    pub(crate) fn at_revision(&self, revision: u64) -> Self {
        let mut value = self.to_value();
        value.slot("metadata").set("resourceVersion", revision.to_string());
        Self::new(self.key().clone(), value)
    }
}

/// The JSON in the body of a response, or null; its key is not to be relied on. A response of the
/// model's carries its object along, and is then not parsed.
pub fn replied_object(reply: &Response<Bytes>) -> Object {
    let carried = reply.extensions().get::<Object>().filter(|it| it.to_bytes() == reply.body());
    carried.cloned().unwrap_or_else(|| {
        Object::new(Key::default(), serde_json::from_slice(reply.body()).unwrap_or_default())
    })
}

/// A copy of `object` without `metadata.managedFields`, which is often the larger part of it.
pub(crate) fn without_managed_fields(object: &Value) -> Value {
    let Value::Object(fields) = object else { return object.clone() };
    let copy = fields.iter().map(|(name, value)| match value {
        Value::Object(metadata) if name == "metadata" => {
            let kept = metadata.iter().filter(|(name, _)| *name != "managedFields");
            (name.clone(), kept.map(|(name, value)| (name.clone(), value.clone())).collect())
        }
        _ => (name.clone(), value.clone()),
    });
    Value::Object(copy.collect())
}

pub(crate) fn encode(value: &Value) -> Bytes {
    let mut bytes = Vec::with_capacity(1024);
    serde_json::to_writer(&mut bytes, value).expect("JSON values always encode");
    bytes.into()
}

/// RFC 3339, to the second.
pub(crate) fn timestamp(unix_seconds: i64) -> String {
    jiff::Timestamp::from_second(unix_seconds).unwrap_or(jiff::Timestamp::MAX).to_string()
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.value
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.value == other.0.value
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.value, f)
    }
}
