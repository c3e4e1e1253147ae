//! What an invariant says of one state of the cluster.

use std::sync::Arc;

use crashloop_core::text::abridge;
use serde_json::Value;

use super::compile::{SELF, list_variable};
use super::declared::DeclaredInvariant;
use super::error::InvariantError;
use super::kinds::look_up;
use crate::cel::{Cel, Context, ExecutionError, Expression, to_cel_without_nulls, within_budget};
use crate::json::Json;
use crate::kind::Kind;

/// The steps of all loops, over all matched objects of one state.
const STEPS_MAX: u64 = 200_000;
const MESSAGE_CHARS_MAX: usize = 300;

/// An invariant that is ready to be evaluated. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Invariant {
    declared: Arc<DeclaredInvariant>,
    kinds: Arc<[Kind]>,
}

/// What an invariant says of one matched object, or of the cluster if it matches no kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// The expression is true.
    Holds,
    /// It is false. This is the invariant's message.
    Broken(String),
    /// It reads a field that is absent, and that a controller may yet write.
    Absent(String),
    /// It has no value for this input, such as a spec that leaves out an optional field.
    Undecided(String),
    /// The expression itself is wrong, as when it compares a string with a number.
    Faulty(String),
}

impl Invariant {
    /// Refuses a kind that is neither built in nor among `custom`, and a field that a kind lacks.
    pub fn new(declared: &DeclaredInvariant, custom: &[Kind]) -> Result<Self, InvariantError> {
        Ok(Self { kinds: look_up(declared, custom)?.into(), declared: declared.clone().into() })
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.declared.name()
    }

    /// Whether it must hold throughout, and not only in the end.
    pub fn is_always(&self) -> bool {
        self.declared.is_always
    }

    /// The kinds that it reads. One may come twice.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// `objects` has a list for each of [`kinds`](Self::kinds). Each ruling comes with the object
    /// that was matched, if it is about one.
    pub fn evaluate<'a>(&self, objects: &[Vec<&'a Value>]) -> Vec<(Option<&'a Value>, Ruling)> {
        let declared = &self.declared;
        let has_match = declared.reads.has_match;
        let is_selected = |it: &&&Value| declared.selector.matches(&it["metadata"]["labels"]);
        let matched: Vec<_> = match objects.first() {
            Some(all) if has_match => all.iter().filter(is_selected).map(|it| Some(*it)).collect(),
            _ => vec![None],
        };
        if matched.is_empty() {
            return Vec::new();
        }
        let rulings = within_budget(STEPS_MAX, |scope| {
            for (position, list) in objects.iter().enumerate().skip(has_match.into()) {
                let list: Vec<Cel> = list.iter().map(|it| to_cel_without_nulls(it)).collect();
                scope.add_variable_from_value(list_variable(position), list);
            }
            let judge = |object: Option<&'a Value>| {
                if let Some(value) = object.map(to_cel_without_nulls) {
                    SELF.iter()
                        .for_each(|name| scope.add_variable_from_value(*name, value.clone()));
                }
                Some((object, self.rule(scope, object, objects)?))
            };
            matched.into_iter().filter_map(judge).collect()
        });
        let too_costly = || format!("its loops take more than {STEPS_MAX} steps");
        rulings.unwrap_or_else(|| vec![(None, Ruling::Faulty(too_costly()))])
    }

    /// `None` if a condition is false, which outweighs an error in another.
    fn rule(&self, scope: &Context, object: Option<&Value>, all: &[Vec<&Value>]) -> Option<Ruling> {
        let test = |expression: &Expression| match scope.resolve(expression) {
            Ok(Cel::Bool(value)) => Ok(value),
            Ok(other) => Err(Ruling::Faulty(format!("it gives a {}", other.type_of()))),
            Err(error) => Err(self.ruling_of(&error, object, all)),
        };
        let conditions: Vec<_> = self.declared.conditions.iter().map(test).collect();
        if conditions.contains(&Ok(false)) {
            return None;
        }
        Some(match conditions.into_iter().find_map(Result::err) {
            Some(Ruling::Absent(error)) => Ruling::Undecided(error),
            Some(ruling) => ruling,
            None => match test(&self.declared.rule) {
                Ok(true) => Ruling::Holds,
                Ok(false) => Ruling::Broken(self.message(scope)),
                Err(ruling) => ruling,
            },
        })
    }

    fn ruling_of(&self, error: &ExecutionError, it: Option<&Value>, all: &[Vec<&Value>]) -> Ruling {
        use ExecutionError::{DivisionByZero, FunctionError, Overflow, RemainderByZero};
        let words = abridge(&error.to_string(), MESSAGE_CHARS_MAX);
        let (missing, words) = match error {
            ExecutionError::NoSuchKey(key) => (Some(key.as_str()), format!("no such key: {key}")),
            ExecutionError::IndexOutOfBounds(_) => (None, "a list is too short".to_owned()),
            FunctionError { .. } | DivisionByZero(_) | RemainderByZero(_) | Overflow(..) => {
                return Ruling::Undecided(words);
            }
            _ => return Ruling::Faulty(words),
        };
        // The search leaves out optional fields of a spec, and no controller is to blame for that.
        let is_input = self.declared.reads.fields.iter().any(|(_, field)| {
            let is_left_out = |object: &&Value| field.is_left_out_of_spec(object, missing);
            match it {
                Some(matched) if field.kind == 0 => is_left_out(&matched),
                _ => {
                    !self.kinds[field.kind].is_builtin() && all[field.kind].iter().any(is_left_out)
                }
            }
        });
        if is_input { Ruling::Undecided(words) } else { Ruling::Absent(words) }
    }

    fn message(&self, scope: &Context) -> String {
        let spec = &self.declared.document().value["spec"];
        let computed = self.declared.message.as_ref().map(|it| scope.resolve(it));
        let message = match (computed, spec["message"].as_str()) {
            (Some(Ok(Cel::String(message))), _) => message.to_string(),
            (_, Some(message)) => message.to_owned(),
            _ => format!("{} is false", spec.get("always").unwrap_or(&spec["eventually"]).text()),
        };
        abridge(&Vec::from_iter(message.split_whitespace()).join(" "), MESSAGE_CHARS_MAX)
    }
}
