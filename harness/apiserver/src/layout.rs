//! How the parts of an object merge, read from its schema.

use std::sync::LazyLock;

use crashloop_manifest::{Kind, ListType, Schema};
use serde_json::{Map, Value};

/// Custom resources have the same `metadata` as any built-in kind.
static WITH_METADATA: LazyLock<Kind> =
    LazyLock::new(|| Kind::builtin("v1", "ConfigMap").expect("ConfigMap is built in"));

/// The schema of one place. Where there is none, maps merge by key and lists are replaced whole.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    schema: Option<&'a Schema>,
    is_root: bool,
}

impl<'a> Layout<'a> {
    pub fn of(kind: &'a Kind) -> Self {
        Self { schema: Some(kind.schema()), is_root: true }
    }

    pub fn schema(self) -> Option<&'a Schema> {
        self.schema
    }

    pub fn field(self, name: &str) -> Self {
        let schema = if self.is_root && name == "metadata" {
            Some(WITH_METADATA.schema())
        } else {
            self.schema
        };
        Self { schema: schema.and_then(|schema| schema.field(name)), is_root: false }
    }

    pub fn item(self) -> Self {
        Self { schema: self.schema.and_then(Schema::items), is_root: false }
    }

    /// Whether `name` is a field of a struct, and not a key of a map.
    pub fn declares(self, name: &str) -> bool {
        let is_map = || self.schema.is_some_and(|schema| schema.field("\0").is_some());
        (self.is_root && matches!(name, "apiVersion" | "kind" | "metadata"))
            || (self.field(name).schema.is_some() && !is_map())
    }

    /// Whether the parts of `value` can have owners of their own.
    pub fn is_granular(self, value: &Value) -> bool {
        match value {
            Value::Object(_) => !self.schema.is_some_and(Schema::is_atomic_map),
            Value::Array(_) => {
                self.schema.is_some_and(|it| !matches!(it.list_type(), ListType::Atomic))
            }
            _ => false,
        }
    }

    /// The step to an item of this list, in a set of fields.
    pub fn step_to(self, item: &Value) -> String {
        let Some(ListType::Map(keys)) = self.schema.map(Schema::list_type) else {
            return format!("v:{item}");
        };
        let key = |name: &String| {
            let default = || self.item().field(name).schema?.default_value();
            Some((name.clone(), item.get(name).or_else(default)?.clone()))
        };
        format!("k:{}", Value::Object(Map::from_iter(keys.iter().filter_map(key))))
    }
}
