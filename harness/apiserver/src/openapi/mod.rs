//! The OpenAPI documents, in versions 2 and 3.
//!
//! They hold what clients validate and merge by: each kind's fields, types and patch strategies, and
//! that the server checks fields itself. Of the operations only `get` and `patch` of one object are
//! listed, and built-in kinds have no descriptions and no required fields.

mod built_in;
mod custom;
mod documents;
mod gnostic;
