//! The shape of a kind, whether it comes from a CRD or from a Go type.

mod default;
pub(crate) mod format;
mod matching;
pub(crate) mod openapi;
pub(crate) mod pattern;
mod prune;
pub(crate) mod rule;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::builtin::{Go, Knowledge};
use crate::path::{Path, Segment};
use format::Format;
use pattern::Pattern;

/// The schema of a place that has none.
pub(crate) static OPEN: LazyLock<Schema> = LazyLock::new(Schema::open);

/// What may stand at one place of an object, and how it merges.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) json_type: JsonType,
    /// Only a CRD has one.
    pub(crate) description: Option<Arc<str>>,
    pub(crate) nullable: bool,
    pub(crate) default: Option<Value>,
    pub(crate) allowed: Vec<Value>,

    pub(crate) format: Option<&'static Format>,
    pub(crate) pattern: Option<Arc<Pattern>>,
    pub(crate) length: Span,

    pub(crate) minimum: Option<Bound>,
    pub(crate) maximum: Option<Bound>,
    pub(crate) multiple_of: Option<f64>,
    pub(crate) is_int32: bool,

    pub(crate) items: Option<Arc<Schema>>,
    pub(crate) item_count: Span,
    pub(crate) is_set: bool,
    pub(crate) list_keys: Vec<String>,

    pub(crate) properties: Arc<BTreeMap<String, Schema>>,
    pub(crate) values: Option<Arc<Schema>>,
    pub(crate) property_count: Span,
    pub(crate) required: Vec<String>,
    pub(crate) keeps_unknown: bool,
    pub(crate) is_atomic_map: bool,
    pub(crate) is_embedded: bool,
    /// Sets of properties that exclude one another.
    pub(crate) unions: Vec<Union>,

    pub(crate) all_of: Vec<Schema>,
    pub(crate) any_of: Vec<Schema>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) not: Option<Arc<Schema>>,
    pub(crate) rules: Vec<Arc<rule::Rule>>,

    /// Present where the server decodes into a Go type: built-in kinds, and all metadata.
    pub(crate) go: Option<Go>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum JsonType {
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
}

/// Limits on a length or a count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub min: usize,
    pub max: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub value: f64,
    pub exclusive: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Union {
    pub arms: Vec<String>,
    pub may_be_empty: bool,
}

/// How server-side apply tells a list's items apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListType<'a> {
    /// It does not: the list is one value.
    Atomic,
    /// By their values.
    Set,
    /// By these keys.
    Map(&'a [String]),
}

impl Schema {
    /// The schema of a property, or else of the values of a map.
    pub fn field(&self, key: &str) -> Option<&Self> {
        self.properties.get(key).or(self.values.as_deref())
    }

    /// The named properties, in alphabetical order.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.properties.iter().map(|(name, schema)| (name.as_str(), schema))
    }

    /// The schema of a list's items.
    pub fn items(&self) -> Option<&Self> {
        self.items.as_deref()
    }

    /// Whether `value` has the right JSON type to stand here.
    pub fn admits_type(&self, value: &Value) -> bool {
        self.json_type.admits(value)
    }

    /// Its `x-kubernetes-list-type`.
    pub fn list_type(&self) -> ListType<'_> {
        match self.list_keys.as_slice() {
            [] if self.is_set => ListType::Set,
            [] => ListType::Atomic,
            keys => ListType::Map(keys),
        }
    }

    /// Whether server-side apply replaces this map or struct as a whole.
    pub fn is_atomic_map(&self) -> bool {
        self.is_atomic_map
    }

    /// What the server puts here when there is nothing, if that depends on no other field.
    pub fn default_value(&self) -> Option<&Value> {
        self.default.as_ref()
    }

    /// Whether a strategic merge patch merges this list, and does not replace it.
    pub fn patch_merges(&self) -> bool {
        self.has_patch_strategy("merge")
    }

    /// Whether a strategic merge patch replaces this object, and does not merge it.
    pub fn patch_replaces(&self) -> bool {
        self.has_patch_strategy("replace")
    }

    /// The key by which a strategic merge patch matches this list's items.
    pub fn patch_merge_key(&self) -> Option<&str> {
        self.go.as_ref()?.field?.fact("mergekey")
    }

    /// Whether a strategic merge patch may carry `$retainKeys` here.
    pub fn retains_keys(&self) -> bool {
        self.has_patch_strategy("retainKeys")
    }

    fn has_patch_strategy(&self, wanted: &str) -> bool {
        let strategies = self.go.as_ref().and_then(|go| go.field?.fact("patch"));
        strategies.is_some_and(|all| all.split(',').any(|strategy| strategy == wanted))
    }

    pub(crate) fn of(json_type: JsonType) -> Self {
        Self { json_type, ..Self::default() }
    }

    /// Any JSON, all of which is kept.
    pub(crate) fn open() -> Self {
        Self { keeps_unknown: true, nullable: true, ..Self::default() }
    }

    pub(crate) fn is_unmodelled(&self) -> bool {
        self.go.as_ref().is_some_and(|go| go.knowledge == Knowledge::Unmodelled)
    }

    pub(crate) fn at(&self, path: &Path) -> Option<&Self> {
        path.segments().iter().try_fold(self, |schema, segment| match segment {
            Segment::Key(key) => schema.field(key),
            Segment::Index(_) => schema.items(),
        })
    }
}

impl JsonType {
    pub fn admits(self, value: &Value) -> bool {
        let is_whole = || value.is_i64() || value.as_f64().is_some_and(is_exact_integer);
        match self {
            Self::Any => true,
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::String => value.is_string(),
            Self::Integer => is_whole(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::IntOrString => value.is_string() || is_whole(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Object => "object",
            Self::Array => "array",
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::IntOrString => "integer,string",
        }
    }
}

fn is_exact_integer(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
}
