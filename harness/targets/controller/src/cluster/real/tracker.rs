//! Follows the writes of one run to a real API server, to undo them afterwards. Where no controller
//! manager runs, it also performs background cascading deletion.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use crashloop_apiserver::{Answer, Api, Call, Key, Status, TOO_MANY_PODS, Verb};
use crashloop_manifest::json::Json;
use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::created::{Created, Garbage};
use super::managed::Managed;
use super::originals::Originals;
use super::restore::restore_all;
use crate::cluster::request::{get, member_path, send};
use crate::lock;

/// Through these, kube-apiserver would be made to call hosts other than ours.
const REFUSED: [&str; 3] =
    ["mutatingwebhookconfigurations", "validatingwebhookconfigurations", "apiservices"];
/// kube-apiserver looks for changed admission policies once a second.
const RESTORE_TIME_MAX: Duration = Duration::from_secs(5);
/// How often garbage is read again because it changed before it could be deleted.
const CONFLICTS_MAX: usize = 5;

pub(super) struct Tracker {
    api: Arc<dyn Api>,
    managed: Option<Arc<Managed>>,
    created: Mutex<Created>,
    originals: Originals,
    /// What the run did that is refused here, and would not be elsewhere.
    refused: Mutex<BTreeSet<String>>,
    /// Each write holds the lock, so that the wipe comes after them all.
    is_wiped: Arc<RwLock<bool>>,
    /// The first object that a wipe could not restore. Every later run would meet it.
    leftover: OnceLock<String>,
}

impl Tracker {
    pub fn new(api: Arc<dyn Api>) -> Self {
        Self {
            api,
            managed: None,
            created: Mutex::default(),
            originals: Originals::default(),
            refused: Mutex::default(),
            is_wiped: Arc::default(),
            leftover: OnceLock::new(),
        }
    }

    pub fn managed(api: impl Api, managed: Arc<Managed>) -> Self {
        let api = Arc::new(managed.manager.watching(api));
        Self { managed: Some(managed), ..Self::new(api) }
    }

    pub fn for_next_run(&self) -> Self {
        let (managed, leftover) = (self.managed.clone(), self.leftover.clone());
        Self { managed, leftover, ..Self::new(Arc::clone(&self.api)) }
    }

    pub async fn send(self: Arc<Self>, call: Call) -> Answer {
        if !call.is_write() || call.is_dry_run() {
            return self.api.send(call).await;
        }
        if REFUSED.contains(&call.resource.as_str()) {
            lock(&self.refused).insert(format!("writes {}", call.resource));
            return Status::internal("crashloop does not pass this on to a real server").into();
        }
        let is_wiped = Arc::clone(&self.is_wiped).read_owned().await;
        // The write comes from a controller that has been killed, and would land in the next run.
        if *is_wiped {
            return Answer::Lost;
        }
        // A separate task sees the response even if the caller is killed meanwhile.
        let write = tokio::spawn(async move {
            let answer = self.write(call).await;
            if self.managed.is_none() {
                self.collect_garbage().await;
            }
            drop(is_wiped);
            answer
        });
        write.await.unwrap_or(Answer::Lost)
    }

    async fn write(&self, call: Call) -> Answer {
        if call.verb == Verb::DeleteCollection {
            return self.delete_collection(call).await;
        }
        if !call.name.is_empty() {
            let path = call.path().strip_suffix(&call.subresource).unwrap_or(call.path());
            self.originals.save(&*self.api, call.key(), path.trim_end_matches('/')).await;
        }
        let answer = self.api.send(call.clone()).await;
        if let Answer::Done(reply) = &answer
            && reply.status().is_client_error()
            && String::from_utf8_lossy(reply.body()).contains(TOO_MANY_PODS)
        {
            lock(&self.refused).insert(TOO_MANY_PODS.into());
        }
        if let Answer::Done(reply) = &answer
            && reply.status().is_success()
            && call.subresource.is_empty()
        {
            let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
            self.note_response(&call, reply.status(), &body).await;
        }
        answer
    }

    async fn note_response(&self, call: &Call, status: StatusCode, body: &Value) {
        let identity = if body["kind"] == "Status" { &body["details"] } else { &body["metadata"] };
        // A review is created, but never stored.
        let Some(uid) = identity["uid"].as_str() else { return };
        // The response to a dry run, which only the body may ask for, looks like any other.
        if call.verb == Verb::Delete {
            self.read_again(call.path(), uid).await;
            return;
        }
        if status == StatusCode::CREATED {
            let name = identity["name"].text().to_owned();
            let path = match call.verb {
                Verb::Create => member_path(call.path(), &name),
                _ => call.path().to_owned(),
            };
            self.originals.note_created(Key { name, ..call.key() }, &path);
            lock(&self.created).add(uid, path);
        }
        lock(&self.created).note_state(body);
    }

    /// Its response does not tell which objects have gone, least of all if it fails halfway.
    async fn delete_collection(&self, call: Call) -> Answer {
        let with_selectors = call.request().uri().to_string();
        let list = send(&*self.api, "GET", &with_selectors, &Value::Null).await.unwrap_or_default();
        let mut members = Vec::new();
        for item in list["items"].items() {
            let name = item["metadata"]["name"].text().to_owned();
            let path = member_path(call.path(), &name);
            self.originals.save(&*self.api, Key { name, ..call.key() }, &path).await;
            members.push((path, item["metadata"]["uid"].text()));
        }
        let answer = self.api.send(call).await;
        for (path, uid) in members {
            self.read_again(&path, uid).await;
        }
        answer
    }

    /// Learns what has become of the object `uid`, and returns what is at its path.
    async fn read_again(&self, path: &str, uid: &str) -> Option<Value> {
        let current = get(&*self.api, path).await.ok()?;
        lock(&self.created).note_read(uid, current.as_ref());
        current
    }

    /// What cannot be deleted now is tried again after the next write.
    async fn collect_garbage(&self) {
        let mut kept = Vec::new();
        loop {
            let Some(garbage) = lock(&self.created).claim_garbage() else { break };
            if !self.collect(&garbage).await {
                kept.push(garbage);
            }
        }
        for garbage in kept {
            lock(&self.created).release(&garbage);
        }
    }

    /// Says whether the object was deleted. A write whose response is still on its way may have
    /// changed its owners, so they are read first.
    async fn collect(&self, Garbage { path, uid }: &Garbage) -> bool {
        for _ in 0..CONFLICTS_MAX {
            let Some(current) = self.read_again(path, uid).await else { return false };
            if !lock(&self.created).is_garbage(uid) {
                return false;
            }
            let options = json!({
                "propagationPolicy": "Background",
                "preconditions": {"resourceVersion": current["metadata"]["resourceVersion"]},
            });
            match self.write(Call::new("DELETE", path, &options)).await {
                Answer::Done(reply) if reply.status() == StatusCode::CONFLICT => {}
                Answer::Done(reply) => return reply.status().is_success(),
                _ => return false,
            }
        }
        false
    }

    /// Undoes the run, and lets no more of its writes through. Returns why the run cannot be
    /// judged, if it cannot.
    pub async fn wipe(&self) -> Vec<String> {
        *self.is_wiped.write().await = true;
        let originals = self.originals.take(&lock(&self.created));
        let is_spoilt = self.leftover.get().is_some();
        let patience = if is_spoilt { Duration::ZERO } else { RESTORE_TIME_MAX };
        let failure = match &self.managed {
            Some(managed) => managed.undo(&*self.api, originals, patience).await,
            None => restore_all(&*self.api, &originals, patience).await,
        };
        if let Some(failure) = failure {
            self.leftover.get_or_init(|| failure);
        }
        let mut doubts = Vec::new();
        for what in lock(&self.refused).iter() {
            doubts.push(format!("the run {what}, which is refused with --cluster real"));
        }
        if let Some(leftover) = self.leftover.get() {
            doubts.push(format!("a case could not be undone on the real API server: {leftover}"));
        }
        doubts
    }
}

#[cfg(test)]
mod tests;
