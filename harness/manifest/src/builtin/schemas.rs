//! From Go types to schemas.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use super::go_facts::{Go, Knowledge};
use super::types::{self, Base, Field, Shape};
use super::{checks, defaults, formats, rules};
use crate::schema::{JsonType, Schema};
use crashloop_core::lock;

pub(crate) fn object_meta() -> Schema {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| of_struct("meta/v1.ObjectMeta"));
    SCHEMA.clone()
}

/// Each struct is built once, and shares its properties with every field of its type.
pub(super) fn of_struct(name: &'static str) -> Schema {
    static BUILT: Mutex<BTreeMap<&str, Schema>> = Mutex::new(BTreeMap::new());
    let built = || lock(&BUILT);
    if let Some(schema) = built().get(name) {
        return schema.clone();
    }
    let schema = build_struct(name);
    built().insert(name, schema.clone());
    schema
}

fn build_struct(name: &'static str) -> Schema {
    let go_type = types::find(name).expect("the generator writes every type that it names");
    let knowledge = if rules::cover(name) { Knowledge::Rules } else { Knowledge::Shape };
    let mut schema = Schema {
        is_atomic_map: go_type.is_atomic,
        go: Some(Go {
            defaulter: defaults::of(name),
            checker: checks::of(name),
            ..go(Base::Struct(name), knowledge)
        }),
        ..Schema::of(JsonType::Object)
    };
    let mut properties = BTreeMap::new();
    for field in &go_type.fields {
        let property = of_field(field, knowledge);
        if field.inline {
            properties.extend(Arc::unwrap_or_clone(property.properties));
            schema.required.extend(property.required);
            schema.unions.extend(property.unions);
        } else {
            schema.required.extend(field.fact("required").map(|_| field.name.to_owned()));
            properties.insert(field.name.to_owned(), property);
        }
    }
    // Of the kinds, only this one is also a field: a StatefulSet's claim template.
    if name == "core/v1.PersistentVolumeClaim" {
        properties
            .extend(["apiVersion", "kind"].map(|key| (key.into(), Schema::of(JsonType::String))));
    }
    schema.properties = Arc::new(properties);
    rules::apply(name, &mut schema);
    schema
}

fn of_field(field: &'static Field, knowledge: Knowledge) -> Schema {
    let mut one = of_base(field.base, knowledge);
    let words =
        |fact, separator| field.fact(fact).into_iter().flat_map(move |it| it.split(separator));
    one.allowed = words("enum", '|').filter(|word| !word.is_empty()).map(Into::into).collect();
    let many = |json_type| Schema { go: Some(go(field.base, knowledge)), ..Schema::of(json_type) };
    let mut schema = match field.shape {
        Shape::One => one,
        Shape::List => Schema { items: Some(Arc::new(one)), ..many(JsonType::Array) },
        Shape::Map => Schema { values: Some(Arc::new(one)), ..many(JsonType::Object) },
    };
    schema.is_atomic_map |= field.fact("atomic").is_some();
    schema.is_set = field.fact("list") == Some("set");
    schema.list_keys = words("keys", ',').map(String::from).collect();
    if let Some(go) = &mut schema.go {
        go.field = Some(field);
        go.knowledge = knowledge;
    }
    schema
}

fn of_base(base: Base, knowledge: Knowledge) -> Schema {
    let leaf = |json_type, format| Schema {
        format,
        is_int32: matches!(base, Base::Int32 | Base::IntOrString),
        go: Some(go(base, knowledge)),
        ..Schema::of(json_type)
    };
    match base {
        Base::Struct(name) => of_struct(name),
        Base::String | Base::Duration => leaf(JsonType::String, None),
        Base::Bool => leaf(JsonType::Boolean, None),
        Base::Int32 | Base::Int64 => leaf(JsonType::Integer, None),
        Base::Float64 => leaf(JsonType::Number, None),
        Base::Bytes => leaf(JsonType::String, Some(&formats::BYTES)),
        Base::Time => leaf(JsonType::String, Some(&formats::TIME)),
        Base::MicroTime => leaf(JsonType::String, Some(&formats::MICRO_TIME)),
        Base::Quantity => leaf(JsonType::String, Some(&formats::QUANTITY)),
        Base::IntOrString => leaf(JsonType::IntOrString, None),
        Base::Raw => {
            Schema { keeps_unknown: true, is_atomic_map: true, ..leaf(JsonType::Any, None) }
        }
        Base::Strings => {
            let items = Some(Arc::new(of_base(Base::String, knowledge)));
            Schema { items, ..leaf(JsonType::Array, None) }
        }
    }
}

fn go(base: Base, knowledge: Knowledge) -> Go {
    Go {
        base,
        field: None,
        knowledge,
        key_format: None,
        refuses_repeats: false,
        is_immutable: false,
        defaulter: None,
        checker: None,
    }
}
