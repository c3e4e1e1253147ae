//! Evaluation within a budget, with `all` and `exists` as the specification has them.

use std::cell::Cell;

use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, operators};
use kube_cel::cel::parser::Expression;
use kube_cel::cel::{Context, ExecutionError, Value as Cel};

use super::interpreter::{context, operands};

/// No expression can name these, since no identifier starts with `@`.
const STEP: &str = "@step";
const COPYING_STEP: &str = "@copying_step";
/// The library copies the whole result of `map` and `filter` at each step.
const COPYING_COST: u64 = 20;

thread_local! {
    /// `None` once it is overspent.
    static BUDGET: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Calls `evaluate` with an empty scope. `None` if the loops of the [`bounded`] expressions that
/// it evaluates cost more than `steps_max` in all.
pub(crate) fn within_budget<T>(
    steps_max: u64,
    evaluate: impl FnOnce(&mut Context) -> T,
) -> Option<T> {
    thread_local! {
        static FUNCTIONS: Context<'static> = {
            let mut functions = context();
            functions.add_function(STEP, || spend(1));
            functions.add_function(COPYING_STEP, || spend(COPYING_COST));
            functions
        };
    }
    BUDGET.set(Some(steps_max));
    let result = FUNCTIONS.with(|functions| evaluate(&mut functions.new_inner_scope()));
    BUDGET.take().map(|_| result)
}

fn spend(cost: u64) -> Result<Cel, ExecutionError> {
    BUDGET.set(BUDGET.get().and_then(|left| left.checked_sub(cost)));
    let spent = || ExecutionError::function_error(STEP, "the budget is spent");
    BUDGET.get().map(|_| Cel::Bool(true)).ok_or_else(spent)
}

/// Makes each loop of `expression` draw on the budget. Each level of nested loops doubles its size.
pub(crate) fn bounded(expression: &mut Expression) {
    operands(expression).into_iter().for_each(bounded);
    let Expr::Comprehension(it) = &mut expression.expr else { return };
    let step = if matches!(it.accu_init.expr, Expr::List(_)) { COPYING_STEP } else { STEP };
    let condition = std::mem::take(&mut it.loop_cond);
    it.loop_cond = call(operators::CONDITIONAL, [call(step, []), condition.clone(), condition]);
    if let Some((operator, lenient)) = ignoring_errors(it) {
        let lenient = Expression { id: 0, expr: Expr::Comprehension(lenient.into()) };
        *expression = call(operator, [lenient, std::mem::take(expression)]);
    }
}

/// One item that settles `all` or `exists` outweighs an error on another, but the library stops at
/// the error. So this loop, which passes over errors, runs first.
fn ignoring_errors(strict: &ComprehensionExpr) -> Option<(&'static str, ComprehensionExpr)> {
    let mut lenient = strict.clone();
    let Expr::Call(step) = &mut lenient.loop_step.expr else { return None };
    let operator = [operators::LOGICAL_AND, operators::LOGICAL_OR]
        .into_iter()
        .find(|it| *it == step.func_name)?;
    let not = |operand| call(operators::LOGICAL_NOT, [operand]);
    let is_not_false = |operand| call(operators::NOT_STRICTLY_FALSE, [operand]);
    let test = step.args.pop()?;
    step.args.push(match operator {
        operators::LOGICAL_AND => is_not_false(test),
        _ => not(is_not_false(not(test))),
    });
    Some((operator, lenient))
}

fn call<const N: usize>(function: &str, args: [Expression; N]) -> Expression {
    let call = CallExpr { func_name: function.to_owned(), target: None, args: args.into() };
    Expression { id: 0, expr: Expr::Call(call) }
}
