//! What a schema knows about the Go type behind it.

use super::types;
use crate::field_error::Errors;
use crate::json::Json;
use crate::schema::format::Format;
use crate::validate::Place;
use serde_json::Value;

/// What a schema says beyond OpenAPI when it stands for a Go type.
#[derive(Clone, Debug)]
pub(crate) struct Go {
    /// For a list or a map, the type of what it holds.
    pub base: types::Base,
    /// The struct's field that this is, unless it is an item or a whole object.
    pub field: Option<&'static types::Field>,
    pub knowledge: Knowledge,
    pub key_format: Option<&'static Format>,
    pub refuses_repeats: bool,
    pub is_immutable: bool,
    pub defaulter: Option<fn(&mut Value)>,
    pub checker: Option<fn(Place, &mut Errors)>,
}

/// How much we know of what the server asks of a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Knowledge {
    /// Its rules.
    Rules,
    /// Only its type, so the mutator invents no string or number for it.
    Shape,
    /// That it depends on a feature gate or on other objects, so the mutator at most removes it.
    Unmodelled,
}

impl Go {
    /// Whether Go code would take `value` for a field that was left out.
    pub fn is_unset(&self, value: &Value) -> bool {
        let Some(field) = self.field else { return value.is_null() };
        let is_struct = field.shape == types::Shape::One && value.is_object();
        if field.pointer || is_struct { value.is_null() } else { value.is_zero() }
    }
}
