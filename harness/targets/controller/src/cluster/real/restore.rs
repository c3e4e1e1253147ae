//! Putting a real API server back as it was before a run.

use std::time::Duration;

use crashloop_apiserver::{Api, Key, NAMESPACE_DEFAULTS};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::cluster::request::{get, send};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// What was under one name before the run.
pub(super) struct Original {
    pub key: Key,
    pub path: String,
    pub object: Option<Value>,
}

/// An object can be written only while its namespace and its CRD exist.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    OldNamespacesAndCrds,
    Objects,
    NewNamespacesAndCrds,
}

/// Says what could not be restored, and why. What is refused is tried again for `patience`, since
/// an admission policy stays in force for a moment after it is deleted.
pub(super) async fn restore_all(
    api: &dyn Api,
    originals: &[Original],
    patience: Duration,
) -> Option<String> {
    let mut first_failure = None;
    for phase in [Phase::OldNamespacesAndCrds, Phase::Objects, Phase::NewNamespacesAndCrds] {
        let due = originals.iter().filter(|original| original.phase() == phase);
        let results = join_all(due.map(|original| original.restore_within(api, patience))).await;
        first_failure = first_failure.or(results.into_iter().find_map(Result::err));
    }
    first_failure
}

impl Original {
    pub fn is_namespace(&self) -> bool {
        self.key.resource == "namespaces"
    }

    /// Whether it is a namespace or a CRD.
    pub fn is_holder(&self) -> bool {
        self.is_namespace() || self.key.resource == "customresourcedefinitions.apiextensions.k8s.io"
    }

    fn phase(&self) -> Phase {
        if !self.is_holder() {
            Phase::Objects
        } else if self.object.is_some() {
            Phase::OldNamespacesAndCrds
        } else {
            Phase::NewNamespacesAndCrds
        }
    }

    async fn restore_within(&self, api: &dyn Api, patience: Duration) -> Result<(), String> {
        let deadline = Instant::now() + patience;
        while let Err(why) = self.restore(api).await {
            if Instant::now() >= deadline {
                return Err(format!("{}: {why}", self.key));
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        Ok(())
    }

    async fn restore(&self, api: &dyn Api) -> Result<(), String> {
        let Some(original) = &self.object else {
            if self.is_namespace() {
                for object in NAMESPACE_DEFAULTS {
                    delete(api, &format!("{}/{object}", self.path)).await?;
                }
            }
            return self.remove(api).await;
        };
        if let Some(current) = get(api, &self.path).await? {
            // An update cannot undo a deletion that has begun, or change an immutable field.
            let is_same = current["metadata"]["uid"] == original["metadata"]["uid"];
            let is_alive = current["metadata"]["deletionTimestamp"].is_null();
            if is_same && is_alive && self.update(api, original, &current).await.is_ok() {
                return Ok(());
            }
            self.remove(api).await?;
        }
        let mut copy = original.clone();
        copy["metadata"]["resourceVersion"] = Value::Null;
        let (collection, _) = self.path.rsplit_once('/').unwrap_or_default();
        let created = send(api, "POST", collection, &copy).await?;
        self.update_status(api, original, &created).await;
        Ok(())
    }

    async fn update(&self, api: &dyn Api, original: &Value, current: &Value) -> Result<(), String> {
        let updated = send(api, "PUT", &self.path, &in_place_of(original, current)).await?;
        self.update_status(api, original, &updated).await;
        Ok(())
    }

    /// This fails for a kind with no status subresource, whose status is restored already.
    async fn update_status(&self, api: &dyn Api, original: &Value, current: &Value) {
        let path = format!("{}/status", self.path);
        let _ = send(api, "PUT", &path, &in_place_of(original, current)).await;
    }

    async fn remove(&self, api: &dyn Api) -> Result<(), String> {
        delete(api, &self.path).await?;
        // A namespace controller, if there is one, takes seconds to lift the finalizer in its spec.
        if self.is_namespace()
            && let Some(mut namespace) = get(api, &self.path).await?
        {
            namespace["spec"]["finalizers"] = json!([]);
            send(api, "PUT", &format!("{}/finalize", self.path), &namespace).await?;
        }
        Ok(())
    }
}

fn in_place_of(original: &Value, current: &Value) -> Value {
    let mut object = original.clone();
    for field in ["uid", "resourceVersion"] {
        object["metadata"][field] = current["metadata"][field].clone();
    }
    object
}

/// Deletes an object, if there is one, with no regard for its finalizers.
async fn delete(api: &dyn Api, path: &str) -> Result<(), String> {
    let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
    let mut reply = send(api, "DELETE", path, &options).await;
    if reply.as_ref().is_ok_and(|left| !left["metadata"]["finalizers"].is_null()) {
        reply = send(api, "PATCH", path, &json!({"metadata": {"finalizers": null}})).await;
    }
    match reply {
        Err(why) if get(api, path).await != Ok(None) => Err(why),
        _ => Ok(()),
    }
}
