//! One way to talk to the model and to a real server.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crashloop_apiserver::{ApiServer, Background, Call, ControlPlane, Remote, Reply, Watch};
use crashloop_manifest::TOKEN_VOLUME_PREFIX;
use crashloop_program::net::Lines;
use serde_json::{Value, json};

pub const MERGE: &str = "application/merge-patch+json";
pub const JSON_PATCH: &str = "application/json-patch+json";
pub const STRATEGIC: &str = "application/strategic-merge-patch+json";
pub const APPLY: &str = "application/apply-patch+yaml";
pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const STATEFUL_SET: &str = include_str!("../fixtures/stateful_set.yaml");
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn is_full_run() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

/// The manifests of real projects, which are not in this repository.
pub fn inputs() -> PathBuf {
    std::env::var_os("CRASHLOOP_INPUTS").expect("set CRASHLOOP_INPUTS").into()
}

/// With only its storage version, so that a server calls no conversion webhook.
pub fn with_one_version(crd: &Value) -> Value {
    let mut crd = crd.clone();
    crd["spec"]["conversion"] = Value::Null;
    crd["spec"]["versions"].as_array_mut().unwrap().retain(|version| version["storage"] == true);
    crd
}

/// Replaces the random end of the name of a Pod's token volume, wherever it stands.
pub fn forget_token_suffix(value: &mut Value) {
    match value {
        Value::String(name) if name.starts_with(TOKEN_VOLUME_PREFIX) => {
            name.truncate(TOKEN_VOLUME_PREFIX.len());
            name.push_str("xxxxx");
        }
        Value::Array(items) => items.iter_mut().for_each(forget_token_suffix),
        Value::Object(map) => map.values_mut().for_each(forget_token_suffix),
        _ => {}
    }
}

pub fn documents(text: &str) -> Vec<Value> {
    crashloop_manifest::read_str("fixture", text).unwrap().into_iter().map(|it| it.value).collect()
}

pub fn yaml(text: &str) -> Value {
    documents(text).remove(0)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn merged(base: &Value, edit: &Value) -> Value {
    let mut result = base.clone();
    json_patch::merge(&mut result, edit);
    result
}

fn definitions() -> Vec<Value> {
    documents(include_str!("../fixtures/definitions.yaml"))
}

/// A model that serves Widgets and Gadgets.
pub fn model() -> ApiServer {
    static MODEL: LazyLock<ApiServer> = LazyLock::new(|| {
        let mut server = ApiServer::new();
        definitions().iter().for_each(|definition| drop(server.create(definition).unwrap()));
        server
    });
    MODEL.clone()
}

/// The same on a real server, which all tests share. It ends with this process.
pub fn control_plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
        let plane = ControlPlane::start().unwrap_or_else(|error| panic!("{error}"));
        let mut server = Server::Remote(Box::new(plane.client()));
        definitions().iter().for_each(|definition| server.define(definition));
        plane
    });
    &PLANE
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[derive(Debug)]
pub struct Answered {
    pub code: u16,
    /// A string, if it is not JSON.
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Answered {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.code < 300, "{self:?}");
        self.body
    }

    #[track_caller]
    pub fn refused(self, code: u16, reason: &str) -> Value {
        assert_eq!((self.code, text(&self.body["reason"])), (code, reason), "{self:?}");
        self.body
    }
}

pub enum Server {
    Model(Box<ApiServer>),
    Remote(Box<Remote>),
}

pub enum Stream {
    Model(Watch),
    Remote(Box<Lines>),
}

impl Server {
    /// With no background work, since the real one has no controllers beside it.
    pub fn model() -> Self {
        let mut server = model();
        server.set_background(Background::Manual);
        Self::Model(Box::new(server))
    }

    pub fn real() -> Self {
        Self::Remote(Box::new(control_plane().client()))
    }

    pub fn send(&mut self, call: &Call) -> Answered {
        let response = match self {
            Self::Remote(remote) => remote.send(call).unwrap(),
            Self::Model(server) => match server.handle(call) {
                Reply::Done(response) => response,
                Reply::Watch(watch) => panic!("{call} started a {watch:?}"),
            },
        };
        let plain = |_| String::from_utf8_lossy(response.body()).into();
        let warnings = response.headers().get_all("warning").iter();
        Answered {
            code: response.status().as_u16(),
            body: serde_json::from_slice(response.body()).unwrap_or_else(plain),
            warnings: warnings.map(|it| String::from_utf8_lossy(it.as_bytes()).into()).collect(),
        }
    }

    pub fn call(&mut self, method: &str, path: &str, body: &Value) -> Answered {
        self.send(&Call::new(method, path, body))
    }

    pub fn get(&mut self, path: &str) -> Answered {
        self.call("GET", path, &Value::Null)
    }

    pub fn delete(&mut self, path: &str) -> Answered {
        self.call("DELETE", path, &Value::Null)
    }

    pub fn patch(&mut self, media: &str, path: &str, body: &Value) -> Answered {
        self.send(&Call::new("PATCH", path, body).with_header("content-type", media))
    }

    pub fn watch(&mut self, path: &str) -> Stream {
        let call = Call::new("GET", path, &Value::Null);
        match self {
            Self::Remote(remote) => {
                Stream::Remote(Box::new(remote.watch(&call).unwrap().into_body()))
            }
            Self::Model(server) => match server.handle(&call) {
                Reply::Watch(watch) => Stream::Model(watch),
                Reply::Done(response) => panic!("{call} got {response:?}"),
            },
        }
    }

    /// `None` if the model has nothing to send, or the real server has ended the watch or kept silent.
    pub fn next_event(&mut self, stream: &mut Stream) -> Option<Value> {
        let line = match (self, stream) {
            (Self::Model(server), Stream::Model(watch)) => server.next_event(watch)?.to_line(),
            (Self::Remote(_), Stream::Remote(lines)) => lines.next_line(PATIENCE / 3).ok()??,
            _ => panic!("a watch of the other server"),
        };
        Some(serde_json::from_slice(&line).unwrap())
    }

    /// Creates a definition, and waits until it is served.
    pub fn define(&mut self, definition: &Value) {
        let spec = &self.call("POST", DEFINITIONS, definition).ok()["spec"];
        let (group, version) = (text(&spec["group"]), text(&spec["versions"][0]["name"]));
        let path = format!("/apis/{group}/{version}/{}", text(&spec["names"]["plural"]));
        eventually(&path, || self.get(&path).code == 200);
    }

    /// With the ServiceAccount that a real server needs before it admits a Pod.
    pub fn create_namespace(&mut self, name: &str) {
        self.call("POST", "/api/v1/namespaces", &json!({"metadata": {"name": name}})).ok();
        self.ensure_service_account(name, "default");
    }

    pub fn ensure_service_account(&mut self, namespace: &str, name: &str) {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        self.call("POST", &path, &json!({"metadata": {"name": name}}));
    }
}

pub fn unique_name() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("test-{}", COUNT.fetch_add(1, Ordering::Relaxed))
}
