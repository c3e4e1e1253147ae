//! kube-apiserver and etcd. They take seconds to start, so they are wiped between runs instead.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crashloop_apiserver::{Api, Call, ControlPlane, delete_default};
use futures::FutureExt;
use serde_json::Value;
use tokio::runtime::Handle;

use super::relay::Relay;
use super::tracker::Tracker;
use super::{Installation, Webhooks, send};
use crate::Error;

const ESTABLISH_WAIT_MAX: Duration = Duration::from_secs(60);
const ESTABLISH_POLL: Duration = Duration::from_millis(20);

pub(crate) struct Real {
    tracker: Arc<Tracker>,
    relay: Relay,
    pub plane: ControlPlane,
}

impl Real {
    pub fn start(
        installation: &Installation,
        webhooks: Webhooks,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let (plane, relay) = (ControlPlane::start()?, Relay::start(webhooks)?);
        let api = plane.api();
        for manifest in &installation.installed {
            let mut object = manifest.object.clone();
            relay.redirect(&mut object);
            let path = installation.server.path_of(&object).map_err(|it| manifest.refused(it))?;
            let refused = |why| manifest.refused(format!("kube-apiserver refuses this: {why}"));
            runtime.block_on(install(&api, &path, &object)).map_err(refused)?;
        }
        Ok(Self { tracker: Arc::new(Tracker::new(api)), relay, plane })
    }

    pub fn api(&self) -> impl Api + use<> {
        self.relay.is_bypassed.store(false, Ordering::SeqCst);
        let tracker = Arc::clone(&self.tracker);
        move |call: Call| Arc::clone(&tracker).send(call).boxed()
    }

    /// Removes all that the run created. Returns why the run cannot be judged, if it cannot.
    pub async fn wipe(&self) -> Vec<String> {
        self.relay.is_bypassed.store(true, Ordering::SeqCst);
        self.tracker.wipe().await
    }
}

/// Creates an object. For a CRD, waits until discovery lists it.
async fn install(api: &dyn Api, path: &str, object: &Value) -> Result<(), String> {
    if let Some(call) = delete_default(path, object) {
        api.send(call).await;
    }
    send(api, "POST", path, object).await?;
    if object["kind"] != "CustomResourceDefinition" {
        return Ok(());
    }
    let (spec, began) = (&object["spec"], Instant::now());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for version in
        spec["versions"].as_array().into_iter().flatten().filter(|it| it["served"] == true)
    {
        let path = format!("/apis/{}/{}", text(&spec["group"]), text(&version["name"]));
        let lists_it = |list: Value| {
            list["resources"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["name"] == spec["names"]["plural"])
        };
        while !send(api, "GET", &path, &Value::Null).await.is_ok_and(lists_it) {
            if began.elapsed() > ESTABLISH_WAIT_MAX {
                return Err("it was never established".to_owned());
            }
            tokio::time::sleep(ESTABLISH_POLL).await;
        }
    }
    Ok(())
}
