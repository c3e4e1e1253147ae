//! A copy of the workloads of a real API server, kept up to date by our own requests.

use std::collections::BTreeMap;

use crashloop_manifest::json::Json;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::catalog::Catalog;
use crate::resource::NAMESPACES;
use crate::workloads::resources::*;
use crate::{Call, Key, Object, Remote, Status};

/// What the stand-in reads, and what shows whether the controller manager has caught up.
pub(super) const MIRRORED: [&str; 16] = [
    NAMESPACES,
    NODES,
    CLASSES,
    VOLUMES,
    CLAIMS,
    SERVICES,
    INGRESSES,
    BUDGETS,
    CRON_JOBS,
    DEPLOYMENTS,
    REPLICA_SETS,
    REPLICATION_CONTROLLERS,
    STATEFUL_SETS,
    DAEMON_SETS,
    JOBS,
    PODS,
];

pub(super) type Mirror = BTreeMap<Key, Object>;

/// The body of the response, or the server's error message.
pub(super) fn send(
    client: &mut Remote,
    method: &str,
    path: &str,
    body: &Value,
) -> Result<Value, String> {
    let response = client.send(&Call::new(method, path, body)).map_err(|it| it.to_string())?;
    let body = serde_json::from_slice(response.body()).unwrap_or_default();
    if response.status().is_success() { Ok(body) } else { Err(Status::from_value(&body).message) }
}

fn collection_path(resource: &str, namespace: &str) -> String {
    let catalog = Catalog::default();
    catalog.stored(resource).expect("it is built in").collection_path(namespace)
}

pub(super) fn path_of(key: &Key) -> String {
    let name = utf8_percent_encode(&key.name, NON_ALPHANUMERIC);
    format!("{}/{name}", collection_path(&key.resource, &key.namespace))
}

/// The objects of a built-in resource, in all namespaces. `query` is empty, or begins with `?`.
pub(super) fn list(client: &mut Remote, resource: &str, query: &str) -> Result<Mirror, String> {
    let path = collection_path(resource, "") + query;
    let mut list = send(client, "GET", &path, &Value::Null)?;
    let kind = list["kind"].text().trim_end_matches("List").to_owned();
    let api_version = list["apiVersion"].clone();
    let objects = list.items_mut("items").iter_mut().map(|item| {
        item.set("apiVersion", api_version.clone());
        item.set("kind", kind.as_str());
        let metadata = &item["metadata"];
        let key = Key::new(resource, metadata["namespace"].text(), metadata["name"].text());
        (key.clone(), Object::new(key, item.take()))
    });
    Ok(objects.collect())
}

pub(super) fn list_all(client: &mut Remote, resources: &[&str]) -> Result<Mirror, String> {
    let mut mirror = Mirror::new();
    for resource in resources {
        mirror.append(&mut list(client, resource, "")?);
    }
    Ok(mirror)
}

/// The number of the latest write, to any resource.
pub(super) fn revision(client: &mut Remote) -> Result<Value, String> {
    let path = "/api/v1/namespaces?fieldSelector=metadata.name%3Dnone";
    Ok(send(client, "GET", path, &Value::Null)?["metadata"]["resourceVersion"].take())
}
