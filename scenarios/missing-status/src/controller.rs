//! A composite controller: it asks a hook what a parent's children and status should be.

use crate::hook::Hook;
use crate::reply::Reply;
use crashloop_peers::{Kube, Mock, Status};
use crashloop_race::go;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(crate) const PARENT: &str = "/apis/example.com/v1/namespaces/default/sites/shop";
pub(crate) const CHILDREN: &str = "/api/v1/namespaces/default/configmaps";
pub(crate) const EVENTS: &str = "/api/v1/namespaces/default/events";
const CONFLICTS_MAX: u32 = 5;

/// What differs between the controller's releases.
#[derive(Clone, Copy, Debug)]
pub struct Release {
    /// Runs on the hook's reply before anything else does.
    pub(crate) vet: fn(&mut Reply) -> Result<(), String>,
    pub(crate) report: fn(&mut Controller, &str) -> Result<(), Status>,
}

impl Release {
    /// The reply is taken as it comes.
    pub const BUGGY: Self =
        Self { vet: |_| Ok(()), report: |controller, why| controller.warn(why) };

    /// An omitted status is an empty one.
    pub const UPSTREAM_FIX: Self = Self {
        vet: |reply| {
            if reply.status.is_nil() {
                reply.status = go::Map::make();
            }
            Ok(())
        },
        ..Self::BUGGY
    };

    /// A null child also makes the reply a failure of the hook.
    pub const FIXED: Self = Self {
        vet: |reply| match reply.children.iter().position(|child| child.load().is_none()) {
            Some(index) => Err(format!("child {index} of the reply is null")),
            None => (Self::UPSTREAM_FIX.vet)(reply),
        },
        ..Self::BUGGY
    };
}

pub(crate) struct Controller<'a> {
    pub release: Release,
    pub kube: &'a mut Kube,
    pub hook: &'a mut Mock<Hook>,
    pub log: &'a mut dyn FnMut(String),
}

impl Controller<'_> {
    /// One pass over the parent. After an error it is to be tried again.
    pub fn reconcile(&mut self) -> Result<(), String> {
        self.sync().inspect_err(|why| {
            if let Err(refusal) = (self.release.report)(self, why) {
                (self.log)(format!("cannot report the failure: {refusal}"));
            }
        })
    }

    fn sync(&mut self) -> Result<(), String> {
        let parent = self.kube.send("GET", PARENT, &Value::Null).map_err(|it| it.message)?;
        let observed = self.kube.list(CHILDREN).map_err(|it| it.message)?;
        let observed: BTreeMap<_, _> = observed.into_iter().map(|it| (name(&it), it)).collect();
        let request = json!({ "parent": parent, "children": { "ConfigMap.v1": observed } });
        let (code, body) = self.hook.send("POST", "/sync", &request);
        if code != 200 {
            return Err(format!("the hook answered {code}"));
        }
        let mut reply = Reply::decode(&body)?;
        (self.release.vet)(&mut reply)?;
        self.manage_children(&observed, &reply).map_err(|it| it.message)?;
        self.update_status(&reply.status).map_err(|it| it.message)
    }

    fn manage_children(
        &mut self,
        observed: &BTreeMap<String, Value>,
        reply: &Reply,
    ) -> Result<(), Status> {
        let mut desired = BTreeMap::new();
        for child in &reply.children {
            let child = child.follow();
            desired.insert(name(&child), child);
        }
        for name in observed.keys().filter(|name| !desired.contains_key(*name)) {
            self.kube.send("DELETE", &format!("{CHILDREN}/{name}"), &Value::Null)?;
            (self.log)(format!("deletes the child {name}, which the reply leaves out"));
        }
        for (name, child) in &desired {
            match observed.get(name) {
                None => drop(self.kube.send("POST", CHILDREN, child)?),
                Some(stored) if stored["data"] == child["data"] => {}
                Some(_) => drop(self.kube.send("PUT", &format!("{CHILDREN}/{name}"), child)?),
            }
        }
        Ok(())
    }

    /// Reads, changes and writes the parent, again after each conflict.
    pub(crate) fn update_status(&mut self, status: &go::Map<String, Value>) -> Result<(), Status> {
        let mut conflicts = 0;
        loop {
            let mut parent = self.kube.send("GET", PARENT, &Value::Null)?;
            status
                .insert("observedGeneration".to_owned(), parent["metadata"]["generation"].clone());
            parent["status"] = json!(status.entries());
            match self.kube.send("PUT", &format!("{PARENT}/status"), &parent) {
                Err(refusal) if refusal.code == 409 && conflicts < CONFLICTS_MAX => conflicts += 1,
                other => return other.map(drop),
            }
            (self.log)("meets a conflict, and reads the parent again".to_owned());
        }
    }

    fn warn(&mut self, why: &str) -> Result<(), Status> {
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": { "generateName": "shop." },
            "involvedObject": { "kind": "Site", "namespace": "default", "name": "shop" },
            "type": "Warning",
            "reason": "SyncError",
            "message": crashloop_core::text::abridge(why, 200),
        });
        self.kube.send("POST", EVENTS, &event).map(drop)
    }
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap_or_default().to_owned()
}
