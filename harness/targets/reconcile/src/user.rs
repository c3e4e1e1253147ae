//! The user's side of a run: applying and deleting objects, and reading the end state.

use std::collections::{BTreeMap, BTreeSet};

use crashloop_core::Trouble;
use crashloop_manifest::Kind;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::state::Shared;
use crate::write_log::{WITH_PODS, Writer, written_object};
use crate::{Action, Intent, ObjectName};
use crashloop_apiserver::{Answer, Call, Key, is_default_object, service_account_of};
use crashloop_manifest::json::Json;

/// The object in a response, or the reason why the request was rejected.
pub(super) type Reply = Result<Value, String>;

pub(super) struct User<'a> {
    proxy: &'a Shared,
    /// What was last applied under each name.
    pub applied: BTreeMap<ObjectName, Value>,
    namespaces: BTreeSet<String>,
    /// The ServiceAccounts that were created only because a Pod names them.
    accounts: BTreeSet<ObjectName>,
}

impl<'a> User<'a> {
    pub fn new(proxy: &'a Shared) -> Self {
        let namespaces = ["", "default"].map(String::from).into();
        Self { proxy, applied: BTreeMap::new(), namespaces, accounts: BTreeSet::new() }
    }

    /// The live object, if the user ever applied one of this name.
    pub async fn get(&self, name: &ObjectName) -> Result<Option<Value>, Trouble> {
        if !self.applied.contains_key(name) {
            return Ok(None);
        }
        Ok(self.send("GET", &self.path(name), &Value::Null).await?.ok())
    }

    pub async fn apply(
        &mut self,
        object: Value,
        intent: Intent,
    ) -> Result<(Action, Reply), Trouble> {
        let name = ObjectName::of(&object);
        let (action, reply) = match self.get(&name).await? {
            Some(live) if is_terminating(&live) => {
                (Action::Create, Err("the old one is still being deleted".to_owned()))
            }
            Some(_) => {
                let patch = merge_patch(&own_part(&self.applied[&name]), &own_part(&object));
                (Action::Edit, self.send("PATCH", &self.path(&name), &patch).await?)
            }
            None if intent == Intent::Edit => (Action::Edit, Err("it does not exist".to_owned())),
            None => {
                self.ensure_namespace(&name.namespace).await;
                self.make_way_for(&object).await;
                (Action::Create, self.send("POST", &self.collection(&name), &object).await?)
            }
        };
        if let Ok(stored) = &reply {
            self.applied.insert(ObjectName::of(stored), object);
        }
        Ok((action, reply))
    }

    pub async fn delete(&self, name: &ObjectName) -> Result<Reply, Trouble> {
        let is_own_namespace = name.kind == "Namespace" && self.namespaces.contains(&name.name);
        if !self.applied.contains_key(name) && !is_own_namespace {
            return Ok(Err("it was never created".to_owned()));
        }
        self.send("DELETE", &self.path(name), &json!({"propagationPolicy": "Background"})).await
    }

    /// Every object of the resources that anyone wrote.
    pub async fn list_all(&self) -> Result<Vec<(Key, Value)>, Trouble> {
        let lists = self.proxy.state().write_log.lists.clone();
        let mut objects = Vec::new();
        for (resource, path) in lists {
            let Ok(mut list) = self.send("GET", &path, &Value::Null).await? else { continue };
            let api_version = list["apiVersion"].clone();
            let kind = list["kind"].text().trim_end_matches("List").to_owned();
            for item in list.items_mut("items") {
                item.default_to("apiVersion", api_version.clone());
                item.default_to("kind", kind.as_str());
                let ObjectName { namespace, name, .. } = ObjectName::of(item);
                objects.push((Key { resource: resource.clone(), namespace, name }, item.take()));
            }
        }
        Ok(objects)
    }

    /// The Pods of the workloads that the user or the controller wrote, in order.
    pub async fn own_pods(&self) -> Vec<Value> {
        let workloads: Vec<Key> = {
            let state = self.proxy.state();
            let keys = state.write_log.entries.keys();
            keys.filter(|key| WITH_PODS.contains(&key.resource.as_str())).cloned().collect()
        };
        if workloads.is_empty() || self.proxy.workloads.is_none() {
            return Vec::new();
        }
        let list = Call::new("GET", "/api/v1/pods", &Value::Null);
        let mut list = self.send_as_other(list).await.unwrap_or_default();
        let mut pods = Vec::new();
        for pod in list.items_mut("items") {
            pod.set("apiVersion", "v1");
            pod.set("kind", "Pod");
            let name = ObjectName::of(pod);
            // Every workload's name begins that of its Pods.
            if workloads
                .iter()
                .any(|it| it.namespace == name.namespace && name.name.starts_with(&it.name))
            {
                pods.push(pod.take());
            }
        }
        pods
    }

    /// The body of the response, if the request succeeds. It counts as nobody's write.
    pub async fn send_as_other(&self, call: Call) -> Option<Value> {
        match self.proxy.api.send(call).await {
            Answer::Done(reply) if reply.status().is_success() => {
                serde_json::from_slice(reply.body()).ok()
            }
            _ => None,
        }
    }

    /// Removes what was put there under the name of `object`, and creates the ServiceAccount it needs.
    async fn make_way_for(&mut self, object: &Value) {
        let (api, name) = (&self.proxy.api, ObjectName::of(object));
        if self.accounts.remove(&name) || is_default_object(object) {
            api.send(Call::new("DELETE", &self.path(&name), &Value::Null)).await;
        }
        if let Some(account) = service_account_of(object) {
            let name = ObjectName::of(&account);
            let answer = api.send(Call::new("POST", &self.collection(&name), &account)).await;
            if matches!(answer, Answer::Done(response) if response.status().is_success()) {
                self.accounts.insert(name);
            }
        }
    }

    async fn ensure_namespace(&mut self, name: &str) {
        if self.namespaces.insert(name.to_owned()) {
            let body = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            // If this fails, so does the create that needs it, which is recorded.
            self.proxy.api.send(Call::new("POST", "/api/v1/namespaces", &body)).await;
        }
    }

    async fn send(&self, method: &str, path: &str, body: &Value) -> Result<Reply, Trouble> {
        let call = Call::new(method, path, body);
        let Answer::Done(reply) = self.proxy.api.send(call.clone()).await else {
            return Err(Trouble::new(call.to_string(), "the API server did not answer"));
        };
        if let Some(object) = written_object(&call, &reply) {
            let ignored = &self.proxy.settings.ignored;
            self.proxy.state().write_log.write(
                Writer::User,
                &call,
                reply.status(),
                &object,
                ignored,
            );
            return Ok(Ok(object.to_value()));
        }
        let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        Ok(match body["message"].as_str() {
            _ if reply.status().is_success() => Ok(body),
            Some(message) => Err(message.to_owned()),
            None => Err(reply.status().to_string()),
        })
    }

    fn collection(&self, name: &ObjectName) -> String {
        let kind = kind_named(&self.proxy.settings.kinds, name);
        let mut path = match kind.group.as_str() {
            "" => format!("/api/{}", segment(&kind.version)),
            group => format!("/apis/{}/{}", segment(group), segment(&kind.version)),
        };
        if !name.namespace.is_empty() {
            path += &format!("/namespaces/{}", segment(&name.namespace));
        }
        format!("{path}/{}", segment(&kind.plural))
    }

    pub fn path(&self, name: &ObjectName) -> String {
        format!("{}/{}", self.collection(name), segment(&name.name))
    }
}

pub(super) fn known_kind(custom: &[Kind], name: &ObjectName) -> Option<Kind> {
    let is_it = |kind: &&Kind| kind.kind == name.kind && kind.api_version() == name.api_version;
    custom.iter().find(is_it).cloned().or_else(|| Kind::builtin(&name.api_version, &name.kind))
}

fn kind_named(custom: &[Kind], name: &ObjectName) -> Kind {
    known_kind(custom, name).unwrap_or_else(|| Kind::schemaless(&name.api_version, &name.kind))
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn segment(text: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// What an edit may change. The status, and the rest of the metadata, are the controller's.
fn own_part(object: &Value) -> Value {
    let map = |field| object["metadata"][field].as_object().cloned().unwrap_or_default();
    let mut part = object.clone();
    part.remove("status");
    part.set("metadata", json!({"labels": map("labels"), "annotations": map("annotations")}));
    part
}

pub(super) fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Some(from), Some(to)) = (from.as_object(), to.as_object()) else { return to.clone() };
    let removed = from.keys().filter(|key| !to.contains_key(*key)).map(|key| (key, Value::Null));
    let changed = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    let changed = changed
        .map(|(key, value)| (key, merge_patch(from.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect()
}
