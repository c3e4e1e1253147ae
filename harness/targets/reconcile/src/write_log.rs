//! The objects that the user and the controller have written.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::Bytes;
use http::{Response, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::fields::{self, Aliases};
use crate::moving::MovingFields;
use crate::refusals::is_warning;
use crashloop_apiserver::{Call, Key, Object, Verb, replied_object};
use crashloop_manifest::json::Json;

pub(super) const WITH_PODS: [&str; 7] = [
    "pods",
    "deployments.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "replicasets.apps",
    "jobs.batch",
    "cronjobs.batch",
];

#[derive(Default)]
pub(super) struct WriteLog {
    pub entries: BTreeMap<Key, Entry>,
    /// By resource, the path that lists it in all namespaces.
    pub lists: BTreeMap<String, String>,
    /// The uids of the objects that the controller wrote, and of their owners.
    pub handled: BTreeSet<String>,
    /// The uids of all that was written.
    pub uids: BTreeSet<String>,
    /// The highest `resourceVersion` seen.
    pub revision: u64,
    pub moving: MovingFields,
    pub has_user_written: bool,
    /// Whether the controller has changed a workload since the last step.
    pub has_changed_workload: bool,
    /// By the plural of a resource, since the user's first change.
    pub turnover: BTreeMap<String, Turnover>,
    /// The reasons of the Warning Events, by the kind, namespace and name of what they are about.
    pub warnings: BTreeMap<[String; 3], BTreeSet<String>>,
    /// The uids of the objects that the controller has deleted.
    deleted: BTreeSet<String>,
    users_uids: BTreeSet<String>,
}

/// How many objects of one kind the controller has created and deleted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Turnover {
    pub kind: String,
    pub created: u64,
    pub deleted: u64,
}

#[derive(Default)]
pub(super) struct Entry {
    pub is_users: bool,
    /// The controller created it, and not as part of its startup.
    pub is_child: bool,
    /// The user or the controller created it, at any time.
    pub is_created: bool,
    pub has_status_written: bool,
    /// A hash of the content last written, unless the object was deleted.
    digest: Option<u64>,
}

/// What a request did to the objects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Written {
    /// It changed nothing, or only a timestamp or an ignored field.
    Nothing,
    Change,
    /// It made an object under a name not seen before.
    NewObject,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writer {
    User,
    Controller,
}

/// The object in the response to a write that took effect.
pub(super) fn written_object(call: &Call, reply: &Response<Bytes>) -> Option<Object> {
    let took_effect = call.is_write() && !call.is_dry_run() && reply.status().is_success();
    took_effect.then(|| replied_object(reply))
}

impl WriteLog {
    /// Records a write that took effect, and the object in its response.
    pub fn write(
        &mut self,
        writer: Writer,
        call: &Call,
        status: StatusCode,
        object: &Value,
        ignored: &[String],
    ) -> Written {
        let metadata = &object["metadata"];
        self.revision = self.revision.max(metadata["resourceVersion"].text().parse().unwrap_or(0));
        self.has_user_written |= writer == Writer::User;
        if writer == Writer::Controller {
            let owners = metadata["ownerReferences"].items().iter();
            self.handled.extend(owners.chain([metadata]).map(|it| it["uid"].text().to_owned()));
        }
        let mut key = call.key();
        if call.verb == Verb::Create && call.subresource.is_empty() {
            key.name = metadata["name"].text().to_owned();
        }
        // Reviews and tokens are created, but never stored.
        if key.name.is_empty() || call.verb == Verb::Create && !call.subresource.is_empty() {
            let has_deleted = call.subresource == "eviction"
                || call.verb == Verb::DeleteCollection && !object["items"].items().is_empty();
            return if has_deleted { Written::Change } else { Written::Nothing };
        }
        self.lists.entry(key.resource.clone()).or_insert_with(|| match call.group.as_str() {
            "" => format!("/api/{}/{}", call.version, call.resource),
            group => format!("/apis/{group}/{}/{}", call.version, call.resource),
        });
        self.uids.extend(metadata["uid"].as_str().map(String::from));
        if writer == Writer::User {
            self.users_uids.extend(metadata["uid"].as_str().map(String::from));
        }
        let is_created = status == StatusCode::CREATED;
        let is_new = is_created && !self.entries.contains_key(&key);
        if writer == Writer::Controller && self.has_user_written {
            self.count_turnover(call, is_created, object);
        }
        let is_workload = WITH_PODS.contains(&key.resource.as_str());
        let entry = self.entries.entry(key).or_default();
        entry.is_created |= is_created;
        entry.is_users |= writer == Writer::User;
        entry.is_child |= is_created && writer == Writer::Controller && self.has_user_written;
        entry.has_status_written |= call.subresource == "status";
        let is_gone = call.verb == Verb::Delete && metadata["finalizers"].items().is_empty();
        let digest = (!is_gone).then(|| digest(object, ignored));
        let written = match std::mem::replace(&mut entry.digest, digest) {
            _ if is_new => Written::NewObject,
            before if before == digest && !is_created && !is_gone => Written::Nothing,
            _ => Written::Change,
        };
        self.has_changed_workload |=
            is_workload && writer == Writer::Controller && written != Written::Nothing;
        written
    }

    fn count_turnover(&mut self, call: &Call, is_created: bool, object: &Value) {
        // The response to a deletion may be a Status. An object that is terminating can be deleted again.
        let uid = object["metadata"]["uid"].as_str().unwrap_or(object["details"]["uid"].text());
        let is_deleted = call.verb == Verb::Delete && self.deleted.insert(uid.to_owned());
        if is_created || is_deleted {
            let turnover = self.turnover.entry(call.resource.clone()).or_default();
            turnover.created += u64::from(is_created);
            turnover.deleted += u64::from(is_deleted);
            if object["kind"] != "Status" {
                turnover.kind = object["kind"].text().to_owned();
            }
        }
    }

    /// Takes the response to a write of an Event.
    pub fn note_event(&mut self, reply: &Response<Bytes>) {
        let event: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        if reply.status().is_success() && is_warning(&event) {
            let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
            let name = ["kind", "namespace", "name"].map(|field| about[field].text().to_owned());
            self.warnings.entry(name).or_default().insert(event["reason"].text().to_owned());
        }
    }

    /// Whether a write is to one of the user's objects or their children, or makes such a child.
    pub fn concerns_samples(&self, call: &Call, object: &Value) -> bool {
        let mut owners = object["metadata"]["ownerReferences"].items().iter();
        self.entries.get(&call.key()).is_some_and(|entry| entry.is_users || entry.is_child)
            || owners.any(|owner| self.users_uids.contains(owner["uid"].text()))
    }

    pub fn is_child(&self, key: &Key) -> bool {
        self.entries.get(key).is_some_and(|entry| entry.is_child && !entry.is_users)
    }
}

fn digest(object: &Value, ignored: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    fields::walk(object, ignored, &Aliases::new(), &mut |path, value| {
        (path, value).hash(&mut hasher);
    });
    hasher.finish()
}
