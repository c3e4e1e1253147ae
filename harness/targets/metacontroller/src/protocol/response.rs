//! The response of a sync or finalize hook.

use super::decode::{self, Type};
use super::{BadValue, Flaw, Harm};
use crate::input::{Declaration, Endpoint, Role};
use crate::object::holds;
use crashloop_manifest::json::Json;
use serde_json::Value;

const COMPOSITE: [(&str, Type); 4] = [
    ("status", Type::Map),
    ("children", Type::Maps),
    ("resyncAfterSeconds", Type::Number),
    ("finalized", Type::Boolean),
];
const DECORATOR: [(&str, Type); 6] = [
    ("labels", Type::StringMap),
    ("annotations", Type::StringMap),
    ("status", Type::Map),
    ("attachments", Type::Maps),
    ("resyncAfterSeconds", Type::Number),
    ("finalized", Type::Boolean),
];

/// What is absent is null or empty.
#[derive(Debug)]
pub(crate) struct Response {
    pub status: Value,
    pub children: Vec<Value>,
    pub labels: Value,
    pub annotations: Value,
    pub asks_for_resync: bool,
    pub is_finalized: bool,
    /// What is wrong with it, though metacontroller goes on.
    pub advice: Option<Flaw>,
}

impl Response {
    pub fn decode(
        declaration: &Declaration,
        endpoint: &Endpoint,
        parent: &Value,
        bytes: &[u8],
    ) -> Result<Self, Flaw> {
        let fields: &[_] = if declaration.is_composite { &COMPOSITE } else { &DECORATOR };
        let mut body = decode::body(bytes, fields, endpoint.is_strict)?;
        let mut take = |key| body.remove(key).unwrap_or_default();
        let (_, word) = declaration.field_names();
        let children = match take(word) {
            Value::Array(children) => children,
            _ => Vec::new(),
        };
        if let Some(child) =
            children.iter().find(|it| !it.is_null() && it["kind"].text().is_empty())
        {
            let flaw = Flaw::refused("no kind", format!("has an item with no kind in {word}"));
            if holds(parent, &|part| part == child) {
                return Err(flaw.unless_passed_on(BadValue::new("kind", child)));
            }
            return Err(flaw);
        }
        if children.iter().any(Value::is_null) {
            let words = format!("has a null in {word}, which crashes metacontroller");
            return Err(Flaw::new(Harm::Fatal, "null child", words));
        }
        let status = take("status");
        let lacks_status = declaration.is_composite && status.is_null();
        if lacks_status && declaration.is_rolling() {
            let words = "has no status, which crashes metacontroller when children roll";
            return Err(Flaw::new(Harm::Fatal, "no status", words));
        }
        let advice = (lacks_status && endpoint.role == Role::Sync).then(|| {
            let words = "has no status: older versions of metacontroller crash on that, and newer \
                         ones erase the parent's status";
            Flaw::new(Harm::Fatal, "no status", words).advice()
        });
        Ok(Self {
            status,
            children,
            labels: take("labels"),
            annotations: take("annotations"),
            asks_for_resync: take("resyncAfterSeconds").as_f64().is_some_and(|it| it > 0.0),
            is_finalized: take("finalized") == true,
            advice,
        })
    }
}
