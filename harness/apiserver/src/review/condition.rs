//! `matchConditions`.

use crate::review::{Request, ReviewVersion};
use crashloop_manifest::cel::{self, Arguments, Cel, Context, ExecutionError, Expression, to_cel};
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
        Self { expression: expression.to_owned(), program: cel::parse(expression).map(Arc::new) }
    }

    pub fn asks_authorizer(&self) -> bool {
        self.program.as_ref().is_some_and(|it| it.references().has_variable("authorizer"))
    }
}

/// A false condition outweighs an error in another.
pub(crate) fn evaluate(conditions: &[Condition], request: &Request, fails_open: bool) -> Matched {
    if conditions.is_empty() {
        return Matched::Call;
    }
    let context = context(request);
    let mut unknown = None;
    let mut failure = None;
    for Condition { expression, program } in conditions {
        let error = match program.as_ref().map(|program| context.resolve(program)) {
            Some(Ok(Cel::Bool(true))) => continue,
            Some(Ok(Cel::Bool(false))) => return Matched::Skip,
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
    let mut context = cel::context();
    let review = request.review(ReviewVersion::V1);
    context.add_variable_from_value("request", to_cel(&review["request"]));
    context.add_variable_from_value("object", to_cel(&request.object));
    context.add_variable_from_value("oldObject", to_cel(&request.old_object));

    // Every authorization check has the same result, so its arguments need not be kept.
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
