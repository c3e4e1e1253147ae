//! A request to the API server, as an admission webhook is told of it.

use crate::review::ReviewVersion;
use crashloop_manifest::Kind;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::fmt;

/// What a request does. A patch is an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    /// As a review spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One request at the stage of admission. A part that it lacks is empty, or null.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Identifies this request to a webhook.
    pub uid: String,
    /// What it does.
    pub operation: Operation,
    /// The kind of the resource. A subresource may bring an object of another.
    pub kind: Kind,
    /// Such as `status`.
    pub subresource: String,
    /// Empty for a generated name, and for a delete of a collection.
    pub name: String,
    /// Empty for a cluster-scoped kind.
    pub namespace: String,
    /// Null for a delete.
    pub object: Value,
    /// Null for a create.
    pub old_object: Value,
    /// Whether nothing is to be stored.
    pub dry_run: bool,
    /// Its `userInfo`.
    pub user: Value,
    /// Whether the `authorizer` of a match condition allows that user everything, or nothing.
    pub is_authorized: bool,
    /// The client's options, such as `fieldManager` or `propagationPolicy`.
    pub options: Map<String, Value>,
    /// The version that the client used, if the objects were converted for this webhook.
    pub requested_as: Option<Kind>,
}

impl Request {
    /// A request from an administrator, with nothing else filled in.
    pub fn new(operation: Operation, kind: &Kind) -> Self {
        Self {
            uid: String::new(),
            operation,
            kind: kind.clone(),
            subresource: String::new(),
            name: String::new(),
            namespace: String::new(),
            object: Value::Null,
            old_object: Value::Null,
            dry_run: false,
            user: json!({ "username": "admin", "groups": ["system:masters", "system:authenticated"] }),
            is_authorized: true,
            options: Map::new(),
            requested_as: None,
        }
    }

    /// The `AdmissionReview` that a webhook gets.
    pub fn review(&self, version: ReviewVersion) -> Value {
        serde_json::to_value(self.borrowed(version)).expect("JSON values serialise")
    }

    /// The same as the body of a request, made without a copy of the objects.
    pub fn body(&self, version: ReviewVersion) -> Vec<u8> {
        serde_json::to_vec(&self.borrowed(version)).expect("JSON values serialise")
    }

    /// The kind of the object that is sent, and the resource, in the version of `kind`.
    fn names<'a>(&'a self, kind: &'a Kind) -> (KindName<'a>, ResourceName<'a>) {
        let Kind { group, version, kind, plural, .. } = kind;
        let resource = ResourceName { group, version, resource: plural };
        match self.object["apiVersion"].as_str().zip(self.object["kind"].as_str()) {
            Some((api_version, brought)) if !self.subresource.is_empty() && brought != kind => {
                let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
                (KindName { group, version, kind: brought }, resource)
            }
            _ => (KindName { group, version, kind }, resource),
        }
    }

    fn borrowed(&self, version: ReviewVersion) -> Review<'_> {
        let (kind, resource) = self.names(&self.kind);
        let (request_kind, request_resource) =
            self.names(self.requested_as.as_ref().unwrap_or(&self.kind));
        // A Namespace is its own namespace.
        let is_namespace = self.kind.is("v1", "Namespace");
        let options = match self.operation {
            Operation::Create => Some("CreateOptions"),
            Operation::Update => Some("UpdateOptions"),
            Operation::Delete => Some("DeleteOptions"),
            Operation::Connect => None,
        };
        let dry_run = self.dry_run.then_some(["All"]);
        Review {
            kind: "AdmissionReview",
            api_version: format!("admission.k8s.io/{version}"),
            request: Inner {
                uid: &self.uid,
                kind,
                resource,
                sub_resource: &self.subresource,
                request_kind,
                request_resource,
                request_sub_resource: &self.subresource,
                name: &self.name,
                namespace: if is_namespace { &self.name } else { &self.namespace },
                operation: self.operation,
                user_info: &self.user,
                object: &self.object,
                old_object: &self.old_object,
                dry_run: self.dry_run,
                options: options.map(|kind| Options {
                    kind,
                    api_version: "meta.k8s.io/v1",
                    dry_run,
                    others: &self.options,
                }),
            },
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a> {
    kind: &'static str,
    api_version: String,
    request: Inner<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inner<'a> {
    uid: &'a str,
    kind: KindName<'a>,
    resource: ResourceName<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    sub_resource: &'a str,
    request_kind: KindName<'a>,
    request_resource: ResourceName<'a>,
    #[serde(skip_serializing_if = "str::is_empty")]
    request_sub_resource: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    operation: Operation,
    user_info: &'a Value,
    object: &'a Value,
    old_object: &'a Value,
    dry_run: bool,
    options: Option<Options<'a>>,
}

#[derive(Clone, Copy, Serialize)]
struct KindName<'a> {
    group: &'a str,
    version: &'a str,
    kind: &'a str,
}

#[derive(Clone, Copy, Serialize)]
struct ResourceName<'a> {
    group: &'a str,
    version: &'a str,
    resource: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Options<'a> {
    kind: &'static str,
    api_version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    dry_run: Option<[&'static str; 1]>,
    #[serde(flatten)]
    others: &'a Map<String, Value>,
}
