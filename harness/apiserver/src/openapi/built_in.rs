//! The schemas of built-in kinds, from the table of their Go types.

use crashloop_manifest::json::Json;
use crashloop_manifest::types::{self, Base, Field, Shape, Type};
use crashloop_manifest::{Kind, ListType, Schema};
use serde_json::{Map, Value, json};

const MACHINERY: &str = "io.k8s.apimachinery.pkg";

/// The named schemas of one document.
pub(super) struct Definitions {
    pub is_v3: bool,
    pub by_name: Map<String, Value>,
}

impl Definitions {
    /// Adds `kind` and all that it refers to, and returns its name. `None` if it has no Go type.
    pub fn add_built_in(&mut self, kind: &Kind) -> Option<String> {
        let name = self.add_struct(kind.go_type()?, kind.schema(), &[]);
        add_type_fields(&mut self.by_name[&name]);
        Some(name)
    }

    /// The schema of the `metadata` of an object of `kind`.
    pub fn metadata(&mut self, kind: &Kind) -> Value {
        let schema = kind.schema().field("metadata").unwrap_or(kind.schema());
        self.value(&Base::Struct("meta/v1.ObjectMeta"), "metadata", schema, &[])
    }

    pub fn reference(&self, name: &str) -> Value {
        match self.is_v3 {
            // Version 3 ignores whatever stands beside a reference.
            true => json!({"allOf": [{"$ref": format!("#/components/schemas/{name}")}]}),
            false => json!({"$ref": format!("#/definitions/{name}")}),
        }
    }

    /// `keys` tell it from the other items of its list.
    fn add_struct(&mut self, layout: &Type, schema: &Schema, keys: &[String]) -> String {
        let root = if layout.name.starts_with("meta/") {
            &format!("{MACHINERY}.apis")
        } else {
            "io.k8s.api"
        };
        let name = format!("{root}.{}", layout.name.replace('/', "."));
        if !self.by_name.contains_key(&name) {
            let mut definition = json!({"type": "object"});
            self.add_fields(&mut definition, layout, schema, keys);
            self.by_name.insert(name.clone(), definition);
        }
        name
    }

    fn add_fields(
        &mut self,
        definition: &mut Value,
        layout: &Type,
        schema: &Schema,
        keys: &[String],
    ) {
        // Objects inside others, such as claim templates, have these although protobuf does not.
        if ["apiVersion", "kind"].iter().all(|name| schema.properties().any(|it| it.0 == *name)) {
            add_type_fields(definition);
        }
        for field in &layout.fields {
            match (field.base, schema.field(field.name)) {
                (Base::Struct(name), _) if field.inline => {
                    types::find(name).inspect(|it| self.add_fields(definition, it, schema, keys));
                }
                (_, own) => {
                    let own = own.unwrap_or(schema);
                    let mut property = self.property(field, own);
                    // Server-side apply needs the default of a key that an item leaves out.
                    if self.is_v3 && keys.iter().any(|key| key == field.name) {
                        property.set("default", own.default_value().cloned());
                    }
                    definition.slot("properties").set(field.name, property);
                }
            }
        }
    }

    fn property(&mut self, field: &Field, schema: &Schema) -> Value {
        let mut property = match field.shape {
            Shape::One => self.value(&field.base, field.name, schema, &[]),
            Shape::Map => {
                let values =
                    self.value(&field.base, field.name, schema.field("").unwrap_or(schema), &[]);
                json!({"type": "object", "additionalProperties": values})
            }
            Shape::List => {
                let (list_type, keys) = match schema.list_type() {
                    ListType::Atomic => ("atomic", &[][..]),
                    ListType::Set => ("set", &[][..]),
                    ListType::Map(keys) => ("map", keys),
                };
                let items =
                    self.value(&field.base, field.name, schema.items().unwrap_or(schema), keys);
                let mut list =
                    json!({"type": "array", "items": items, "x-kubernetes-list-type": list_type});
                list.set("x-kubernetes-list-map-keys", (!keys.is_empty()).then_some(keys));
                list
            }
        };
        let strategies = [
            ("merge", schema.patch_merges()),
            ("replace", schema.patch_replaces()),
            ("retainKeys", schema.retains_keys()),
        ];
        let strategy = Vec::from_iter(strategies.iter().filter(|it| it.1).map(|it| it.0)).join(",");
        property.set("x-kubernetes-patch-strategy", (!strategy.is_empty()).then_some(strategy));
        property.set("x-kubernetes-patch-merge-key", schema.patch_merge_key());
        property.set("x-kubernetes-map-type", schema.is_atomic_map().then_some("atomic"));
        property
    }

    fn value(&mut self, base: &Base, field: &str, schema: &Schema, keys: &[String]) -> Value {
        let formatted =
            |json_type: &str, format: &str| json!({"type": json_type, "format": format});
        let string_or = |other: &str| json!({"oneOf": [{"type": "string"}, {"type": other}]});
        let (name, definition) = match base {
            Base::String | Base::Duration => return json!({"type": "string"}),
            Base::Bool => return json!({"type": "boolean"}),
            Base::Int32 => return formatted("integer", "int32"),
            Base::Int64 => return formatted("integer", "int64"),
            Base::Float64 => return formatted("number", "double"),
            Base::Bytes => return formatted("string", "byte"),
            Base::Strings => return json!({"type": "array", "items": {"type": "string"}}),
            Base::Struct(name) => {
                let name = types::find(name).map(|layout| self.add_struct(layout, schema, keys));
                return name
                    .map_or_else(|| json!({"type": "object"}), |name| self.reference(&name));
            }
            Base::Time => ("apis.meta.v1.Time", formatted("string", "date-time")),
            Base::MicroTime => ("apis.meta.v1.MicroTime", formatted("string", "date-time")),
            Base::Quantity if self.is_v3 => ("api.resource.Quantity", string_or("number")),
            Base::Quantity => ("api.resource.Quantity", json!({"type": "string"})),
            Base::IntOrString if self.is_v3 => ("util.intstr.IntOrString", string_or("integer")),
            Base::IntOrString => ("util.intstr.IntOrString", formatted("string", "int-or-string")),
            Base::Raw if field == "fieldsV1" => {
                ("apis.meta.v1.FieldsV1", json!({"type": "object"}))
            }
            Base::Raw => ("runtime.RawExtension", json!({"type": "object"})),
        };
        let name = format!("{MACHINERY}.{name}");
        let reference = self.reference(&name);
        self.by_name.insert(name, definition);
        reference
    }
}

pub(super) fn add_type_fields(definition: &mut Value) {
    for name in ["apiVersion", "kind"] {
        definition.slot("properties").default_to(name, json!({"type": "string"}));
    }
}
