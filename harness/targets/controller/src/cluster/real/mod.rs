//! kube-apiserver and etcd. They take seconds to start, so they are wiped between runs instead.

mod created;
mod originals;
mod relay;
mod restore;
mod tracker;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crashloop_apiserver::{Api, Call, ControlPlane};
use futures::FutureExt;

use self::relay::Relay;
use self::tracker::Tracker;
use super::{Installation, Webhooks};
use crate::Error;
use crate::manifests::Manifest;

pub(crate) struct Real {
    /// That of the latest run.
    tracker: Arc<Tracker>,
    relay: Relay,
    pub plane: ControlPlane,
}

impl Real {
    pub fn start(installation: &Installation, webhooks: Webhooks) -> Result<Self, Error> {
        let plane = ControlPlane::start()?;
        let relay = Relay::start(webhooks)?;
        for (installed, place) in &installation.installed {
            let mut installed = installed.clone();
            relay.redirect(&mut installed.object);
            if let Err(why) = installed.load(&plane) {
                let manifest = Manifest { object: installed.object, place: place.clone() };
                return Err(manifest.refused(format!("kube-apiserver refuses this: {why}")));
            }
        }
        Ok(Self { tracker: Arc::new(Tracker::new(Arc::new(plane.api()))), relay, plane })
    }

    pub fn begin_run(&mut self) -> impl Api + use<> {
        self.relay.is_bypassed.store(false, Ordering::SeqCst);
        self.tracker = Arc::new(self.tracker.for_next_run());
        let tracker = Arc::clone(&self.tracker);
        move |call: Call| Arc::clone(&tracker).send(call).boxed()
    }

    /// Undoes the run. Returns why the run cannot be judged, if it cannot.
    pub async fn wipe(&self) -> Vec<String> {
        self.relay.is_bypassed.store(true, Ordering::SeqCst);
        self.tracker.wipe().await
    }
}
