//! What a user would do, without building requests. Each goes through the whole pipeline.

use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::resource::Resource;
use crate::{ApiServer, Call, Key, Object, Reply, Status};
use crashloop_manifest::json::Json;

impl ApiServer {
    /// Creates an object, in `default` if it needs a namespace and names none. Creating a
    /// CustomResourceDefinition serves it at once.
    pub fn create(&mut self, object: &Value) -> Result<Object, Status> {
        let reply = self.call("POST", &self.path_of(object)?, object)?;
        Ok(Object::new(self.key_of(&reply)?, reply))
    }

    /// Replaces an object. Without a `resourceVersion` it replaces whichever is stored.
    pub fn update(&mut self, object: &Value) -> Result<Object, Status> {
        self.put(object, "")
    }

    /// Replaces an object's status, as [`update`](Self::update) does the rest.
    pub fn update_status(&mut self, object: &Value) -> Result<Object, Status> {
        self.put(object, "/status")
    }

    /// Deletes an object, and its dependents in the background, as `kubectl delete` does.
    pub fn delete(&mut self, key: &Key) -> Result<(), Status> {
        let mut served = self.catalog.served().filter(|one| one.name == key.resource);
        let stored = self.catalog.stored(&key.resource).filter(|one| one.kind.served);
        let resource = stored.or_else(|| served.next()).ok_or_else(|| Status::not_found(key))?;
        let collection = resource.collection_path(&escaped(&key.namespace));
        drop(served);
        let path = format!("{collection}/{}?propagationPolicy=Background", escaped(&key.name));
        self.call("DELETE", &path, &Value::Null).map(drop)
    }

    /// Where an object would be stored.
    pub fn key_of(&self, object: &Value) -> Result<Key, Status> {
        Ok(self.resource_of(object)?.key(namespace_of(object), object["metadata"]["name"].text()))
    }

    /// The path of the collection that an object belongs to.
    pub fn path_of(&self, object: &Value) -> Result<String, Status> {
        Ok(self.resource_of(object)?.collection_path(&escaped(namespace_of(object))))
    }

    pub(crate) fn resource_of(&self, object: &Value) -> Result<&Arc<Resource>, Status> {
        let api_version = object["apiVersion"].text();
        let kind = object["kind"].text();
        self.catalog.find_kind(api_version, kind).ok_or_else(|| {
            let message = format!("no matches for kind {kind:?} in version {api_version:?}");
            Status::new(404, "NotFound", message)
        })
    }

    fn put(&mut self, object: &Value, subresource: &str) -> Result<Object, Status> {
        let key = self.key_of(object)?;
        let path = format!("{}/{}{subresource}", self.path_of(object)?, escaped(&key.name));
        let mut object = object.clone();
        if let Some(stored) = self.get(&key) {
            object.slot("metadata").default_to("resourceVersion", stored.revision().to_string());
        }
        Ok(Object::new(key, self.call("PUT", &path, &object)?))
    }

    fn call(&mut self, method: &str, path: &str, body: &Value) -> Result<Value, Status> {
        let Reply::Done(response) = self.handle(&Call::new(method, path, body)) else {
            unreachable!("a write starts no watch");
        };
        match serde_json::from_slice(response.body()) {
            Ok(value) if response.status().is_success() => Ok(value),
            Ok(value) => Err(Status::from_value(&value)),
            Err(_) => Err(Status::no_such_path()),
        }
    }
}

fn namespace_of(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default")
}

fn escaped(segment: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(segment, UNSAFE).to_string()
}
