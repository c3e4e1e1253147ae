//! Parsing expressions, and the functions that they may call.

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use kube_cel::cel::parser::Expression;
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, ExecutionError};

/// A new context with Kubernetes' functions, to which more can be added.
pub fn context() -> Context<'static> {
    Context::default().with_all()
}

/// Calls `evaluate` with an empty scope. This is cheaper than [`context`], but takes only variables.
pub fn with_scope<T>(evaluate: impl FnOnce(&mut Context) -> T) -> T {
    thread_local! {
        static FUNCTIONS: Context<'static> = context();
    }
    FUNCTIONS.with(|functions| evaluate(&mut functions.new_inner_scope()))
}

/// Parses an expression about objects that have no schema. `None` if it is malformed.
pub fn parse(source: &str) -> Option<Expression> {
    try_parse(source).ok()
}

/// As [`parse`]. The error says what is wrong, and where in `source`.
pub(crate) fn try_parse(source: &str) -> Result<Expression, String> {
    let mut expression =
        Parser::new().enable_optional_syntax(true).parse(source).map_err(|it| {
            let Some(first) = it.errors.first() else { return "it is malformed".to_owned() };
            let problem = first.msg.split(" expecting {").next().unwrap_or_default();
            match first.pos {
                (1, column) => format!("{problem}, at column {column}"),
                (line, column) => format!("{problem}, at line {line} and column {column} of it"),
            }
        })?;
    select_by_index(&mut expression);
    Ok(expression)
}

/// Whether an expression can call a function or a method of this name.
pub(crate) fn has_function(name: &str) -> bool {
    // The library has no list of them, but looks a method up before it evaluates its target.
    let target = Some(Expression { id: 0, expr: Expr::Ident("@target".to_owned()) }.into());
    let expr = Expr::Call(CallExpr { func_name: name.to_owned(), target, args: Vec::new() });
    let result = with_scope(|scope| scope.resolve(&Expression { id: 0, expr }));
    result != Err(ExecutionError::undeclared_reference(name))
}

/// The expressions directly within `expression` that hold any of its source.
pub(crate) fn operands(expression: &mut Expression) -> Vec<&mut Expression> {
    match &mut expression.expr {
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(it) => vec![&mut it.iter_range, &mut it.loop_step],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// Rewrites `a.b` as `a['b']`, and `a.?b` as `a[?'b']`. The library's indexing is the server's. Its
/// field selection is not: it takes a field of null for false, and fails on an absent optional one.
fn select_by_index(expression: &mut Expression) {
    operands(expression).into_iter().for_each(select_by_index);
    let id = expression.id;
    match &mut expression.expr {
        // `has(a.b)` stays as it is.
        Expr::Select(select) if !select.test => {
            let key = Expr::Literal(LiteralValue::String(select.field.as_str().into()));
            let args = vec![Expression::clone(&select.operand), Expression { id, expr: key }];
            let func_name = operators::INDEX.to_owned();
            expression.expr = Expr::Call(CallExpr { func_name, target: None, args });
        }
        Expr::Call(call) if call.func_name == operators::OPT_SELECT => {
            call.func_name = operators::OPT_INDEX.to_owned();
        }
        _ => {}
    }
}
