//! What a cluster holds before anyone has used it.
//!
//! Every model has what kube-apiserver creates by itself. The model of a whole cluster also has a
//! Node, and a `default` ServiceAccount and `kube-root-ca.crt` in each namespace. One whose
//! workloads run has three Nodes, and a default StorageClass.

pub(crate) mod objects;
mod roles;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::background::CONTROLLER_MANAGER;
use crate::fields::Manager;
use crate::object::timestamp;
use crate::resource::NAMESPACES;
use crate::workloads::resources::{CLASSES, NODES};
use crate::{ApiServer, Call, Key, Object, names};
use crashloop_manifest::json::Json;

/// Their uids come from a range of their own, and so leave all other uids as they would be.
const FIRST_SERIAL: u64 = 1 << 62;

/// Makes `server` the model of a whole cluster, whose CA is `ca_pem`.
pub fn complete_cluster(server: &mut ApiServer, ca_pem: &str) {
    server.ca_pem = Some(ca_pem.into());
    server.add_default("kubelet", objects::node());
    let namespaces = server.list(NAMESPACES, "").map(|it| it.key().name.clone());
    for namespace in Vec::from_iter(namespaces) {
        server.populate_namespace(&namespace);
    }
}

/// Whether a fresh cluster may hold an object of this kind and name, which then cannot be created.
pub fn is_default_object(object: &Value) -> bool {
    fn identity(object: &Value) -> [String; 2] {
        [&object["kind"], &object["metadata"]["name"]].map(|it| it.text().to_owned())
    }
    static DEFAULTS: LazyLock<BTreeSet<[String; 2]>> = LazyLock::new(|| {
        let mut all = objects::of_api_server();
        all.extend(objects::of_namespace("", ""));
        all.extend(objects::nodes());
        all.push(objects::storage_class());
        all.iter().map(identity).collect()
    });
    DEFAULTS.contains(&identity(object))
}

/// The request that lets the user's `object` take the place of a default object of the same name.
pub fn delete_default(collection: &str, object: &Value) -> Option<Call> {
    let name = object["metadata"]["name"].text();
    is_default_object(object)
        .then(|| Call::new("DELETE", &format!("{collection}/{name}"), &Value::Null))
}

/// The ServiceAccount without which `object` is refused, if that is a Pod that names one.
pub fn service_account_of(object: &Value) -> Option<Value> {
    let spec = &object["spec"];
    let name = spec["serviceAccountName"].as_str().or(spec["serviceAccount"].as_str())?;
    if object["kind"] != "Pod" || name == "default" {
        return None;
    }
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
    let metadata = json!({"name": name, "namespace": namespace});
    Some(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}))
}

impl ApiServer {
    pub(crate) fn bootstrap(&mut self) {
        for object in objects::of_api_server() {
            self.add_default("kube-apiserver", object);
        }
    }

    pub(crate) fn populate_namespace(&mut self, namespace: &str) {
        let Some(ca_pem) = self.ca_pem.clone() else { return };
        for object in objects::of_namespace(namespace, &ca_pem) {
            self.add_default(CONTROLLER_MANAGER, object);
        }
    }

    /// Gives a namespace the default objects that it has lost.
    pub(crate) fn restore_namespace(&mut self, namespace: &str) {
        if self.is_namespace_open(namespace) {
            self.populate_namespace(namespace);
        }
    }

    /// What workloads need, as far as it is missing.
    pub(crate) fn add_workload_defaults(&mut self) {
        for node in objects::nodes() {
            match self.get(&Key::new(NODES, "", node["metadata"]["name"].text())).cloned() {
                None => self.add_default("kubelet", node),
                Some(old) => {
                    let mut zoned = old.to_value();
                    for (label, value) in node["metadata"]["labels"].entries() {
                        zoned.slot("metadata").slot("labels").default_to(label, value.clone());
                    }
                    self.write_as("kubelet", "", &old, zoned);
                }
            }
        }
        if !self.list(CLASSES, "").any(|class| objects::is_default_class(class)) {
            self.add_default(CONTROLLER_MANAGER, objects::storage_class());
        }
        // A model that is served in process has no certificate.
        self.ca_pem.get_or_insert_default();
        let namespaces = self.list(NAMESPACES, "").map(|it| it.key().name.clone());
        for namespace in Vec::from_iter(namespaces) {
            self.restore_namespace(&namespace);
        }
    }

    fn add_default(&mut self, manager: &str, object: Value) {
        self.store_new(manager, object, names::uid(FIRST_SERIAL + self.revision()));
    }

    /// Stores an object of ours, unless one has its name. No webhook or policy is asked.
    pub(crate) fn store_new(
        &mut self,
        manager: &str,
        mut object: Value,
        uid: String,
    ) -> Option<Object> {
        let resource = self.resource_of(&object).expect("its kind is built in").clone();
        let metadata = &object["metadata"];
        let key = resource.key(metadata["namespace"].text(), metadata["name"].text());
        if self.get(&key).is_some() {
            return None;
        }
        resource.kind.prune(&mut object).ok()?;
        resource.kind.default(&mut object);
        let now = timestamp(self.time);
        Manager::new(&resource, manager, "", now.clone()).record_update(None, &mut object);
        let metadata = object.slot("metadata");
        metadata.set("uid", uid);
        if self.workloads.is_on && resource.has_generation() {
            metadata.set("generation", 1);
        }
        metadata.set("creationTimestamp", now);
        Some(self.commit(key, object))
    }
}
