//! A rule of `x-kubernetes-validations`. Cost budgets are not modelled.

use std::sync::{Arc, OnceLock};

use kube_cel::cel::objects::OptionalValue;
use serde_json::Value;

use crate::cel::{Cel, Context, ExecutionError, Program, with_scope};
use crate::field_error::Cause;
use crate::json::Json;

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
    pub new: Cel,
    pub old: Option<Cel>,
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
        with_scope(|scope| {
            scope.add_variable_from_value("self", operands.new.clone());
            scope.add_variable_from_value("oldSelf", old);
            match program.execute(scope) {
                Ok(Cel::Bool(true)) => Ruling::Holds,
                Ok(Cel::Bool(false)) => Ruling::Fails(self.message(scope)),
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
