//! Recognising crashes in text: Go, Rust, Python, Java and Node.
//!
//! The scanner cuts traces out of the output. One module a language reads them.

mod boxed;
mod detected;
mod errors;
mod exit;
mod frame;
mod go;
mod hang;
pub(crate) mod pattern;
mod python;
mod rules;
mod rust;
mod scanner;
mod stack;

pub use detected::{CrashKind, DetectedCrash};
pub(crate) use errors::is_programming_error;
pub use errors::{is_runtime_error, runtime_error_in};
pub(crate) use exit::{exit_as_crash, without_stacks};
pub use hang::Hang;
pub use rules::OutputRules;
pub(crate) use scanner::Scanner;
pub use scanner::{crashes_in, rediagnose};
