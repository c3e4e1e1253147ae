//! An object's way into the API server: prune, default, validate.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Kind;
use crate::builtin;
use crate::field_error::{Cause, Errors, FieldError};
use crate::json::Json;
use crate::path::{Path, Trail};
use crate::validate::{Place, metadata};

/// A real server draws these five characters at random.
const TOKEN_VOLUME_SUFFIX: &str = "m4v8t";

/// How far into the API server an object has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Pruned and defaulted, but not validated: what a mutating webhook gets.
    Mutating,
    /// Validated too, with the status that a new object has: what a validating webhook gets.
    Created,
    /// Validated, with its status kept: what a controller reads.
    Stored,
}

/// Why the API server would not take an object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refusal(pub Vec<FieldError>);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(FieldError::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl Kind {
    /// Decodes `object` as the server does, and returns the unknown fields that were dropped.
    ///
    /// An error is a 400 response: a built-in kind, or any metadata, has a value of the wrong type.
    pub fn prune(&self, object: &mut Value) -> Result<Vec<Path>, FieldError> {
        if !object.is_object() {
            let found = object.type_name().into();
            let detail = "must be an object";
            return Err(FieldError::new(Cause::TypeInvalid, &Trail::Root, Some(&found), detail));
        }
        let mut unknown = Vec::new();
        self.schema.prune(object, &Trail::Root, &mut unknown)?;
        Ok(unknown)
    }

    /// Fills in the defaults of a pruned object. It allocates nothing: no uid, address or port.
    pub fn default(&self, object: &mut Value) {
        self.schema.fill_defaults(object);
    }

    /// The causes of the 422 response to a pruned and defaulted object. `old` makes it an update.
    pub fn validate(&self, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        let mut errors = Errors::default();
        self.collect_errors(object, old, &mut errors);
        errors.found
    }

    /// `object` as it is at `stage`, unless the server would have refused it before that.
    ///
    /// A Pod also gets what it gets when it is created: its priority, the default tolerations, and
    /// the name and token volume of its ServiceAccount.
    pub fn admit(&self, object: Value, stage: Stage) -> Result<Value, Refusal> {
        let mut errors = Errors::default();
        let object = self.advance(object, stage, &mut errors);
        if errors.found.is_empty() { Ok(object) } else { Err(Refusal(errors.found)) }
    }

    pub(crate) fn advance(&self, object: Value, stage: Stage, errors: &mut Errors) -> Value {
        let mut object = self.advance_without_account(object, stage, errors);
        if self.is_builtin && self.kind == "Pod" && errors.found.is_empty() {
            builtin::apply_service_account(&mut object, &Value::Null, TOKEN_VOLUME_SUFFIX);
        }
        object
    }

    /// A Pod's token volume follows from its other fields, so samples are edited without it.
    pub(crate) fn advance_without_account(
        &self,
        mut object: Value,
        stage: Stage,
        errors: &mut Errors,
    ) -> Value {
        if let Err(error) = self.prune(&mut object) {
            errors.found.push(error);
            return object;
        }
        self.default(&mut object);
        if self.is_builtin && self.kind == "Pod" {
            builtin::run_pod_plugins(&mut object["spec"]);
        }
        if !self.namespaced
            && let Some(metadata) = object.get_mut("metadata")
        {
            metadata.remove("namespace");
        }
        if stage == Stage::Created && self.has_status {
            match self.schema.field("status") {
                Some(status) if self.schema.go.is_some() => {
                    builtin::reset_status(&self.kind, status, &mut object)
                }
                _ => {
                    object.remove("status");
                    // The stored object is defaulted again whenever it is read.
                    self.default(&mut object);
                }
            }
        }
        if stage != Stage::Mutating {
            self.collect_errors(&object, None, errors);
        }
        object
    }

    fn collect_errors(&self, object: &Value, old: Option<&Value>, errors: &mut Errors) {
        metadata::validate(self.name_format, object, old, errors);
        if self.schema.go.is_some() && !self.takes_any_finalizer {
            metadata::validate_builtin_finalizers(object, errors);
        }
        self.schema.validate(Place { value: object, old, at: &Trail::Root }, errors);
        let custom_scale = if self.is_builtin { None } else { self.scale.as_ref() };
        for path in custom_scale
            .into_iter()
            .flat_map(|scale| [&scale.spec_replicas, &scale.status_replicas])
        {
            let is_count = |value: &Value| value.as_u64().is_some_and(|n| n <= i32::MAX as u64);
            if let Some(value) = path.get(object).filter(|value| !is_count(value)) {
                let detail = "should be a non-negative 32-bit integer";
                let error = FieldError::new(Cause::Invalid, &Trail::Root, Some(value), detail);
                errors.found.push(FieldError {
                    field: format!(".{path}"),
                    path: path.clone(),
                    ..error
                });
            }
        }
        errors.found.retain(|error| !self.excused.iter().any(|it| it.is_like(error)));
    }
}

/// `kind`, but ignoring the validation errors of `sample`. This is for a sample that a mutating
/// webhook completes, or that a real server accepts.
pub fn excusing_errors_of(kind: &Kind, sample: &Value) -> Kind {
    let mut kind = kind.clone();
    for stage in [Stage::Created, Stage::Stored] {
        if let Err(Refusal(errors)) = kind.admit(sample.clone(), stage) {
            kind.excused.extend(errors);
        }
    }
    kind
}
