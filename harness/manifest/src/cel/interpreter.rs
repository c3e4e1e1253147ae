//! Parsing expressions, and the functions that they may call.

use kube_cel::KubeCelExt;
use kube_cel::cel::Context;
use kube_cel::cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use kube_cel::cel::parser::Expression;
use kube_cel::cel::parser::Parser;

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
    let mut expression = Parser::new().enable_optional_syntax(true).parse(source).ok()?;
    select_by_index(&mut expression);
    Some(expression)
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
