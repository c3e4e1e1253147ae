//! Reads, prunes, defaults, validates and mutates Kubernetes objects.

mod builtin;
mod field_error;
mod json;
mod kind;
mod path;
mod quantity;
mod read;
mod schema;
mod validate;

pub use builtin::types;
pub use field_error::{Cause, FieldError};
pub use kind::{CrdError, Kind, Refusal, Scale, Stage};
pub use path::{Path, Segment};
pub use read::{Document, Problem, ReadError, read_bytes, read_path, read_str};
pub use schema::{ListType, Schema};
