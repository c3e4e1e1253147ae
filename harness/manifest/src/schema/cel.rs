//! A rule of `x-kubernetes-validations`. Cost budgets are not modelled.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use kube_cel::KubeCelExt;
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{Context, ExecutionError, Program, Value as Cel};
use serde_json::Value;

use super::{JsonType, Schema};
use crate::field_error::Cause;
use crate::json::Json;

const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

thread_local! {
    static FUNCTIONS: Context<'static> = Context::default().with_all();
}

/// Compiled on first use, because the parser is slow.
#[derive(Debug)]
pub(crate) struct Rule {
    source: Value,
    program: OnceLock<Option<Program>>,
    message: OnceLock<Option<Program>>,
}

pub(crate) enum Ruling {
    Holds,
    Fails(String),
    /// The rule uses something that the interpreter lacks.
    Unknown,
}

/// A value, and the one that it replaces, as rules see them.
pub(crate) struct Operands {
    new: Cel,
    old: Option<Cel>,
}

impl Operands {
    pub fn new(schema: &Schema, new: &Value, old: Option<&Value>) -> Self {
        Self { new: convert(Some(schema), new), old: old.map(|old| convert(Some(schema), old)) }
    }
}

impl Rule {
    pub fn new(source: &Value) -> Self {
        Self { source: source.clone(), program: OnceLock::new(), message: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        self.source["rule"].text()
    }

    pub fn is_transition(&self) -> bool {
        self.text().contains("oldSelf")
    }

    pub fn field_path(&self) -> &str {
        self.source["fieldPath"].text()
    }

    pub fn cause(&self) -> Cause {
        let mut causes = [Cause::Required, Cause::Forbidden, Cause::Duplicate].into_iter();
        causes.find(|cause| self.source["reason"] == cause.as_str()).unwrap_or(Cause::Invalid)
    }

    pub fn judge(&self, operands: &Operands) -> Ruling {
        let old = match (operands.old.clone(), self.source["optionalOldSelf"] == true) {
            (None, false) if self.is_transition() => return Ruling::Holds,
            (old, false) => old.unwrap_or(Cel::Null),
            (old, true) => {
                Cel::Opaque(Arc::new(old.map_or_else(OptionalValue::none, OptionalValue::of)))
            }
        };
        let Some(program) = self.program.get_or_init(|| Program::compile(self.text()).ok()) else {
            return Ruling::Unknown;
        };
        FUNCTIONS.with(|functions| {
            let mut scope = functions.new_inner_scope();
            scope.add_variable_from_value("self", operands.new.clone());
            scope.add_variable_from_value("oldSelf", old);
            match program.execute(&scope) {
                Ok(Cel::Bool(true)) => Ruling::Holds,
                Ok(Cel::Bool(false)) => Ruling::Fails(self.message(&scope)),
                Err(ExecutionError::NoSuchKey(key)) => Ruling::Fails(format!(
                    "no such key: {key} evaluating rule: {}",
                    self.source["message"].as_str().unwrap_or(self.text())
                )),
                _ => Ruling::Unknown,
            }
        })
    }

    fn message(&self, scope: &Context) -> String {
        let compile = || Program::compile(self.source["messageExpression"].as_str()?).ok();
        let computed = self.message.get_or_init(compile).as_ref().map(|it| it.execute(scope));
        match (computed, self.source["message"].as_str()) {
            (Some(Ok(Cel::String(message))), _) => message.to_string(),
            (_, Some(message)) => message.trim().into(),
            _ => format!("failed rule: {}", self.text().trim()),
        }
    }
}

fn convert(schema: Option<&Schema>, value: &Value) -> Cel {
    match value {
        Value::Null => Cel::Null,
        Value::Bool(value) => Cel::Bool(*value),
        Value::Number(number) => match number.as_i64() {
            Some(whole) if schema.is_none_or(|s| s.json_type != JsonType::Number) => whole.into(),
            _ => number.as_f64().unwrap_or_default().into(),
        },
        Value::String(text) => {
            let format = schema.and_then(|schema| schema.format).map_or("", |format| format.name);
            formatted(format, text).unwrap_or_else(|| text.as_str().into())
        }
        Value::Array(items) => {
            let schema = schema.and_then(Schema::items);
            Cel::List(Arc::new(items.iter().map(|item| convert(schema, item)).collect()))
        }
        Value::Object(map) => {
            let mut entries = HashMap::new();
            for (key, value) in map.iter().filter(|(_, value)| !value.is_null()) {
                let value = convert(schema.and_then(|schema| schema.field(key)), value);
                if schema.is_none_or(|schema| !schema.properties.contains_key(key)) {
                    entries.insert(key.clone(), value);
                } else if RESERVED.contains(&key.as_str()) {
                    entries.extend([(format!("__{key}__"), value.clone()), (key.clone(), value)]);
                } else {
                    entries.insert(escaped(key), value);
                }
            }
            entries.into()
        }
    }
}

fn escaped(key: &str) -> String {
    if !key.contains(['_', '.', '-', '/']) {
        return key.into();
    }
    let key = key.replace("__", "__underscores__").replace('.', "__dot__");
    key.replace('-', "__dash__").replace('/', "__slash__")
}

fn formatted(format: &str, text: &str) -> Option<Cel> {
    static TIMESTAMP: LazyLock<Option<Program>> =
        LazyLock::new(|| Program::compile("timestamp(text)").ok());
    static DURATION: LazyLock<Option<Program>> =
        LazyLock::new(|| Program::compile("duration(text)").ok());
    let (program, text) = match format {
        "byte" => return Some(Cel::Bytes(Arc::new(BASE64_STANDARD.decode(text).ok()?))),
        "datetime" => (&TIMESTAMP, text.to_owned()),
        "date" => (&TIMESTAMP, format!("{text}T00:00:00Z")),
        "duration" => (&DURATION, text.to_owned()),
        _ => return None,
    };
    FUNCTIONS.with(|functions| {
        let mut scope = functions.new_inner_scope();
        scope.add_variable_from_value("text", text);
        program.as_ref()?.execute(&scope).ok()
    })
}
