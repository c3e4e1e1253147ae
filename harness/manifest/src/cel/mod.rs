//! CEL as the API server runs it: its functions, its parsing, and JSON as CEL values.

mod interpreter;
mod value;

pub use interpreter::{context, parse, with_scope};
pub use kube_cel::cel::extractors::Arguments;
pub use kube_cel::cel::parser::Expression;
pub use kube_cel::cel::{Context, ExecutionError, Program, Value as Cel};
pub use value::{to_cel, to_typed_cel};
