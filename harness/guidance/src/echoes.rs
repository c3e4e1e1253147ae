//! A program repeats parts of its input: in a child, a patch or a message. That is no new behaviour,
//! or else every field of a Pod template would count as one.

use crashloop_manifest::{Edit, Mutant, Segment};
use serde_json::Value;
use std::collections::BTreeSet;

/// Shorter values, such as "a", are also ordinary words.
const VALUE_CHARS_MIN: usize = 3;

/// The keys and the values that the edits of a case have put into its objects.
#[derive(Clone, Debug, Default)]
pub struct Echoes {
    keys: BTreeSet<String>,
    values: BTreeSet<String>,
}

impl Echoes {
    /// Those of these objects.
    pub fn of<'a>(mutants: impl IntoIterator<Item = &'a Mutant>) -> Self {
        let mut echoes = Self::default();
        for edit in mutants.into_iter().flat_map(|mutant| &mutant.edits) {
            if let Edit::Set { path, value } = edit {
                if let Some(Segment::Key(key)) = path.segments().last() {
                    echoes.keys.insert(key.clone());
                }
                echoes.collect(value);
            }
        }
        echoes
    }

    fn collect(&mut self, value: &Value) {
        match value {
            Value::String(text) if text.len() >= VALUE_CHARS_MIN => {
                self.values.insert(text.clone());
            }
            Value::Array(items) => items.iter().for_each(|item| self.collect(item)),
            Value::Object(fields) => {
                self.keys.extend(fields.keys().cloned());
                fields.values().for_each(|value| self.collect(value));
            }
            _ => {}
        }
    }

    pub(crate) fn has_key(&self, key: &str) -> bool {
        self.keys.contains(key)
    }

    pub(crate) fn has_value(&self, word: &str) -> bool {
        self.values.contains(word)
    }

    /// A dotted path, up to the first key that is one of these.
    pub fn cut<'a>(&self, path: &'a str) -> &'a str {
        let is_whole_key = |start: usize, key: &str| {
            path[..start].ends_with('.')
                && path[start + key.len()..].chars().next().is_none_or(|c| c == '.' || c == '[')
        };
        let places = self.keys.iter().flat_map(|key| path.match_indices(key.as_str()));
        let first = places.filter(|(start, key)| is_whole_key(*start, key)).map(|it| it.0).min();
        first.map_or(path, |start| &path[..start - 1])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_path_ends_before_the_first_whole_key_that_the_input_brought() {
        let value = json!({ "acme.io/tier": "gold", "env": [] });
        let edits = vec![Edit::Set { path: "spec.extra".into(), value }];
        let echoes = Echoes::of([&Mutant { sample: json!({}).into(), edits }]);
        assert_eq!(echoes.cut("metadata.labels.acme.io/tier"), "metadata.labels");
        assert_eq!(echoes.cut("spec.containers[].env[].extra"), "spec.containers[]");
        assert_eq!(echoes.cut("spec.containers[].envFrom"), "spec.containers[].envFrom");
    }
}
