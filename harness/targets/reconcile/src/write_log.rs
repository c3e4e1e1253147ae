//! The objects that the user and the controller have written.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::Value;

use crate::fields::{self, Aliases};
use crate::moving::MovingFields;
use crashloop_apiserver::{Call, Key, Verb};
use crashloop_manifest::json::Json;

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
    has_user_written: bool,
}

#[derive(Default)]
pub(super) struct Entry {
    pub is_users: bool,
    /// The controller created it, and not as part of its startup.
    pub is_child: bool,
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
pub(super) fn written_object(call: &Call, reply: &Response<Bytes>) -> Option<Value> {
    let took_effect = call.is_write() && !call.is_dry_run() && reply.status().is_success();
    took_effect.then(|| serde_json::from_slice(reply.body()).unwrap_or_default())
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
            let has_deleted =
                call.verb == Verb::DeleteCollection && !object["items"].items().is_empty();
            return if has_deleted { Written::Change } else { Written::Nothing };
        }
        self.lists.entry(key.resource.clone()).or_insert_with(|| match call.group.as_str() {
            "" => format!("/api/{}/{}", call.version, call.resource),
            group => format!("/apis/{group}/{}/{}", call.version, call.resource),
        });
        self.uids.extend(metadata["uid"].as_str().map(String::from));
        let is_created = status == StatusCode::CREATED;
        let is_new = is_created && !self.entries.contains_key(&key);
        let entry = self.entries.entry(key).or_default();
        entry.is_users |= writer == Writer::User;
        entry.is_child |= is_created && writer == Writer::Controller && self.has_user_written;
        entry.has_status_written |= call.subresource == "status";
        let is_gone = call.verb == Verb::Delete && metadata["finalizers"].items().is_empty();
        let digest = (!is_gone).then(|| digest(object, ignored));
        match std::mem::replace(&mut entry.digest, digest) {
            _ if is_new => Written::NewObject,
            before if before == digest && !is_created && !is_gone => Written::Nothing,
            _ => Written::Change,
        }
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
