//! Undoing a run on a real API server that has a controller manager, whose writes no tracker sees.

use std::collections::BTreeMap;
use std::time::Duration;

use crashloop_apiserver::{Api, Call, ControlPlane, ControlPlaneError, ControllerManager};
use crashloop_manifest::json::Json;
use futures::future::join_all;
use serde_json::Value;

use super::restore::{Original, restore_all};
use crate::cluster::request::{get, member_path};

pub(super) struct Managed {
    pub manager: ControllerManager,
    /// In the order of their installation. The controllers may delete any of them along with
    /// something else: its namespace, its CRD or its owner.
    installed: Vec<Original>,
}

impl Managed {
    /// `installed` are the collection and the name of each object that `plane` was given.
    pub fn start<'a>(
        plane: &ControlPlane,
        installed: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, ControlPlaneError> {
        let manager = ControllerManager::start(plane)?;
        let mut client = plane.client();
        let installed =
            installed.filter(|(_, name)| !name.is_empty()).filter_map(|(list, name)| {
                let path = member_path(list, name);
                let call = Call::new("GET", &path, &Value::Null);
                let response = client.send(&call).ok().filter(|it| it.status().is_success())?;
                let object = serde_json::from_slice(response.body()).ok();
                Some(Original { key: call.key(), path, object }).filter(|it| !it.is_holder())
            });
        Ok(Self { manager, installed: installed.collect() })
    }

    /// Says what could not be undone, and why.
    pub async fn undo(
        &self,
        api: &dyn Api,
        mut originals: Vec<Original>,
        patience: Duration,
    ) -> Option<String> {
        // What a controller made, and the run then wrote to, was not there before either.
        for original in originals.iter_mut().filter(|it| self.manager.is_swept(&it.key)) {
            original.object = None;
        }
        // No finalizer can be taken from an object whose namespace has gone.
        let (last, first): (Vec<_>, Vec<_>) =
            originals.into_iter().partition(|it| it.is_holder() && it.object.is_none());
        let mut failure = restore_all(api, &first, patience).await;
        self.manager.sweep().await;
        failure = failure.or(restore_all(api, &last, patience).await);
        failure = failure.or(self.restore_lost(api, patience).await);
        self.manager.reset().await;
        failure.or_else(|| self.manager.failure())
    }

    async fn restore_lost(&self, api: &dyn Api, patience: Duration) -> Option<String> {
        let found = join_all(self.installed.iter().map(|it| get(api, &it.path))).await;
        // An owner that is created again has a new uid, which its dependents must name.
        let mut uids = BTreeMap::<&str, Value>::new();
        for (original, found) in self.installed.iter().zip(found) {
            let Some(installed) = &original.object else { continue };
            let mut current = found.ok().flatten();
            if current.as_ref().is_none_or(|it| it["metadata"].has("deletionTimestamp")) {
                let mut object = installed.clone();
                for owner in object["metadata"].items_mut("ownerReferences") {
                    if let Some(uid) = uids.get(owner["uid"].text()) {
                        owner.set("uid", uid.clone());
                    }
                }
                let (key, path) = (original.key.clone(), original.path.clone());
                let lost = [Original { key, path, object: Some(object) }];
                if let Some(failure) = restore_all(api, &lost, patience).await {
                    return Some(failure);
                }
                current = get(api, &original.path).await.ok().flatten();
            }
            let uid = current.map(|mut it| it["metadata"]["uid"].take());
            uids.extend(uid.map(|uid| (installed["metadata"]["uid"].text(), uid)));
        }
        None
    }
}
