//! Random roles, bindings, calls and reviews, from pools small enough that they often meet.

use crashloop_apiserver::Call;
use crashloop_apiserver::rbac::GROUP;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::APPLY;

/// Each with its API version, its kind, whether it is namespaced, and a subresource.
const RESOURCES: [(&str, &str, &str, bool, &str); 10] = [
    ("configmaps", "v1", "ConfigMap", true, ""),
    ("endpoints", "v1", "Endpoints", true, ""),
    ("nodes", "v1", "Node", false, "status"),
    ("namespaces", "v1", "Namespace", false, "status"),
    ("deployments", "apps/v1", "Deployment", true, "scale"),
    ("leases", "coordination.k8s.io/v1", "Lease", true, ""),
    ("roles", "rbac.authorization.k8s.io/v1", "Role", true, ""),
    ("clusterroles", "rbac.authorization.k8s.io/v1", "ClusterRole", false, ""),
    ("rolebindings", "rbac.authorization.k8s.io/v1", "RoleBinding", true, ""),
    ("clusterrolebindings", "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", false, ""),
];
const VERBS: [&str; 11] = [
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "bind",
    "escalate",
    "*",
];
const PATHS: [&str; 6] = ["/version", "/apis/apps", "/metrics", "/logs/a", "/debug/a", "/debug"];
pub const NAMESPACES: [&str; 2] = ["left", "right"];
/// Of every role, binding and other object.
pub const NAMES: [&str; 3] = ["left", "one", "two"];

pub struct Random(pub Rng);

impl Random {
    fn pick<T: Copy>(&mut self, pool: &[T]) -> T {
        pool[self.0.usize(..pool.len())]
    }

    fn some(&mut self, count_max: usize, mut one: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.0.usize(1..=count_max)).map(|_| one(self)).collect()
    }

    fn rule(&mut self, may_have_paths: bool) -> Value {
        if may_have_paths && self.0.u8(..6) == 0 {
            let path = self.pick(&["*", "/metrics", "/debug/*", "/debug", "/logs*"]);
            return json!({"verbs": [self.pick(&["get", "post", "*"])], "nonResourceURLs": [path]});
        }
        let mut rule = json!({
            "verbs": self.some(6, |it| it.pick(&VERBS).into()),
            "apiGroups": self.some(3, |it| it.pick(&["", "apps", GROUP, GROUP, "*"]).into()),
            "resources": self.some(5, |it| match it.0.u8(..4) {
                0 => it.pick(&["*", "*/scale", "*/status", "nodes/status", "deployments/*"]).into(),
                _ => it.pick(&RESOURCES).0.into(),
            }),
        });
        if self.0.u8(..4) == 0 {
            rule["resourceNames"] = self.some(2, |it| it.pick(&NAMES).into());
        }
        rule
    }

    fn subject(&mut self, is_namespaced: bool) -> Value {
        let groups = ["system:serviceaccounts:left", "system:serviceaccounts:right", "others"];
        let (namespace, name) = (self.pick(&NAMESPACES), self.pick(&["robot", "robot", "other"]));
        match self.0.u8(..8) {
            0 => json!({"kind": "Group", "name": self.pick(&groups)}),
            1 => json!({"kind": "Group", "name": "system:serviceaccounts"}),
            2 => {
                json!({"kind": "User", "name": format!("system:serviceaccount:{namespace}:{name}")})
            }
            3 if is_namespaced => json!({"kind": "ServiceAccount", "name": name}),
            _ => json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}),
        }
    }

    fn object(&mut self, version: &str, kind: &str, name: &str) -> Value {
        let mut object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}});
        let is_namespaced = !kind.starts_with("Cluster");
        if kind.ends_with("Role") {
            object["rules"] = self.some(5, |it| it.rule(!is_namespaced));
        } else if kind.ends_with("Binding") {
            // A binding's role cannot change, so it follows from the binding's name.
            let kind = if is_namespaced && name != "one" { "Role" } else { "ClusterRole" };
            object["roleRef"] = json!({"apiGroup": GROUP, "kind": kind, "name": name});
            object["subjects"] = self.some(2, |it| it.subject(is_namespaced));
        }
        object
    }

    /// The path and the content of each role and binding. Every seed gives the same paths.
    pub fn policy(&mut self) -> Vec<(String, Value)> {
        let mut objects = Vec::new();
        for (plural, version, kind, is_namespaced, _) in &RESOURCES[6..] {
            for namespace in if *is_namespaced { &NAMESPACES[..] } else { &[""] } {
                for name in NAMES {
                    let path = format!("{}/{name}", collection(version, namespace, plural));
                    objects.push((path, self.object(version, kind, name)));
                }
            }
        }
        objects
    }

    /// A write is a dry run, so that both servers stay as they are.
    pub fn call(&mut self) -> Call {
        if self.0.u8(..12) == 0 {
            return Call::new(self.pick(&["GET", "POST"]), self.pick(&PATHS), &Value::Null);
        }
        let (plural, version, kind, is_namespaced, subresource) = self.pick(&RESOURCES);
        let namespace = if is_namespaced { self.pick(&NAMESPACES) } else { "" };
        let all = collection(version, namespace, plural);
        let is_absent = !kind.ends_with("Binding") && self.0.u8(..4) == 0;
        let name = if is_absent { "absent" } else { self.pick(&NAMES) };
        let (one, body) = (format!("{all}/{name}"), self.object(version, kind, name));
        let part =
            if subresource.is_empty() { one.clone() } else { format!("{one}/{subresource}") };
        let read = |path: String| Call::new("GET", &path, &Value::Null);
        let write = |method, path: &str, body: &Value| {
            Call::new(method, &format!("{path}?dryRun=All&fieldManager=a"), body)
        };
        let selector = self.pick(&["%3D", "%3D%3D", "!%3D"]);
        let selected = format!("{all}?fieldSelector=metadata.name{selector}{name}");
        match self.0.u8(..14) {
            0 => read(one),
            1 => read(part),
            2 => read(all),
            3 => read(collection(version, "", plural)),
            4 => read(selected),
            5 => read(format!("{selected}&watch=true")),
            6 => write("POST", &all, &body),
            7 => write("PUT", &one, &body),
            8 => write("PATCH", &part, &json!({"metadata": {"labels": {"a": "b"}}})),
            9 => write("PATCH", &one, &json!({"metadata": {"finalizers": ["a.example/b"]}})),
            10 | 11 => {
                Call::new("PATCH", &format!("{one}?dryRun=All&fieldManager=a&force=true"), &body)
                    .with_header("content-type", APPLY)
            }
            12 => write("DELETE", &one, &Value::Null),
            _ => write("DELETE", &all, &Value::Null),
        }
    }

    /// With its collection.
    pub fn review(&mut self) -> (String, Value) {
        let (plural, version, _, _, subresource) = self.pick(&RESOURCES);
        let namespace = self.pick(&["", "left", "right"]);
        let mut spec = json!({"resourceAttributes": {
            "verb": self.pick(&VERBS),
            "group": version.rsplit_once('/').map_or("", |(group, _)| group),
            "resource": self.pick(&[plural, plural, "*"]),
            "subresource": self.pick(&["", subresource]),
            "name": self.pick(&["", "one", "two"]),
            "namespace": namespace,
        }});
        let mut kind = self.pick(&["SelfSubject", "Subject", "LocalSubject"]);
        if namespace.is_empty() && kind == "LocalSubject" {
            kind = "Subject";
            spec = json!({"nonResourceAttributes": {"verb": "get", "path": self.pick(&PATHS)}});
        }
        if kind != "SelfSubject" {
            spec["user"] = self.pick(&["system:serviceaccount:right:robot", "ann"]).into();
            let groups = ["others", "system:authenticated", "system:masters", "nobody"];
            spec["groups"] = json!([self.pick(&groups)]);
        }
        let (version, kind) = ("authorization.k8s.io/v1", format!("{kind}AccessReview"));
        let namespace = if kind.starts_with("Local") { namespace } else { "" };
        let path = collection(version, namespace, &(kind.to_lowercase() + "s"));
        (path, json!({"apiVersion": version, "kind": kind, "spec": spec}))
    }
}

fn collection(version: &str, namespace: &str, plural: &str) -> String {
    let root = if version.contains('/') { "apis" } else { "api" };
    match namespace {
        "" => format!("/{root}/{version}/{plural}"),
        _ => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
    }
}
