//! How two responses differ in meaning, and which of their fields are nondeterministic.

use crashloop_core::text::abridge;
use crashloop_manifest::{Comparison, Path, Schema, Segment, diff};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fmt;

const DIFFERENCES_MAX: usize = 64;
const SHOWN_CHARS_MAX: usize = 100;
/// Differences that agree in this many keys are taken to have one cause.
const CAUSE_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Difference {
    pub path: Path,
    /// Null where it is absent.
    pub before: Value,
    pub after: Value,
}

pub(crate) fn differences(before: &Value, after: &Value) -> Vec<Difference> {
    let found = diff(before, after, Comparison::Semantic).into_iter().take(DIFFERENCES_MAX);
    let owned = found.map(|it| Difference {
        path: it.path,
        before: it.before.cloned().unwrap_or_default(),
        after: it.after.cloned().unwrap_or_default(),
    });
    owned.collect()
}

impl Difference {
    /// Its place, without indices and without the keys of maps.
    pub fn cause(&self, schema: &Schema) -> String {
        let (mut keys, mut schema) = (Vec::new(), Some(schema));
        for segment in self.path.segments() {
            schema = match segment {
                Segment::Index(_) => schema.and_then(Schema::items),
                Segment::Key(key) => {
                    let field = schema.and_then(|it| it.field(key));
                    let is_named =
                        schema.is_some_and(|it| it.properties().any(|(it, _)| it == key));
                    if field.is_some() && !is_named {
                        break;
                    }
                    keys.push(key.as_str());
                    field
                }
            };
        }
        keys.truncate(CAUSE_DEPTH);
        keys.join(".")
    }

    /// Whether an empty string has become the default of `schema`. Go cannot tell an empty string
    /// from an absent one, so it leaves the field out, and the API server then fills it in.
    pub fn is_defaulted(&self, schema: &Schema) -> bool {
        let field = self.path.segments().iter().try_fold(schema, |schema, segment| match segment {
            Segment::Key(key) => schema.field(key),
            Segment::Index(_) => schema.items(),
        });
        self.before == "" && field.and_then(Schema::default_value) == Some(&self.after)
    }

    /// Hides its values, which are those of a Secret.
    pub fn masked(self) -> Self {
        Self { before: "(masked)".into(), after: "(masked too)".into(), ..self }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: &Value| match value {
            Value::Null => "nothing".to_owned(),
            value => abridge(&value.to_string(), SHOWN_CHARS_MAX),
        };
        match (&self.before, &self.after) {
            (Value::Array(old), Value::Array(new)) => {
                write!(f, "{} goes from {} to {} items", self.path, old.len(), new.len())
            }
            (old, new) => write!(f, "{} goes from {} to {}", self.path, show(old), show(new)),
        }
    }
}

/// The places of one webhook's responses that are nondeterministic, such as timestamps.
#[derive(Debug, Default)]
pub(crate) struct Varying(BTreeSet<Vec<Segment>>);

impl Varying {
    /// `one` and `other` are responses to the same request, each sent alone.
    pub fn learn(&mut self, one: &Value, other: &Value) {
        for Difference { path, before, after } in differences(one, other) {
            let mut place = without_indices(&path);
            // A key that comes and goes may have a name that varies.
            if (before.is_null() || after.is_null()) && place.len() > 3 {
                place.pop();
            }
            self.0.insert(place);
        }
    }

    pub fn explains(&self, difference: &Difference) -> bool {
        let place = without_indices(&difference.path);
        (1..=place.len()).any(|length| self.0.contains(&place[..length]))
    }
}

fn without_indices(path: &Path) -> Vec<Segment> {
    path.segments().iter().filter(|it| matches!(it, Segment::Key(_))).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn other_spellings_of_a_value_are_no_difference() {
        let one =
            json!({"cpu": "1000m", "every": "90m", "at": "2026-01-01T01:00:00+01:00", "n": 0});
        let other =
            json!({"cpu": 1, "every": "1h30m0s", "at": "2026-01-01T00:00:00Z", "m": {"l": []}});
        assert_eq!(differences(&one, &other), []);
        let changed = differences(&json!({"on": true, "cpu": "1"}), &json!({"cpu": "1m"}));
        let words: Vec<String> = changed.iter().map(Difference::to_string).collect();
        assert_eq!(words, [r#"cpu goes from "1" to "1m""#, "on goes from true to nothing"]);
    }

    #[test]
    fn a_name_that_varies_does_not_explain_a_second_item() {
        let mut varying = Varying::default();
        varying.learn(&json!({"l": [{"name": "x"}]}), &json!({"l": [{"name": "y"}]}));
        let is_explained = |after: Value| {
            differences(&json!({"l": [{"name": "x"}]}), &after)
                .iter()
                .all(|it| varying.explains(it))
        };
        assert!(is_explained(json!({"l": [{"name": "z"}]})));
        assert!(!is_explained(json!({"l": [{"name": "x"}, {"name": "z"}]})));
    }
}
