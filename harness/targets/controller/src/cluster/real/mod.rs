//! kube-apiserver and etcd, and kube-controller-manager where it is installed. They take seconds to
//! start, so they are wiped between runs instead.

mod created;
mod managed;
mod originals;
mod relay;
mod restore;
#[cfg(test)]
mod tests;
mod tracker;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crashloop_apiserver::{Api, Call, ControlPlane, ControllerManager, Workloads};
use crashloop_manifest::json::Json;
use futures::FutureExt;

use self::managed::Managed;
use self::relay::Relay;
use self::tracker::Tracker;
use super::{Installation, Webhooks};
use crate::Error;
use crate::manifests::Manifest;

pub(crate) struct Real {
    /// That of the latest run.
    tracker: Arc<Tracker>,
    managed: Option<Arc<Managed>>,
    /// Whether workloads should run, and cannot.
    pub lacks_manager: bool,
    relay: Relay,
    pub plane: ControlPlane,
}

impl Real {
    pub fn start(
        installation: &Installation,
        webhooks: Webhooks,
        runs_workloads: bool,
    ) -> Result<Self, Error> {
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
        let lacks_manager = runs_workloads && !ControllerManager::is_installed();
        let names = installation.installed.iter();
        let names = names.map(|(it, _)| (&*it.collection, it.object["metadata"]["name"].text()));
        let managed = (runs_workloads && !lacks_manager).then(|| Managed::start(&plane, names));
        let managed = managed.transpose()?.map(Arc::new);
        let tracker = match &managed {
            Some(managed) => Tracker::managed(plane.api(), Arc::clone(managed)),
            None => Tracker::new(Arc::new(plane.api())),
        };
        Ok(Self { tracker: Arc::new(tracker), managed, lacks_manager, relay, plane })
    }

    pub fn workloads(&self, has_long_jobs: bool) -> Option<Arc<dyn Workloads>> {
        Some(self.managed.as_ref()?.manager.workloads(has_long_jobs))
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
