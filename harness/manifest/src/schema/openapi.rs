//! From a CRD's `openAPIV3Schema` to a [`Schema`].

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::pattern::Pattern;
use super::rule::Rule;
use super::{Bound, JsonType, Schema, Span, Union, format};
use crate::builtin;
use crate::json::Json;
use crate::kind::CrdError;
use crate::path::Trail;

/// Patterns and rules repeat throughout a CRD, and are costly to compile, so equal ones are shared.
#[derive(Default)]
pub(crate) struct Compiler {
    keeps_unknown: bool,
    patterns: BTreeMap<String, Arc<Pattern>>,
    rules: BTreeMap<String, Arc<Rule>>,
}

impl Compiler {
    /// `keeps_unknown` is the CRD's `preserveUnknownFields`.
    pub fn new(keeps_unknown: bool) -> Self {
        Self { keeps_unknown, ..Self::default() }
    }

    pub fn root(&mut self, source: &Value, at: &Trail) -> Result<Schema, CrdError> {
        let schema = if source.is_null() { Schema::open() } else { self.node(source, at)? };
        Ok(with_metadata(schema))
    }

    fn node(&mut self, source: &Value, at: &Trail) -> Result<Schema, CrdError> {
        if !source.is_object() {
            return Err(CrdError::new(at, "must be a schema, which is a map"));
        }
        let flag = |key| source[key] == true;
        let mut properties = BTreeMap::new();
        for (name, property) in source["properties"].entries() {
            properties.insert(name.clone(), self.node(property, &at.key("properties").key(name))?);
        }
        let list_type = source["x-kubernetes-list-type"].text();
        let one_of = self.branches(source, "oneOf", at)?;
        let schema = Schema {
            json_type: json_type(source, at)?,
            description: source["description"].as_str().map(Arc::from),
            nullable: flag("nullable"),
            default: source.get("default").filter(|value| !value.is_null()).cloned(),
            allowed: source["enum"].items().to_vec(),
            format: format::in_schemas(source["format"].text()),
            pattern: source["pattern"].as_str().map(|text| self.pattern(text)),
            length: span(source, "minLength", "maxLength"),
            minimum: bound(source, "minimum", "exclusiveMinimum"),
            maximum: bound(source, "maximum", "exclusiveMaximum"),
            multiple_of: source["multipleOf"].as_f64().filter(|factor| *factor > 0.0),
            is_int32: source["format"] == "int32",
            items: self.child(source, "items", at)?,
            item_count: span(source, "minItems", "maxItems"),
            is_set: list_type == "set" || flag("uniqueItems"),
            list_keys: source["x-kubernetes-list-map-keys"].strings(),
            properties: Arc::new(properties),
            values: self.child(source, "additionalProperties", at)?,
            property_count: span(source, "minProperties", "maxProperties"),
            required: source["required"].strings(),
            keeps_unknown: self.keeps_unknown || flag("x-kubernetes-preserve-unknown-fields"),
            is_atomic_map: source["x-kubernetes-map-type"] == "atomic",
            is_embedded: flag("x-kubernetes-embedded-resource"),
            unions: union(&one_of).into_iter().collect(),
            all_of: self.branches(source, "allOf", at)?,
            any_of: self.branches(source, "anyOf", at)?,
            one_of,
            not: self.child(source, "not", at)?,
            rules: source["x-kubernetes-validations"]
                .items()
                .iter()
                .map(|r| self.rule(r))
                .collect(),
            go: None,
        };
        Ok(if schema.is_embedded { with_metadata(schema) } else { schema })
    }

    fn child(
        &mut self,
        source: &Value,
        key: &str,
        at: &Trail,
    ) -> Result<Option<Arc<Schema>>, CrdError> {
        Ok(match &source[key] {
            Value::Null | Value::Bool(false) => None,
            // Only v1beta1 allows a list here, one schema for each position.
            Value::Array(_) => Some(Arc::new(Schema::open())),
            Value::Bool(true) => {
                Some(Arc::new(Schema { keeps_unknown: self.keeps_unknown, ..Schema::open() }))
            }
            child => Some(Arc::new(self.node(child, &at.key(key))?)),
        })
    }

    fn branches(&mut self, source: &Value, key: &str, at: &Trail) -> Result<Vec<Schema>, CrdError> {
        let branches = source[key].items().iter().enumerate();
        branches.map(|(index, branch)| self.node(branch, &at.key(key).index(index))).collect()
    }

    fn pattern(&mut self, text: &str) -> Arc<Pattern> {
        self.patterns.entry(text.into()).or_insert_with(|| Arc::new(Pattern::new(text))).clone()
    }

    fn rule(&mut self, source: &Value) -> Arc<Rule> {
        self.rules.entry(source.to_string()).or_insert_with(|| Arc::new(Rule::new(source))).clone()
    }
}

/// Gives a resource the three fields that it has whatever its schema says.
pub(crate) fn with_metadata(mut schema: Schema) -> Schema {
    schema.json_type = JsonType::Object;
    let properties = Arc::make_mut(&mut schema.properties);
    for key in ["apiVersion", "kind"] {
        properties.entry(key.into()).or_insert_with(|| Schema::of(JsonType::String));
    }
    let mut metadata = builtin::object_meta();
    metadata.all_of.extend(properties.remove("metadata"));
    properties.insert("metadata".into(), metadata);
    if schema.is_embedded {
        schema.required.extend(["apiVersion".into(), "kind".into()]);
        schema.required.sort();
        schema.required.dedup();
    }
    schema
}

fn json_type(source: &Value, at: &Trail) -> Result<JsonType, CrdError> {
    Ok(match source["type"].text() {
        _ if source["x-kubernetes-int-or-string"] == true => JsonType::IntOrString,
        "" => JsonType::Any,
        "object" => JsonType::Object,
        "array" => JsonType::Array,
        "string" => JsonType::String,
        "integer" => JsonType::Integer,
        "number" => JsonType::Number,
        "boolean" => JsonType::Boolean,
        other => return Err(CrdError::new(&at.key("type"), format!("{other:?} is not a type"))),
    })
}

fn span(source: &Value, min: &str, max: &str) -> Span {
    let count = |key: &str| source[key].as_u64().and_then(|count| usize::try_from(count).ok());
    Span { min: count(min).unwrap_or(0), max: count(max) }
}

fn bound(source: &Value, key: &str, exclusive: &str) -> Option<Bound> {
    Some(Bound { value: source[key].as_f64()?, exclusive: source[exclusive] == true })
}

/// A `oneOf` whose branches each require one property is a union of those properties.
fn union(one_of: &[Schema]) -> Option<Union> {
    let arms = one_of.iter().filter(|branch| branch.required.len() == 1);
    let arms: Vec<_> = arms.map(|branch| branch.required[0].clone()).collect();
    (arms.len() > 1).then_some(Union { may_be_empty: arms.len() < one_of.len(), arms })
}
