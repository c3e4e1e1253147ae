//! Random operations on a few names, so that they meet.

use std::fmt;
use std::sync::LazyLock;

use crashloop_apiserver::Call;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{
    APPLY, JSON_PATCH, MERGE, STRATEGIC, Server, items, merged, model, text, yaml,
};

static EDITS: LazyLock<Value> = LazyLock::new(|| yaml(include_str!("../../fixtures/edits.yaml")));

const KINDS_PER_SEED: usize = 3;

#[derive(Clone)]
pub struct Operation {
    method: &'static str,
    pub path: String,
    media: &'static str,
    accept: &'static str,
    pub body: Value,
}

impl Operation {
    pub fn new(method: &'static str, path: &str, body: Value) -> Self {
        let (media, accept) = ("application/json", "application/json");
        Self { method, path: format!("{path}?timeout=60s"), media, accept, body }
    }

    pub fn patch(media: &'static str, path: &str, body: Value) -> Self {
        Self { media, ..Self::new("PATCH", path, body) }
    }

    pub fn with(mut self, parameter: &str) -> Self {
        if !parameter.is_empty() {
            self.path += &format!("&{}", parameter.replace(' ', "%20").replace('>', "%3E"));
        }
        self
    }

    pub fn call(&self) -> Call {
        let call = Call::new(self.method, &self.path, &self.body);
        call.with_header("content-type", self.media).with_header("accept", self.accept)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({}) {}", self.method, self.path, self.media, self.body)
    }
}

pub struct Generator {
    rng: Rng,
    /// Each with the path of its collection.
    kinds: Vec<(&'static Value, String)>,
    /// Earlier replies, to send again when they are stale.
    seen: Vec<Value>,
}

impl Generator {
    pub fn new(mut rng: Rng, namespace: &str) -> Self {
        let weight = |kind: &Value| kind["weight"].as_u64().unwrap_or(1) as usize;
        let all =
            items(&EDITS["kinds"]).iter().flat_map(|kind| std::iter::repeat_n(kind, weight(kind)));
        let home = json!({"metadata": {"namespace": namespace}});
        let locate = |kind: &'static Value| {
            (kind, model().path_of(&merged(&kind["sample"], &home)).unwrap())
        };
        let kinds = rng.choose_multiple(all, KINDS_PER_SEED).into_iter().map(locate).collect();
        Self { rng, kinds, seen: Vec::new() }
    }

    pub fn collections(&self) -> Vec<String> {
        self.kinds.iter().map(|(_, collection)| collection.clone()).collect()
    }

    pub fn closing(&self) -> Vec<Operation> {
        let last = json!({"metadata": {"name": "last", "labels": {"tier": "front"}}});
        self.kinds
            .iter()
            .map(|(kind, path)| Operation::new("POST", path, merged(&kind["sample"], &last)))
            .collect()
    }

    pub fn remember(&mut self, reply: Value) {
        if reply["metadata"]["resourceVersion"].is_string() {
            self.seen.push(reply);
        }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn rarely(&mut self, choices: &[&'static str]) -> &'static str {
        if self.rng.u8(..8) == 0 { self.pick(choices) } else { "" }
    }

    fn edit(&mut self, kind: &Value) -> Value {
        let list = if self.rng.u8(..3) == 0 { &EDITS["common"] } else { &kind["edits"] };
        self.pick(items(list))
    }

    fn edited(&mut self, kind: &Value, base: Value) -> Value {
        (0..self.rng.u8(..3)).fold(base, |object, _| merged(&object, &self.edit(kind)))
    }

    pub fn next(&mut self, model: &mut Server) -> Operation {
        let (kind, collection) = self.pick(&self.kinds.clone());
        let name = self.pick(&["a", "b", "c"]);
        let path = format!("{collection}/{name}");
        let sample = merged(&kind["sample"], &json!({"metadata": {"name": name}}));
        let live = Some(model.get(&path)).filter(|it| it.code == 200).map(|it| it.body);
        let is_earlier = |it: &&Value| {
            ["apiVersion", "kind"].iter().all(|key| it[key] == sample[key])
                && it["metadata"]["name"] == name
        };
        let earlier = self.rng.choice(Vec::from_iter(self.seen.iter().filter(is_earlier))).cloned();
        let is_absent = live.is_none();
        let base = match self.rng.u8(..8) {
            0 => None,
            1 => earlier,
            _ => live,
        };
        let base = base.unwrap_or_else(|| sample.clone());
        // A known difference: the real server creates a Service when its status is put.
        let is_avoided = is_absent && sample["kind"] == "Service";
        let subresource = if is_avoided { "" } else { self.pick(&["", "", "", "/status"]) };
        let target = format!("{path}{}", subresource);

        let write = match self.rng.u8(..if is_absent { 40 } else { 22 }) {
            0..3 => return self.read(kind, &collection, &path),
            3..5 => return self.delete(&collection, &path, &base),
            5 => self.scale(&path, &base),
            6..9 => Operation::new("PUT", &target, self.edited(kind, base)),
            9..12 => Operation::patch(MERGE, &target, self.edit(kind)),
            12..14 => {
                let patch =
                    self.rng.choice(items(&kind["strategic"])).filter(|_| self.rng.bool()).cloned();
                Operation::patch(STRATEGIC, &target, patch.unwrap_or_else(|| self.edit(kind)))
            }
            14..16 => Operation::patch(JSON_PATCH, &target, self.json_patch()),
            16..21 => Operation::patch(APPLY, &target, self.edited(kind, sample))
                .with(self.pick(&["", "force=true"])),
            _ => Operation::new("POST", &collection, self.edited(kind, sample)),
        };
        let manager = self.pick(&["fieldManager=one", "fieldManager=two", "fieldManager=three"]);
        write.with(manager).with(self.rarely(&[
            "dryRun=All",
            "fieldValidation=Strict",
            "fieldValidation=Ignore",
        ]))
    }

    fn read(&mut self, kind: &Value, collection: &str, path: &str) -> Operation {
        let only_metadata = self.rng.u8(..4) == 0;
        if self.rng.bool() {
            let get = Operation::new(
                "GET",
                &format!("{path}{}", self.rarely(&["/status", "/scale"])),
                Value::Null,
            );
            let is_whole = !only_metadata || get.path.contains("/scale");
            let accept = if is_whole {
                get.accept
            } else {
                "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
            };
            return Operation { accept, ..get };
        }
        let labels = [
            "",
            "",
            "tier",
            "!tier",
            "tier=front",
            "tier!=front",
            "tier in (front,back),rank>2",
            "tier notin (back)",
            "a=b=c",
        ];
        let mut fields = vec!["", "", "", "metadata.name=a", "metadata.name!=b", "surplus=1"];
        fields.extend(items(&kind["fields"]).iter().map(text));
        let list = Operation::new("GET", collection, Value::Null)
            .with(&format!(
                "labelSelector={}&fieldSelector={}",
                self.pick(&labels),
                self.pick(&fields)
            ))
            .with(self.pick(&["", "limit=1", "limit=2"]));
        let accept = if only_metadata {
            "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        } else {
            list.accept
        };
        Operation { accept, ..list }
    }

    fn delete(&mut self, collection: &str, path: &str, base: &Value) -> Operation {
        if self.rng.u8(..8) == 0 {
            return Operation::new("DELETE", collection, Value::Null)
                .with(self.pick(&["", "labelSelector=tier"]));
        }
        let metadata = &base["metadata"];
        let options = [
            Value::Null,
            json!({"propagationPolicy": "Background"}),
            json!({"propagationPolicy": self.pick(&["Foreground", "Orphan", "Sideways"])}),
            json!({"gracePeriodSeconds": self.pick(&[0, 5])}),
            json!({"dryRun": ["All"]}),
            json!({"orphanDependents": false}),
            json!({"preconditions": {"uid": metadata["uid"]}}),
            json!({"preconditions": {"resourceVersion": metadata["resourceVersion"]}}),
        ];
        Operation::new("DELETE", path, self.pick(&options))
    }

    fn scale(&mut self, path: &str, base: &Value) -> Operation {
        let (path, spec) = (format!("{path}/scale"), json!({"replicas": self.rng.i8(-1..4)}));
        if self.rng.bool() {
            return Operation::patch(MERGE, &path, json!({"spec": spec}));
        }
        let metadata = json!({"name": base["metadata"]["name"], "resourceVersion": base["metadata"]["resourceVersion"]});
        Operation::new(
            "PUT",
            &path,
            json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec}),
        )
    }

    fn json_patch(&mut self) -> Value {
        let operations = [
            json!({"op": "add", "path": "/metadata/labels/tier", "value": "front"}),
            json!({"op": "add", "path": "/metadata/labels", "value": {"tier": "back"}}),
            json!({"op": "replace", "path": "/metadata/annotations", "value": {"a": "b"}}),
            json!({"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/three"}),
            json!({"op": "remove", "path": "/metadata/finalizers/0"}),
            json!({"op": "remove", "path": "/metadata/finalizers"}),
            json!({"op": "test", "path": "/metadata/finalizers", "value": null}),
            json!({"op": "test", "path": "/metadata/name", "value": "a"}),
            json!({"op": "copy", "from": "/metadata/name", "path": "/metadata/labels/copy"}),
            json!({"op": "replace", "path": "/metadata/name", "value": "b"}),
            json!({"op": "replace", "path": "/spec/replicas", "value": 2}),
        ];
        (0..self.rng.u8(1..3)).map(|_| self.pick(&operations)).collect()
    }
}

/// Each sample, with its first edit.
pub fn samples() -> impl Iterator<Item = (Value, Value)> {
    items(&EDITS["kinds"]).iter().map(|kind| (kind["sample"].clone(), kind["edits"][0].clone()))
}
