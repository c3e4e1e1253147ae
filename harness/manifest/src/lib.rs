//! Reads, prunes, defaults, validates and mutates Kubernetes objects.

mod assumed_conversion;
mod builtin;
mod bundle;
pub mod cel;
mod diff;
mod field_error;
mod invariant;
pub mod json;
mod kind;
mod mutate;
pub mod names;
mod path;
mod quantity;
mod read;
mod schema;
mod secrets;
mod selector;
mod validate;
mod yaml;

pub use assumed_conversion::{ASSUMED_CONVERSION_PATH, assumed_conversion};
pub use builtin::{TOKEN_VOLUME_PREFIX, apply_service_account, types};
pub use bundle::{
    Bundle, BundleError, Chart, bundle_of_text, count_as_installation, declared_invariants,
    invariants_of, load_bundle, saved_invariants,
};
pub use diff::{Comparison, Difference, diff};
pub use field_error::{Cause, FieldError};
pub use invariant::{DeclaredInvariant, Invariant, InvariantError, Ruling};
pub use kind::{CrdError, Kind, Refusal, Scale, Stage, excusing_errors_of};
pub use mutate::{Dictionary, Edit, Malformed, Mutant, Mutator, Term, malformed, sweep_in_rounds};
pub use mutate::{
    adds_program_key, asks_to_keep, nearby_values, ordinary_additions, ordinary_edits,
};
pub use path::{Path, Segment};
pub use quantity::{quantity_in_units, same_quantity};
pub use read::{
    Document, Problem, ReadError, Written, WrittenDocument, broken_link_notes, decode_text,
    json_members, read_bytes, read_each, read_path, read_str,
};
pub use schema::{ListType, Schema};
pub use secrets::{Secrets, learn_secrets, mask_secrets};
pub use selector::LabelSelector;
pub use validate::metadata::SERVER_METADATA;
pub use yaml::to_yaml;

#[cfg(all(doctest, feature = "proptest"))]
#[doc = include_str!("../../../docs/manifests.md")]
struct Manual;
