//! `matchConditions`.

use crate::review::{Request, ReviewVersion};
use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use kube_cel::cel::extractors::Arguments;
use kube_cel::cel::parser::{Expression, Parser};
use kube_cel::cel::{self, Context, ExecutionError};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

/// The methods that build up an authorization check, or make it.
const AUTHORIZER_METHODS: [&str; 10] = [
    "serviceAccount",
    "path",
    "group",
    "resource",
    "subresource",
    "namespace",
    "name",
    "fieldSelector",
    "labelSelector",
    "check",
];

/// What a webhook's `matchConditions` decide about a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Matched {
    /// The webhook is called.
    Call,
    /// The request goes on without it.
    Skip,
    /// A condition failed with this error under `failurePolicy: Fail`, so the request gets 403.
    Refuse(String),
    /// This expression uses something that our CEL lacks.
    Unknown(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    expression: String,
    program: Option<Arc<Expression>>,
}

impl Condition {
    pub fn compile(expression: &str) -> Self {
        let mut program = Parser::new().enable_optional_syntax(true).parse(expression).ok();
        program.iter_mut().for_each(select_by_index);
        let program = program.map(Arc::new);
        Self { expression: expression.to_owned(), program }
    }

    pub fn asks_authorizer(&self) -> bool {
        self.program.as_ref().is_some_and(|it| it.references().has_variable("authorizer"))
    }
}

/// Rewrites `a.b` as `a['b']`, and `a.?b` as `a[?'b']`. The library's indexing is the server's. Its
/// field selection is not: it takes a field of null for false, and fails on an absent optional one.
fn select_by_index(expression: &mut Expression) {
    let id = expression.id;
    match &mut expression.expr {
        Expr::Select(select) => {
            select_by_index(&mut select.operand);
            // `has(a.b)` stays as it is.
            if !select.test {
                let key = Expr::Literal(LiteralValue::String(select.field.as_str().into()));
                let args = vec![Expression::clone(&select.operand), Expression { id, expr: key }];
                let func_name = operators::INDEX.to_owned();
                expression.expr = Expr::Call(CallExpr { func_name, target: None, args });
            }
        }
        Expr::Call(call) => {
            if call.func_name == operators::OPT_SELECT {
                call.func_name = operators::OPT_INDEX.to_owned();
            }
            call.target.as_deref_mut().into_iter().chain(&mut call.args).for_each(select_by_index);
        }
        Expr::Comprehension(comprehension) => {
            select_by_index(&mut comprehension.iter_range);
            select_by_index(&mut comprehension.loop_step);
        }
        Expr::List(list) => list.elements.iter_mut().for_each(select_by_index),
        _ => {}
    }
}

/// A false condition outweighs an error in another.
pub(crate) fn evaluate(conditions: &[Condition], request: &Request, fails_open: bool) -> Matched {
    if conditions.is_empty() {
        return Matched::Call;
    }
    let context = context(request);
    let (mut unknown, mut failure) = (None, None);
    for Condition { expression, program } in conditions {
        let error = match program.as_ref().map(|program| context.resolve(program)) {
            Some(Ok(cel::Value::Bool(true))) => continue,
            Some(Ok(cel::Value::Bool(false))) => return Matched::Skip,
            None | Some(Err(ExecutionError::UndeclaredReference(_))) => {
                unknown = Some(expression.clone());
                continue;
            }
            Some(Ok(_)) => "it is not a boolean".to_owned(),
            Some(Err(error)) => error.to_string(),
        };
        failure.get_or_insert(format!("expression '{expression}' resulted in error: {error}"));
    }
    match (unknown, failure) {
        (_, Some(_)) if fails_open => Matched::Skip,
        (Some(expression), _) => Matched::Unknown(expression),
        (None, Some(error)) => Matched::Refuse(error),
        (None, None) => Matched::Call,
    }
}

fn context(request: &Request) -> Context<'static> {
    let mut context = Context::default().with_all();
    let review = request.review(ReviewVersion::V1);
    context.add_variable_from_value("request", to_cel(&review["request"]));
    context.add_variable_from_value("object", to_cel(&request.object));
    context.add_variable_from_value("oldObject", to_cel(&request.old_object));

    // Every check has the same answer, so what it asks about need not be kept.
    let authorizer = serde_json::json!({ "requestResource": true });
    context.add_variable_from_value("authorizer", to_cel(&authorizer));
    for method in AUTHORIZER_METHODS {
        context.add_function(method, |_: Arguments| true);
    }
    let is_authorized = request.is_authorized;
    context.add_function("allowed", move |_: Arguments| is_authorized);
    context.add_function("errored", |_: Arguments| false);
    for method in ["reason", "error"] {
        context.add_function(method, |_: Arguments| Arc::new(String::new()));
    }
    context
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
