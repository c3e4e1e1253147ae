//! A write that the API server always refuses, and the ways to tell the user of it.

use std::sync::Mutex;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Event, Secret};
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

const QUICK_RETRIES: usize = 2;

/// Short for the first retries of each version of `map`, and then a minute.
pub fn back_off(map: &ConfigMap) -> Duration {
    static FAILED: Mutex<Vec<Option<String>>> = Mutex::new(Vec::new());
    let (mut failed, version) = (FAILED.lock().expect("nothing panics"), map.resource_version());
    let retries = failed.iter().filter(|it| **it == version).count();
    failed.push(version);
    Duration::from_millis(if retries < QUICK_RETRIES { 80 } else { 60_000 })
}

/// Labels the copy of a ConfigMap that has no data, with a value that no label can have.
pub fn label_if_empty(copy: &mut Secret) {
    if copy.data.as_ref().is_none_or(|data| data.is_empty()) {
        copy.labels_mut().insert("content".to_owned(), "(none)".to_owned());
    }
}

/// Reports `error` in the way that `mode` names, if it names one.
pub async fn tell(
    client: &Client,
    mode: &str,
    map: &ConfigMap,
    error: &kube::Error,
) -> Result<(), kube::Error> {
    let (namespace, params) = (map.namespace().unwrap_or_default(), PatchParams::default());
    let uid = map.uid().unwrap_or_default();
    if mode == "mislabels-and-warns" {
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "involvedObject": map.object_ref(&()),
            "type": "Warning",
            "reason": "NotCopied",
        });
        let events: Api<Event> = Api::namespaced(client.clone(), &namespace);
        events.patch(&uid, &PatchParams::apply("small-controller"), &Patch::Apply(event)).await?;
    } else if let ("mislabels-and-reports", kube::Error::Api(status)) = (mode, error) {
        // A ConfigMap has no status, so an annotation stands for it.
        let patch = json!({"metadata": {"annotations": {"copy/status": status.message}}});
        let maps: Api<ConfigMap> = Api::namespaced(client.clone(), &namespace);
        maps.patch(&map.name_any(), &params, &Patch::Merge(patch)).await?;
    }
    Ok(())
}
