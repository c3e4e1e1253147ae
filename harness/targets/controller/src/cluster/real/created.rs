//! The objects that a run has created, and which of them are garbage.
//!
//! Responses arrive in any order: a controller can change or delete an object before the response
//! to its create is read. So each fact is kept by uid, and none depends on an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use crashloop_manifest::json::Json;
use serde_json::Value;

/// Everything here is by uid.
#[derive(Default)]
pub(super) struct Created {
    paths: BTreeMap<String, String>,
    owners: BTreeMap<String, Owners>,
    gone: BTreeSet<String>,
    /// The garbage that is being deleted, or has been.
    claimed: BTreeSet<String>,
}

#[derive(Default)]
struct Owners {
    resource_version: u64,
    uids: Vec<String>,
}

/// An object whose owners are all gone.
pub(super) struct Garbage {
    pub path: String,
    pub uid: String,
}

impl Created {
    pub fn add(&mut self, uid: &str, path: String) {
        self.paths.insert(uid.to_owned(), path);
    }

    pub fn contains(&self, uid: &str) -> bool {
        self.paths.contains_key(uid)
    }

    /// Notes a state that an object has had, which may not be its latest.
    pub fn note_state(&mut self, object: &Value) {
        let metadata = &object["metadata"];
        let Some(uid) = metadata["uid"].as_str() else { return };
        // With no kubelet and no namespace controller, a Pod or a Namespace gets no further.
        if !metadata["deletionTimestamp"].is_null() && metadata["finalizers"].items().is_empty() {
            self.gone.insert(uid.to_owned());
        }
        let resource_version = metadata["resourceVersion"].text().parse().unwrap_or(0);
        let known = self.owners.entry(uid.to_owned()).or_default();
        if resource_version >= known.resource_version {
            let references = metadata["ownerReferences"].items().iter();
            let uids = references.map(|owner| owner["uid"].text().to_owned()).collect();
            *known = Owners { resource_version, uids };
        }
    }

    /// Notes what is now at the path that `uid` had.
    pub fn note_read(&mut self, uid: &str, current: Option<&Value>) {
        match current {
            Some(object) if object["metadata"]["uid"] == uid => self.note_state(object),
            _ => {
                self.gone.insert(uid.to_owned());
            }
        }
    }

    pub fn is_garbage(&self, uid: &str) -> bool {
        let Some(Owners { uids, .. }) = self.owners.get(uid) else { return false };
        let has_lost_its_owners =
            !uids.is_empty() && uids.iter().all(|owner| self.gone.contains(owner));
        has_lost_its_owners && !self.gone.contains(uid)
    }

    /// No object is returned twice, unless it is released in between.
    pub fn claim_garbage(&mut self) -> Option<Garbage> {
        let mut unclaimed = self.paths.iter().filter(|(uid, _)| !self.claimed.contains(*uid));
        let (uid, path) = unclaimed.find(|(uid, _)| self.is_garbage(uid))?;
        self.claimed.insert(uid.clone());
        Some(Garbage { path: path.clone(), uid: uid.clone() })
    }

    pub fn release(&mut self, garbage: &Garbage) {
        self.claimed.remove(&garbage.uid);
    }
}
