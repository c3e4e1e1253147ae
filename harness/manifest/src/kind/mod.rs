//! One version of one kind of object, and what the API server does to such objects.

mod admit;
mod crd;
mod crd_error;

use std::sync::Arc;

use crate::builtin::{formats, types};
use crate::field_error::FieldError;
use crate::path::Path;
use crate::schema::format::Format;
use crate::schema::{Schema, openapi};

pub use admit::{Refusal, Stage, excusing_errors_of};
pub use crd_error::CrdError;

/// One version of a built-in or custom kind. Clones share the schema.
#[derive(Clone)]
pub struct Kind {
    /// Empty for the core group.
    pub group: String,
    /// For example `v1`.
    pub version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// Its resource, as in URLs.
    pub plural: String,
    /// Its singular name in discovery.
    pub singular: String,
    /// Its short names in discovery.
    pub short_names: Vec<String>,
    /// Its categories in discovery, such as `all`.
    pub categories: Vec<String>,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
    /// Whether this version has URLs of its own.
    pub served: bool,
    /// Whether objects are stored in this version.
    pub storage: bool,
    /// Whether it has a status subresource.
    pub has_status: bool,
    /// Its scale subresource.
    pub scale: Option<Scale>,
    /// The fields that a CRD offers to field selectors.
    pub selectable_fields: Vec<Path>,
    pub(crate) schema: Arc<Schema>,
    pub(crate) name_format: &'static Format,
    pub(crate) is_builtin: bool,
    pub(crate) needs_sample: bool,
    pub(crate) takes_any_finalizer: bool,
    /// Errors that validation does not report.
    pub(crate) excused: Vec<FieldError>,
}

/// Where the scale subresource finds its fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scale {
    /// The number of replicas that is wanted.
    pub spec_replicas: Path,
    /// The number that there is.
    pub status_replicas: Path,
    /// The selector of its Pods. In a built-in kind it is an object, and in a custom one a string.
    pub label_selector: Option<Path>,
}

impl Kind {
    /// A custom kind whose CRD is not at hand. It is namespaced, and keeps every field.
    pub fn schemaless(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let singular = kind.to_lowercase();
        Self {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
            plural: guess_plural(&singular),
            singular,
            short_names: Vec::new(),
            categories: Vec::new(),
            namespaced: true,
            served: true,
            storage: true,
            has_status: false,
            scale: None,
            selectable_fields: Vec::new(),
            schema: Arc::new(openapi::with_metadata(Schema::open())),
            name_format: &formats::SUBDOMAIN,
            is_builtin: false,
            needs_sample: false,
            takes_any_finalizer: false,
            excused: Vec::new(),
        }
    }

    /// For example `apps/v1`.
    pub fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Whether an object with this `apiVersion` and `kind` is of this kind.
    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.kind == kind && self.group == group && self.version == version
    }

    /// Whether the API server knows it without a CRD.
    pub fn is_builtin(&self) -> bool {
        self.is_builtin
    }

    /// The schema of a whole object.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The Go type of a built-in kind, for its protobuf form.
    #[doc(hidden)]
    pub fn go_type(&self) -> Option<&'static types::Type> {
        match self.schema.go.as_ref()?.base {
            types::Base::Struct(name) => types::find(name),
            _ => None,
        }
    }
}

impl std::fmt::Debug for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Kind({} {})", self.api_version(), self.kind)
    }
}

fn guess_plural(singular: &str) -> String {
    match singular.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)) => {
            format!("{singular}es")
        }
        None => format!("{singular}s"),
    }
}
