//! Checks a value against a schema, with the API server's errors.

mod collection;
mod go;
pub(crate) mod metadata;
mod place;
mod scalar;

use serde_json::Value;

use crate::cel::to_typed_cel;
use crate::field_error::{Cause, Errors};
use crate::json::Json;
use crate::path::{Path, Segment, Trail};
use crate::schema::Schema;
use crate::schema::rule::{Operands, Ruling};
pub(crate) use place::Place;

impl Schema {
    pub(crate) fn validate(&self, place: Place, errors: &mut Errors) {
        let Place { value, old, at } = place;
        // A custom resource may keep an invalid value that an update leaves alone.
        let was_ratcheting = errors.ratcheting;
        errors.ratcheting |= self.go.is_none() && old == Some(value);
        let before = errors.found.len();
        if value.is_null() && (self.nullable || self.go.is_some()) {
        } else if self.go.is_none() && !self.json_type.admits(value) {
            let wanted = self.json_type.name();
            let found = value.type_name();
            let detail = format_args!("{at} in body must be of type {wanted}: \"{found}\"");
            errors.add(Cause::TypeInvalid, at, Some(&found.into()), detail);
        } else {
            scalar::validate(self, place, errors);
            collection::validate(self, place, errors);
            self.validate_branches(place, errors);
            if let Some(facts) = &self.go {
                go::validate(self, facts, place, errors);
            }
            if self.is_embedded {
                metadata::validate_embedded(value, at, errors);
            }
            if errors.found.len() == before && !self.rules.is_empty() {
                self.validate_rules(place, errors);
            }
        }
        errors.ratcheting = was_ratcheting;
    }

    /// Whether `value`, taken alone, passes.
    pub(crate) fn admits(&self, value: &Value) -> bool {
        let mut errors = Errors::default();
        self.validate(Place { value, old: None, at: &Trail::Root }, &mut errors);
        errors.found.is_empty()
    }

    fn validate_branches(&self, place: Place, errors: &mut Errors) {
        let Place { value, at, .. } = place;
        self.all_of.iter().for_each(|branch| branch.validate(place, errors));
        let passes = |branches: &[Self]| branches.iter().filter(|it| it.admits(value)).count();
        let mut refuse = |what| errors.invalid(at, &"".into(), format_args!("\"{at}\" {what}"));
        if !self.any_of.is_empty() && passes(&self.any_of) == 0 {
            refuse("must validate at least one schema (anyOf)");
        }
        if !self.one_of.is_empty() && passes(&self.one_of) != 1 {
            refuse("must validate one and only one schema (oneOf)");
        }
        if self.not.as_ref().is_some_and(|not| not.admits(value)) {
            refuse("must not validate the schema (not)");
        }
    }

    fn validate_rules(&self, Place { value, old, at }: Place, errors: &mut Errors) {
        let operands = Operands {
            new: to_typed_cel(value, self),
            old: old.filter(|old| !old.is_null()).map(|old| to_typed_cel(old, self)),
        };
        let ratcheting = std::mem::take(&mut errors.ratcheting);
        for rule in self.rules.iter().filter(|rule| !ratcheting || rule.is_transition()) {
            match rule.judge(&operands) {
                Ruling::Holds => {}
                Ruling::Unknown => errors.doubt(at, value),
                Ruling::Fails(message) => {
                    let is_scalar = !value.is_object() && !value.is_array();
                    let shown = (is_scalar && rule.cause() == Cause::Invalid).then_some(value);
                    below(at, Path::from(rule.field_path()).segments(), &mut |at| {
                        errors.add(rule.cause(), at, shown, &message);
                    });
                }
            }
        }
    }
}

fn below(at: &Trail, segments: &[Segment], visit: &mut dyn FnMut(&Trail)) {
    match segments {
        [] => visit(at),
        [Segment::Key(key), rest @ ..] => below(&at.key(key), rest, visit),
        [Segment::Index(index), rest @ ..] => below(&at.index(*index), rest, visit),
    }
}
