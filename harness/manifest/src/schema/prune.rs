//! Dropping what a schema does not name.

use serde_json::Value;

use super::Schema;
use crate::builtin;
use crate::field_error::FieldError;
use crate::path::{Path, Trail};

impl Schema {
    /// Adds the unknown fields that it drops to `unknown`. Only a Go type can fail to decode.
    pub(crate) fn prune(
        &self,
        value: &mut Value,
        at: &Trail,
        unknown: &mut Vec<Path>,
    ) -> Result<(), FieldError> {
        self.prune_unless(false, value, at, unknown)
    }

    fn prune_unless(
        &self,
        list_keeps_unknown: bool,
        value: &mut Value,
        at: &Trail,
        unknown: &mut Vec<Path>,
    ) -> Result<(), FieldError> {
        if let Some(go) = &self.go {
            return builtin::decode(self, go, value, at, unknown);
        }
        let keeps_unknown = self.keeps_unknown || list_keeps_unknown;
        match (value, self.items()) {
            (Value::Object(map), _) => {
                let mut outcome = Ok(());
                map.retain(|key, value| match self.field(key) {
                    Some(field) if value.is_null() && field.go.is_none() => {
                        field.nullable || field.default.is_some()
                    }
                    Some(field) => {
                        if outcome.is_ok() {
                            outcome = field.prune(value, &at.key(key), unknown);
                        }
                        true
                    }
                    None if keeps_unknown => true,
                    None => {
                        unknown.push(at.key(key).path());
                        false
                    }
                });
                outcome
            }
            (Value::Array(items), Some(schema)) => {
                items.iter_mut().enumerate().try_for_each(|(index, item)| {
                    schema.prune_unless(keeps_unknown, item, &at.index(index), unknown)
                })
            }
            _ => Ok(()),
        }
    }
}
