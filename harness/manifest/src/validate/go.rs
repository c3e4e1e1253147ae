//! Rules that only built-in types have.

use serde_json::Value;

use super::place::Place;
use crate::builtin::{Go, Knowledge};
use crate::field_error::Errors;
use crate::json::Json;
use crate::schema::Schema;

pub(super) fn validate(schema: &Schema, go: &Go, place: Place, errors: &mut Errors) {
    let Place { value, old, at } = place;
    let is_free = !value.is_string() && !value.is_number() || !schema.allowed.is_empty();
    match go.knowledge {
        Knowledge::Unmodelled => errors.doubt(at, value),
        Knowledge::Shape if !is_free => errors.doubt(at, value),
        _ => {}
    }
    if let Some(format) = go.key_format {
        for (key, _) in value.entries().filter(|(key, _)| !(format.admits)(key)) {
            errors.invalid(
                at,
                &key.as_str().into(),
                format_args!("must be a valid {}", format.name),
            );
        }
    }
    if !value.is_object() {
        return;
    }
    for name in &schema.required {
        let Some(field) = schema.field(name).and_then(|field| field.go.as_ref()) else { continue };
        // Go cannot tell a zero or a false from a value that was left out.
        if field.is_unset(&value[name]) && !value[name].is_number() && !value[name].is_boolean() {
            match field.knowledge {
                Knowledge::Rules => errors.required(&at.key(name), ""),
                _ => errors.doubt(&at.key(name), &Value::Null),
            }
        }
    }
    for union in &schema.unions {
        let mut present = union.arms.iter().filter(|arm| value.has(arm));
        if present.next().is_none() && !union.may_be_empty {
            errors.required(at, format_args!("must specify one of: {}", union.arms.join(", ")));
        }
        present.for_each(|arm| errors.forbidden(&at.key(arm), "may not specify more than 1 type"));
    }
    if let Some(old) = old {
        for (name, field) in schema.properties() {
            if field.go.as_ref().is_some_and(|go| go.is_immutable) && old[name] != value[name] {
                errors.invalid(&at.key(name), &value[name], "field is immutable");
            }
        }
    }
    if let Some(checker) = go.checker {
        checker(place, errors);
    }
}
