//! CEL as the API server runs it: its functions, its parsing, and JSON as CEL values.

mod bounded;
mod interpreter;
mod value;

pub(crate) use bounded::{bounded, within_budget};
pub use interpreter::{context, parse, with_scope};
pub(crate) use interpreter::{has_function, operands, try_parse};
pub use kube_cel::cel::extractors::Arguments;
pub use kube_cel::cel::parser::Expression;
pub use kube_cel::cel::{Context, ExecutionError, Program, Value as Cel};
pub(crate) use value::to_cel_without_nulls;
pub use value::{to_cel, to_typed_cel};
