//! Why the API server refuses an object, in its own terms.

use std::fmt::Display;

use serde_json::Value;

use crate::path::{Path, Segment, Trail};

/// One cause of a 422 response.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct FieldError {
    /// The field as the server writes it: `spec.containers[0].name`, or `<nil>` for the object.
    pub field: String,
    /// The kind of error.
    pub cause: Cause,
    /// For example `Invalid value: -1: must be greater than or equal to 0`.
    pub message: String,
    pub(crate) path: Path,
}

impl FieldError {
    pub(crate) fn new(
        cause: Cause,
        at: &Trail,
        value: Option<&Value>,
        detail: impl Display,
    ) -> Self {
        let mut message = cause.words().1.to_owned();
        for part in value.map(Value::to_string).into_iter().chain([detail.to_string()]) {
            if !part.is_empty() {
                message = format!("{message}: {part}");
            }
        }
        let field = if matches!(at, Trail::Root) { "<nil>".into() } else { at.to_string() };
        Self { field, cause, message, path: at.path() }
    }

    /// Whether both say the same of the same field, in whichever item of a list.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let keys = |error: &Self| {
            let segments = error.path.segments().iter();
            segments.filter(|it| matches!(it, Segment::Key(_))).cloned().collect::<Vec<_>>()
        };
        self.message == other.message && keys(self) == keys(other)
    }
}

/// The `reason` of a cause in a Kubernetes `Status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The field is absent or empty.
    Required,
    /// Its value breaks a rule.
    Invalid,
    /// Its value has the wrong type or format.
    TypeInvalid,
    /// Its value is none of those listed.
    NotSupported,
    /// Its value repeats another.
    Duplicate,
    /// It may not be set here, or changed.
    Forbidden,
    /// It names something that does not exist.
    NotFound,
    /// A string is too long.
    TooLong,
    /// A list or a map is too long.
    TooMany,
}

impl Cause {
    /// As it is sent, for example `FieldValueRequired`.
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
        }
    }
}

/// The errors of one validation.
#[derive(Default)]
pub(crate) struct Errors {
    pub found: Vec<FieldError>,
    /// Values that the server may refuse by a rule that we do not model, if they are wanted.
    pub doubts: Option<Vec<(Path, Value)>>,
    /// Inside a value that an update leaves alone, whose errors are forgiven.
    pub ratcheting: bool,
}

impl Errors {
    pub fn doubt(&mut self, at: &Trail, value: &Value) {
        if let Some(doubts) = &mut self.doubts {
            doubts.push((at.path(), value.clone()));
        }
    }

    pub fn add(&mut self, cause: Cause, at: &Trail, value: Option<&Value>, detail: impl Display) {
        if self.ratcheting {
            return;
        }
        self.found.push(FieldError::new(cause, at, value, detail));
    }

    /// Takes back the errors at `at` and below it, where the server does not look. The mutator
    /// still avoids such values, since the objects that are made from them would be refused.
    pub fn ignore(&mut self, at: &Trail) {
        if self.found.is_empty() {
            return;
        }
        let place = at.path();
        for error in self.found.extract_if(.., |error| error.path.starts_with(&place)) {
            if let Some(doubts) = &mut self.doubts {
                doubts.push((error.path, error.message.into()));
            }
        }
    }

    /// Takes back a "Not found" at `at`: what it names is defined further out.
    pub fn resolve(&mut self, at: &Trail) {
        let place = at.path();
        self.found.retain(|error| error.cause != Cause::NotFound || error.path != place);
    }

    pub fn required(&mut self, at: &Trail, detail: impl Display) {
        self.add(Cause::Required, at, None, detail);
    }

    pub fn invalid(&mut self, at: &Trail, value: &Value, detail: impl Display) {
        self.add(Cause::Invalid, at, Some(value), detail);
    }

    pub fn forbidden(&mut self, at: &Trail, detail: impl Display) {
        self.add(Cause::Forbidden, at, None, detail);
    }

    pub fn duplicate(&mut self, at: &Trail, value: &Value) {
        self.add(Cause::Duplicate, at, Some(value), "");
    }

    pub fn unsupported(&mut self, at: &Trail, value: &Value, supported: &[Value]) {
        let quoted = |value: &Value| match value {
            Value::String(_) => value.to_string(),
            other => format!("\"{other}\""),
        };
        let list = supported.iter().map(quoted).collect::<Vec<_>>().join(", ");
        self.add(Cause::NotSupported, at, Some(value), format_args!("supported values: {list}"));
    }

    pub fn too_long(&mut self, at: &Trail, limit: usize) {
        let unit = if limit == 1 { "byte" } else { "bytes" };
        self.add(Cause::TooLong, at, None, format_args!("may not be more than {limit} {unit}"));
    }

    pub fn too_many(&mut self, at: &Trail, count: usize, limit: usize) {
        let unit = if limit == 1 { "item" } else { "items" };
        let detail = format_args!("must have at most {limit} {unit}");
        self.add(Cause::TooMany, at, Some(&count.into()), detail);
    }
}
