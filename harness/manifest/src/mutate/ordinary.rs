//! The changes that a user makes to a live object: a value like the old one, a field more, or a
//! field less. Unlike the sweep, these are not meant to be odd.

use crashloop_core::secrets;
use serde_json::Value;

use super::{Edit, Mutant, Mutator, example};
use crate::path::{Path, Segment};
use crate::schema::OPEN;
use crate::secrets::is_secret_data;

/// CRDs often pass these words on to a child, and declare no enum for them.
const ALTERNATIVES: [[&str; 2]; 5] = [
    ["true", "false"],
    ["Always", "IfNotPresent"],
    ["ClusterIP", "NodePort"],
    ["TCP", "UDP"],
    ["ReadWriteOnce", "ReadWriteMany"],
];

/// Each ordinary change to a field that the sample has, outside its metadata.
pub fn ordinary_edits(mutator: &Mutator) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for site in mutator.sites().present.iter().filter(|site| is_spec(&site.path)) {
        let path = &site.path;
        let value = path.get(&mutator.sample).unwrap_or(&Value::Null);
        let schema = mutator.schema().at(path).unwrap_or(&OPEN);
        // Nothing may be derived from a secret, since edits are shown and saved.
        let is_secret = is_secret_data(&mutator.sample, path)
            || value.as_str().is_some_and(|text| secrets::mask(text) != text);
        let nearby = if is_secret { Vec::new() } else { nearby_values(value) };
        let others = nearby.into_iter().chain(schema.allowed.iter().cloned());
        let mut changed = others
            .filter(|other| other != value)
            .filter_map(|value| mutator.attempt(Edit::Set { path: path.clone(), value }));
        mutants.extend(changed.next().map(|(mutant, _)| mutant));

        // A field with a default comes back as it was.
        let removed = mutator.attempt(Edit::Remove { path: path.clone() });
        if let Some((mutant, arrived)) = removed
            && arrived != *mutator.arrived
            && path.segments().len() > 1
        {
            mutants.push(mutant);
        }
    }
    mutants
}

/// The sample with each field that it lacks, outside its metadata. Those nearest to the root come first.
pub fn ordinary_additions(mutator: &Mutator) -> impl Iterator<Item = Mutant> + use<> {
    let mutator = mutator.clone();
    (0..mutator.sites().absent.len()).filter_map(move |index| {
        let path = &mutator.sites().absent[index];
        let value = example::nth(mutator.schema().at(path).unwrap_or(&OPEN), 0);
        // An empty object says nothing, and each of its fields has its own turn.
        let is_empty = |value: &Value| value.as_object().is_some_and(|it| it.is_empty());
        if !is_spec(path) || is_empty(&value) || is_empty(&value[0]) {
            return None;
        }
        Some(mutator.attempt(Edit::Set { path: path.clone(), value })?.0)
    })
}

/// Other values of the same type and look, such as `5.2.1` for `5.2.0`. The likeliest comes first.
pub fn nearby_values(value: &Value) -> Vec<Value> {
    match value {
        Value::Bool(flag) => vec![Value::Bool(!flag)],
        Value::Number(number) => {
            let Some(whole) = number.as_i64() else { return Vec::new() };
            [whole.checked_add(1), whole.checked_sub(1)]
                .into_iter()
                .flatten()
                .map(Value::from)
                .collect()
        }
        // Another URL could name another host or port.
        Value::String(text) if text.contains("://") => Vec::new(),
        Value::String(text) => vec![nearby_text(text).into()],
        _ => Vec::new(),
    }
}

fn nearby_text(text: &str) -> String {
    for [one, other] in ALTERNATIVES {
        if text == one || text == other {
            return if text == one { other } else { one }.to_owned();
        }
    }
    let Some(at) = text.rfind(|c: char| c.is_ascii_digit()) else { return format!("{text}2") };
    let digit = text.as_bytes()[at];
    let next = if digit == b'9' { b'8' } else { digit + 1 };
    format!("{}{}{}", &text[..at], char::from(next), &text[at + 1..])
}

pub(super) fn is_spec(path: &Path) -> bool {
    matches!(path.segments().first(), Some(Segment::Key(key)) if key != "metadata" && key != "status")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_nearby_value_keeps_the_look_of_the_old_one() {
        for (old, new) in [("5.2.0", "5.2.1"), ("509m", "508m"), ("é1é", "é2é"), ("web", "web2")]
        {
            assert_eq!(nearby_values(&json!(old)), [json!(new)]);
        }
        assert_eq!(nearby_values(&json!("IfNotPresent")), [json!("Always")]);
        assert_eq!(nearby_values(&json!(i64::MAX)), [json!(i64::MAX - 1)]);
        assert_eq!(nearby_values(&json!("http://10.0.0.1:80")), [""; 0]);
    }

    #[test]
    fn each_field_outside_the_metadata_is_changed_once_and_removed_once() {
        let sample = json!({"metadata": {"name": "a"}, "spec": {"size": 2, "tags": {"a": "b"}}});
        let edits = ordinary_edits(&Mutator::json(sample));
        assert_eq!(
            Vec::from_iter(edits.iter().map(Mutant::to_string)),
            [
                "with spec.size = 3",
                "without spec.size",
                "without spec.tags",
                "with spec.tags.a = \"b2\"",
                "without spec.tags.a"
            ]
        );
    }
}
