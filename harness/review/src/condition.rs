//! `matchConditions`. One that cannot be evaluated, as when it asks the `authorizer`, is false.

use kube_cel::KubeCelExt;
use kube_cel::cel::{self, Context, Program};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Condition(Option<Arc<Program>>);

impl Condition {
    pub fn compile(expression: &str) -> Self {
        Self(Program::compile(expression).ok().map(Arc::new))
    }

    /// `request` is the `request` of a review.
    pub fn all_hold(conditions: &[Self], request: &Value) -> bool {
        let mut context = Context::default().with_all();
        context.add_variable_from_value("request", to_cel(request));
        for name in ["object", "oldObject"] {
            context.add_variable_from_value(name, to_cel(&request[name]));
        }
        conditions.iter().all(|Self(program)| {
            let value = program.as_ref().map(|program| program.execute(&context));
            matches!(value, Some(Ok(cel::Value::Bool(true))))
        })
    }
}

/// By way of serde, a positive number would become unsigned, and then not add to a literal.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| (key.clone(), to_cel(value)));
            entries.collect::<HashMap<_, _>>().into()
        }
    }
}
