//! Whether a flaw is the hook's own, or comes from a changed input that the hook only passed on.
//!
//! A hook that copies an image name into a Pod is not wrong because the name was emptied. But that
//! edit excuses nothing else: the bad value must be traceable to it, by its content or its name.

use crate::object::{holds, number};
use crate::protocol::{BadValue, Excuse};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Path, Segment, adds_program_key, asks_to_keep};
use crashloop_program::MockFault;
use serde_json::Value;

/// As deep as `spec.ingress.enabled`.
const SWITCH_DEPTH_MAX: usize = 3;
/// A shorter text is found in many others by chance, so it must be a whole word there.
const SUBSTRING_CHARS_MIN: usize = 4;
/// A hook may cut a long value short, so only its start is looked for.
const PREFIX_CHARS: usize = 16;
/// These keys are in the paths of unrelated fields.
const COMMON_KEYS: [&str; 4] = ["spec", "metadata", "status", "template"];

/// How the hook's inputs have so far differed from the samples.
#[derive(Debug, Default)]
pub(super) struct InputChanges {
    changes: Vec<InputChange>,
    /// A fault that is injected, and that no request of the hook has met yet.
    unmet_fault: Option<MockFault>,
    /// An object has got one of the hook's own labels or annotations.
    pub has_program_key: bool,
    /// An object has got a value such as `Retain`.
    pub asks_to_keep: bool,
}

#[derive(Debug)]
struct InputChange {
    path: Path,
    old: Value,
    /// `None` if the value was taken out.
    new: Option<Value>,
}

impl InputChanges {
    pub fn add(&mut self, original: &Value, edits: &[Edit]) {
        self.has_program_key |= adds_program_key(original, edits);
        self.asks_to_keep |= asks_to_keep(edits);
        for edit in edits {
            let old = edit.path().get(original).cloned().unwrap_or_default();
            let new = match edit {
                Edit::Set { value, .. } => Some(value.clone()),
                Edit::Remove { .. } => None,
            };
            self.changes.push(InputChange { path: edit.path().clone(), old, new });
        }
    }

    pub fn inject(&mut self, fault: &MockFault) {
        self.unmet_fault = Some(fault.clone());
    }

    /// Says that the hook has got the faulted response of an upstream.
    pub fn meet_fault(&mut self) {
        let Some(fault) = self.unmet_fault.take() else { return };
        let first = self.changes.len();
        match fault.mutant() {
            Some(mutant) => self.add(&mutant.sample, &mutant.edits),
            None => self.add(&Value::Null, &[Edit::Remove { path: Path::default() }]),
        }
        // No schema says what an upstream may leave out, so the hook may pass on a null for it.
        for change in &mut self.changes[first..] {
            change.new.get_or_insert(Value::Null);
        }
    }

    pub fn is_plain(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn sets_a_number(&self, test: impl Fn(f64) -> bool) -> bool {
        let mut values = self.changes.iter().filter_map(|change| change.new.as_ref());
        values.any(|value| holds(value, &|it| number(it).is_some_and(&test)))
    }

    pub fn excuses(&self, excuse: &Excuse) -> bool {
        let mut changes = self.changes.iter().filter(|change| !change.is_switch());
        match excuse {
            Excuse::Never => false,
            Excuse::Touching(words) => changes.any(|change| change.touches(words)),
            Excuse::PassedOn(values) => {
                changes.any(|change| values.iter().any(|bad| change.explains(bad)))
            }
        }
    }
}

impl InputChange {
    /// A feature that is turned on or off chooses a branch of the hook, and passes no bad value.
    fn is_switch(&self) -> bool {
        self.new.as_ref().is_some_and(Value::is_boolean)
            && (self.old.is_boolean() || self.old.is_null())
            && self.path.segments().len() <= SWITCH_DEPTH_MAX
    }

    fn touches(&self, words: &[String]) -> bool {
        // A new object may be a template for a child, and lack anything.
        let adds_object = self.new.as_ref().is_some_and(|new| holds(new, &Value::is_object));
        let touched = format!("{} {}", self.path, self.old).to_lowercase();
        adds_object || words.iter().any(|word| touched.contains(&word.to_lowercase()))
    }

    fn explains(&self, bad: &BadValue) -> bool {
        if self.new.is_none() && !bad.may_be_from_removal {
            return false;
        }
        self.shares_a_name(bad) || self.shares_a_value(bad) || self.leaves_a_gap(bad)
    }

    /// As `spec.ports` does with `spec.ports[0].port`.
    fn shares_a_name(&self, bad: &BadValue) -> bool {
        let ours = names(&self.path, [&self.old].into_iter().chain(&self.new));
        let theirs = names(&Path::from(bad.field.as_str()), [&bad.value]);
        ours.iter().any(|our| theirs.iter().any(|their| is_in(our, their) || is_in(their, our)))
    }

    fn shares_a_value(&self, bad: &BadValue) -> bool {
        // A hook may compute one number from another.
        let sets_a_number = self.new.as_ref().is_some_and(|new| holds(new, &Value::is_number));
        if sets_a_number && number(&bad.value).is_some() {
            return true;
        }
        // A number too large for an integer is spelt differently once it has been parsed.
        let is_same_number = |it: &Value| number(it).is_some() && number(it) == number(&bad.value);
        if self.new.as_ref().is_some_and(|new| holds(new, &is_same_number)) {
            return true;
        }
        let mut new = texts(self.new.as_ref().unwrap_or(&Value::Null));
        // A key of a map can become a name, as that of an environment variable.
        if let Some(Segment::Key(key)) = self.path.segments().last()
            && self.old.is_null()
        {
            new.push(key.to_lowercase());
        }
        let mut sent = texts(&bad.value);
        sent.extend(bad.field.split(['[', ']']).skip(1).step_by(2).map(str::to_lowercase));
        let share = |ours: &[String], theirs: &[String]| {
            ours.iter().any(|our| theirs.iter().any(|their| is_in(our, their)))
        };
        // An immutable field is refused as well for what it loses.
        let stored = texts(&bad.stored);
        let lost: Vec<String> = stored.into_iter().filter(|it| !sent.contains(it)).collect();
        share(&new, &sent) || share(&new, &lost) || share(&texts(&self.old), &lost)
    }

    /// Whether the change takes something away, and the bad value lacks something.
    fn leaves_a_gap(&self, bad: &BadValue) -> bool {
        let is_emptied = self.new.as_ref().is_none_or(|new| {
            // A new object may lack a field that the hook passes on.
            holds(new, &|part| part.is_zero() || part.is_object())
        });
        // As in "-db" or "www..com", which were joined from parts.
        let has_hole = |text: &str| text.split(['-', '.', '_', ':']).any(str::is_empty);
        let is_blank = |part: &Value| part.is_zero() || part.as_str().is_some_and(has_hole);
        let parts = bad.value.items().iter().chain(bad.value.entries().map(|(_, part)| part));
        is_emptied && std::iter::once(&bad.value).chain(parts).any(is_blank)
    }
}

/// The last keys of `path`, and the keys within `values`: in lower case, and in the singular.
fn names<'a>(path: &Path, values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let keys = path.segments().iter().rev().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    let mut keys: Vec<&str> = keys.take(2).collect();
    for value in values {
        walk(value, &mut |part| keys.extend(part.entries().map(|(key, _)| key.as_str())));
    }
    keys.retain(|key| !COMMON_KEYS.contains(key));
    keys.into_iter().map(|key| key.to_lowercase().trim_end_matches('s').to_owned()).collect()
}

/// The keys, strings and numbers in `value`, in lower case.
fn texts(value: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    walk(value, &mut |part| match part {
        Value::String(text) => texts.push(text.to_lowercase()),
        Value::Number(number) => texts.push(number.to_string()),
        _ => texts.extend(part.entries().map(|(key, _)| key.to_lowercase())),
    });
    texts
}

fn walk<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    visit(value);
    value.items().iter().for_each(|item| walk(item, visit));
    value.entries().for_each(|(_, field)| walk(field, visit));
}

/// Whether `part` is in `whole`, other than by chance.
fn is_in(part: &str, whole: &str) -> bool {
    let prefix: String = part.chars().take(PREFIX_CHARS).collect();
    if part.len() >= SUBSTRING_CHARS_MIN || part.contains(|it: char| !it.is_ascii_alphanumeric()) {
        return whole.contains(&prefix);
    }
    // In "10Gi" and "port80", the number is a word of its own.
    let is_number = part.bytes().all(|it| it.is_ascii_digit());
    let ends_word = |it: char| if is_number { !it.is_ascii_digit() } else { !it.is_alphanumeric() };
    !part.is_empty() && whole.split(ends_word).any(|word| word == part)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Flaw, InvalidField};
    use serde_json::json;

    fn after(path: &str, value: Option<Value>) -> InputChanges {
        let sample = json!({ "spec": {
            "image": "a:1", "size": 2, "team": "red", "template": { "labels": { "app": "a" } },
        }});
        let path = path.into();
        let edit = match value {
            Some(value) => Edit::Set { path, value },
            None => Edit::Remove { path },
        };
        let mut changes = InputChanges::default();
        changes.add(&sample, &[edit]);
        changes
    }

    /// The excuse for a child whose `spec` has `value` in `field`, which is refused.
    fn refused(field: &str, value: Value) -> Excuse {
        let cause = InvalidField { field: format!("spec.{field}"), message: String::new() };
        Flaw::unwritable(&json!({ "spec": { field: value } }), &Value::Null, &[cause]).excuse
    }

    #[test]
    fn an_edit_excuses_the_value_that_it_became() {
        for (path, new, field, sent) in [
            ("spec.image", Some(json!("")), "image", json!("")),
            ("spec.image", None, "image", json!("")),
            ("spec.size", Some(json!(-1)), "replicas", json!(-2)),
            ("spec.size", Some(json!(-1)), "storage", json!("-1Gi")),
            ("spec.team", Some(json!("Red Team")), "host", json!("red team.example.com")),
            ("spec.team", Some(json!("99999999999999999999")), "port", json!(1e20)),
            ("spec.team", None, "host", json!(".example.com")),
        ] {
            assert!(after(path, new).excuses(&refused(field, sent)), "{path} to {field}");
        }
    }

    #[test]
    fn an_edit_excuses_no_other_value() {
        let misspelt = refused("type", json!("Loadbalancer"));
        for (path, new) in [
            ("spec.image", Some(json!(""))),
            ("spec.image", None),
            ("spec.size", Some(json!(0))),
            ("spec.team", Some(json!("a"))),
            ("spec.template", Some(json!({}))),
        ] {
            assert!(!after(path, new).excuses(&misspelt), "{path}");
        }
        assert!(!InputChanges::default().excuses(&refused("image", json!(""))));
    }

    #[test]
    fn neither_a_switch_nor_a_null_for_an_absent_field_is_excused() {
        assert!(!after("spec.public", Some(true.into())).excuses(&refused("public", json!(1))));
        assert!(!after("spec.image", None).excuses(&refused("image", Value::Null)));
    }

    #[test]
    fn wrong_labels_are_excused_only_by_an_edit_of_labels() {
        let labels = Excuse::Touching(vec!["labels".to_owned()]);
        assert!(after("spec.template", None).excuses(&labels));
        assert!(!after("spec.image", None).excuses(&labels));
        assert!(!after("spec.ports", Some(json!([]))).excuses(&labels));
    }
}
