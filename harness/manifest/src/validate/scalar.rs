//! Rules for strings and numbers.

use serde_json::Value;

use super::place::Place;
use crate::field_error::{Cause, Errors};
use crate::schema::Schema;

pub(super) fn validate(schema: &Schema, Place { value, at, .. }: Place, errors: &mut Errors) {
    if !schema.allowed.is_empty() && !schema.allowed.iter().any(|known| same(known, value)) {
        errors.unsupported(at, value, &schema.allowed);
    }
    // Errors about custom resources name the field a second time.
    let subject = std::fmt::from_fn(|f| match schema.go {
        Some(_) => f.write_str("must"),
        None => write!(f, "{at} in body should"),
    });
    if let Some(text) = value.as_str() {
        let length = text.chars().count();
        if let Some(limit) = schema.length.max.filter(|limit| length > *limit) {
            errors.too_long(at, limit);
        } else if length < schema.length.min {
            let limit = schema.length.min;
            errors.invalid(at, value, format_args!("{subject} be at least {limit} chars long"));
        } else if let Some(pattern) = &schema.pattern {
            match pattern.matches(text) {
                Some(true) => {}
                Some(false) => {
                    errors.invalid(at, value, format_args!("{subject} match '{}'", pattern.text));
                }
                None => errors.doubt(at, value),
            }
        }
        if let Some(format) = schema.format.filter(|format| !(format.admits)(text)) {
            if schema.go.is_some() {
                errors.invalid(at, value, format_args!("must be a valid {}", format.name));
            } else {
                let detail = format_args!("{at} in body must be of type {}: {value}", format.name);
                errors.add(Cause::TypeInvalid, at, Some(value), detail);
            }
        }
    }
    if let Some(number) = value.as_f64() {
        for (bound, sign, side) in
            [(schema.minimum, 1.0, "greater"), (schema.maximum, -1.0, "less")]
        {
            let Some(bound) = bound else { continue };
            if number * sign < bound.value * sign || (bound.exclusive && number == bound.value) {
                let equal = if bound.exclusive { "" } else { " or equal to" };
                let limit = bound.value;
                errors.invalid(at, value, format_args!("{subject} be {side} than{equal} {limit}"));
            }
        }
        if let Some(factor) = schema.multiple_of.filter(|factor| !is_multiple(value, *factor)) {
            errors.invalid(at, value, format_args!("{subject} be a multiple of {factor}"));
        }
        if schema.is_int32 && !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number) {
            let detail = format_args!("Checked value must be of type integer with format int32");
            errors.invalid(at, value, detail);
        }
    }
}

fn same(one: &Value, other: &Value) -> bool {
    one == other || (one.is_f64() != other.is_f64() && one.as_f64() == other.as_f64())
}

fn is_multiple(value: &Value, factor: f64) -> bool {
    match value.as_i64() {
        Some(whole) if factor.fract() == 0.0 => whole % factor as i64 == 0,
        _ => {
            let times = value.as_f64().unwrap_or_default() / factor;
            (times - times.round()).abs() < 1e-9
        }
    }
}
