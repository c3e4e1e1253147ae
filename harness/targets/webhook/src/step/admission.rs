//! One request to the API server, which goes through every webhook that it matches.

use super::object::{Object, each_left_out};
use crate::subresource::Form;
use crashloop_apiserver::review::Operation;
use crashloop_manifest::{Mutant, Path};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// The key that stands for a field which the subject's types lack.
pub(crate) const NEWER_FIELD: &str = "fieldFromTheFuture";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct Admission {
    pub operation: Operation,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subresource: String,
    pub object: Object,
    /// Which object of an update has the edits.
    #[serde(default)]
    pub side: Side,
    #[serde(rename = "quirks", default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<RequestOption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Side {
    #[default]
    New,
    Old,
    Both,
}

/// A way in which a request is valid, but unusual.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RequestOption {
    DryRun,
    GeneratedName,
    /// No real server does this, so only stored findings hold it.
    NamespaceOnlyInRequest,
    /// The stored object is being deleted. An update takes its finalizer off.
    Terminating,
    /// A delete of a collection, which names no object.
    Collection,
    ServiceAccount,
    /// The last review version that the webhook lists, in place of the first.
    OtherVersion,
    Http1,
    /// The object at this place has a field that the subject cannot know.
    NewerField(Path),
    /// Server-side apply has pruned this field from the object that it converts.
    Pruned(Path),
}

impl RequestOption {
    /// Its name, without the path that it may hold.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::DryRun => "dry run",
            Self::GeneratedName => "generated name",
            Self::NamespaceOnlyInRequest => "namespace only in the request",
            Self::Terminating => "terminating",
            Self::Collection => "collection",
            Self::ServiceAccount => "service account",
            Self::OtherVersion => "other version",
            Self::Http1 => "HTTP/1.1",
            Self::NewerField(_) => "newer field",
            Self::Pruned(_) => "pruned",
        }
    }
}

impl Admission {
    pub fn new((operation, subresource): Form, object: Mutant) -> Self {
        let (subresource, object) = (subresource.to_owned(), object.into());
        Self { operation, subresource, object, side: Side::New, options: Vec::new() }
    }

    /// The same request, with this one option.
    pub fn with(&self, option: RequestOption) -> Self {
        Self { options: vec![option], ..self.clone() }
    }

    pub fn has(&self, option: &RequestOption) -> bool {
        self.options.contains(option)
    }

    pub fn newer_field(&self) -> Option<&Path> {
        self.options.iter().find_map(|option| match option {
            RequestOption::NewerField(path) => Some(path),
            _ => None,
        })
    }

    /// Leaves to the server what a create may leave to it: the name, and the namespace.
    pub fn unname(&self, object: &mut Value) {
        if self.operation != Operation::Create {
            return;
        }
        let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
        if self.has(&RequestOption::NamespaceOnlyInRequest) {
            metadata.remove("namespace");
        }
        if self.has(&RequestOption::GeneratedName)
            && let Some(Value::String(name)) = metadata.remove("name")
        {
            metadata.insert("generateName".into(), format!("{name}-").into());
        }
    }

    /// Adds the newer field, if this request has one and `object` has its place.
    pub fn plant(&self, object: &mut Value) {
        if let Some(Value::Object(map)) = self.newer_field().and_then(|it| it.get_mut(object)) {
            map.insert(NEWER_FIELD.into(), "kept".into());
        }
    }

    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Vec::new();
        if self.operation != Operation::Create || !self.subresource.is_empty() {
            simpler.push(Self {
                operation: Operation::Create,
                subresource: String::new(),
                side: Side::New,
                ..self.clone()
            });
        }
        if self.side != Side::New {
            simpler.push(Self { side: Side::New, ..self.clone() });
        }
        simpler
            .extend(each_left_out(&self.options).map(|options| Self { options, ..self.clone() }));
        let objects = self.object.simpler().into_iter();
        simpler.extend(objects.map(|object| Self { object, ..self.clone() }));
        simpler
    }
}

impl fmt::Display for Admission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subresource.as_str() {
            "" => write!(f, "{} {}", self.operation, self.object)?,
            subresource => write!(f, "{} {subresource} of {}", self.operation, self.object)?,
        }
        match self.side {
            Side::New => {}
            Side::Old => f.write_str(", in oldObject only")?,
            Side::Both => f.write_str(", in object and oldObject")?,
        }
        self.options.iter().try_for_each(|option| write!(f, ", {option}"))
    }
}

impl fmt::Display for RequestOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DryRun => "as a dry run",
            Self::GeneratedName => "with generateName and no name",
            Self::NamespaceOnlyInRequest => "with its namespace only in the request",
            Self::Terminating => "while it is being deleted",
            Self::Collection => "as part of a collection",
            Self::ServiceAccount => "by a service account",
            Self::OtherVersion => "in the webhook's other review version",
            Self::Http1 => "over HTTP/1.1",
            Self::NewerField(path) => return write!(f, "with {}", path.key(NEWER_FIELD)),
            Self::Pruned(path) => return write!(f, "with {path} pruned by server-side apply"),
        })
    }
}
