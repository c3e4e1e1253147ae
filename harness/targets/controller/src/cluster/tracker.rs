//! Tracks what a run has created on a real API server, to perform background cascading deletion (a
//! bare API server has no garbage collector) and to remove everything afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::{Arc, Mutex};

use crashloop_apiserver::{Answer, Api, Call, Key, NAMESPACE_DEFAULTS, Status, Verb};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::originals::Originals;
use super::send;
use crate::lock;

/// Through these, kube-apiserver would be made to call hosts other than ours.
const REFUSED: [&str; 3] =
    ["mutatingwebhookconfigurations", "validatingwebhookconfigurations", "apiservices"];
const NAMESPACES: &str = "/api/v1/namespaces/";

pub(super) struct Tracker {
    api: Box<dyn Api>,
    created: Mutex<Created>,
    originals: Originals,
    /// Each write holds it, so that a wipe comes after them all.
    writing: Arc<RwLock<()>>,
}

#[derive(Default)]
struct Created {
    /// By path.
    objects: BTreeMap<String, Tracked>,
    gone: BTreeSet<String>,
    refused: BTreeSet<String>,
}

struct Tracked {
    uid: String,
    owners: Vec<String>,
    is_collected: bool,
}

impl Tracker {
    pub fn new(api: impl Api) -> Self {
        Self {
            api: Box::new(api),
            created: Mutex::default(),
            originals: Originals::default(),
            writing: Arc::default(),
        }
    }

    pub async fn send(self: Arc<Self>, call: Call) -> Answer {
        if !call.is_write() || call.is_dry_run() {
            return self.api.send(call).await;
        }
        if REFUSED.contains(&call.resource.as_str()) {
            lock(&self.created).refused.insert(call.resource.clone());
            return Status::internal("crashloop does not pass this on to a real server").into();
        }
        // A separate task sees the response even if the caller is killed meanwhile.
        let writing = Arc::clone(&self.writing).read_owned().await;
        let write = tokio::spawn(async move {
            let answer = self.write(call).await;
            while let Some(path) = self.next_garbage() {
                self.write(Call::new("DELETE", &path, &json!({"propagationPolicy": "Background"})))
                    .await;
            }
            drop(writing);
            answer
        });
        write.await.unwrap_or(Answer::Lost)
    }

    async fn write(&self, call: Call) -> Answer {
        self.originals.save(&*self.api, &call).await;
        let answer = self.api.send(call.clone()).await;
        if let Answer::Done(reply) = &answer
            && reply.status().is_success()
            && call.subresource.is_empty()
        {
            let object: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
            if call.verb == Verb::Create {
                let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
                self.originals.note_created(Key { name, ..call.key() });
            }
            lock(&self.created).note(&call, reply.status() == 201, &object);
        }
        answer
    }

    fn next_garbage(&self) -> Option<String> {
        let Created { objects, gone, .. } = &mut *lock(&self.created);
        let (path, garbage) = objects.iter_mut().find(|(_, it)| {
            !it.is_collected
                && !it.owners.is_empty()
                && it.owners.iter().all(|it| gone.contains(it))
        })?;
        garbage.is_collected = true;
        Some(path.clone())
    }

    pub async fn wipe(&self) -> Vec<String> {
        let _no_writes = self.writing.write().await;
        let Created { objects, refused, .. } = take(&mut *lock(&self.created));
        let is_namespace =
            |path: &&String| path.strip_prefix(NAMESPACES).is_some_and(|it| !it.contains('/'));
        let (namespaces, others): (Vec<_>, Vec<_>) = objects.keys().partition(is_namespace);
        join_all(others.into_iter().map(|path| self.remove(path))).await;
        self.originals.restore(&*self.api).await;
        for path in namespaces {
            for object in NAMESPACE_DEFAULTS {
                self.remove(&format!("{path}/{object}")).await;
            }
            if let Some(mut namespace) = self.remove(path).await {
                namespace["spec"]["finalizers"] = json!([]);
                namespace["metadata"]["resourceVersion"] = Value::Null;
                let _ = send(&*self.api, "PUT", &format!("{path}/finalize"), &namespace).await;
            }
        }
        let doubt = |it| format!("the run writes {it}, which is refused with --cluster real");
        refused.into_iter().map(doubt).collect()
    }

    /// Returns what the server last said of it.
    async fn remove(&self, path: &str) -> Option<Value> {
        let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
        let left = send(&*self.api, "DELETE", path, &options).await.ok()?;
        if left["metadata"]["finalizers"].is_null() {
            return Some(left);
        }
        send(&*self.api, "PATCH", path, &json!({"metadata": {"finalizers": null}})).await.ok()
    }
}

impl Created {
    fn note(&mut self, call: &Call, is_new: bool, object: &Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let metadata = &object["metadata"];
        let mut path = call.path().to_owned();
        if call.verb == Verb::Create {
            path = format!("{path}/{}", escaped(&text(&metadata["name"])));
        }
        let owners = metadata["ownerReferences"].as_array().into_iter().flatten();
        let owners = owners.map(|owner| text(&owner["uid"])).collect();
        let uid = text(if object["kind"] == "Status" {
            &object["details"]["uid"]
        } else {
            &metadata["uid"]
        });
        let is_deleted = call.verb == Verb::Delete || !metadata["deletionTimestamp"].is_null();
        match self.objects.values_mut().find(|known| known.uid == uid) {
            // A review is created, but never stored.
            _ if uid.is_empty() => {}
            _ if is_deleted && metadata["finalizers"].is_null() => drop(self.gone.insert(uid)),
            Some(known) => known.owners = owners,
            None if is_new => {
                drop(self.objects.insert(path, Tracked { uid, owners, is_collected: false }))
            }
            None => {}
        }
    }
}

fn escaped(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}
