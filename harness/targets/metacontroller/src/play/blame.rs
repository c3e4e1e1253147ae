//! Whether a flaw is the hook's, or that of a varied input which the hook only passed on.
//!
//! A hook that copies an image name into a Pod is not wrong because the name was emptied.

use crate::object::holds;
use crate::protocol::Excuse;
use crashloop_manifest::{Edit, Segment};
use serde_json::Value;

/// As deep as `spec.ingress.enabled`.
const SWITCH_DEPTH_MAX: usize = 3;

/// How a case's inputs have so far differed from the samples.
#[derive(Debug, Default)]
pub(super) struct Blame {
    /// Each edit, with the value that it replaced.
    edits: Vec<(Edit, Value)>,
    pub has_twist: bool,
}

impl Blame {
    pub fn add(&mut self, original: &Value, edits: &[Edit]) {
        let old = |edit: &Edit| edit.path().get(original).cloned().unwrap_or_default();
        self.edits.extend(edits.iter().map(|edit| (edit.clone(), old(edit))));
    }

    pub fn is_plain(&self) -> bool {
        self.edits.is_empty() && !self.has_twist
    }

    pub fn sets_a_number(&self, test: impl Fn(f64) -> bool) -> bool {
        let mut values = self.edits.iter().filter_map(|(edit, _)| new_value(edit));
        values.any(|value| holds(value, &|it| number(it).is_some_and(&test)))
    }

    pub fn excuses(&self, excuse: &Excuse) -> bool {
        let mut edits = self.edits.iter().filter(|(edit, old)| !is_switch(edit, old));
        match excuse {
            Excuse::Never => false,
            _ if self.has_twist => true,
            Excuse::AnyEdit => edits.next().is_some(),
            Excuse::Setting => edits.any(|(edit, _)| new_value(edit).is_some()),
            Excuse::Repeating => edits.any(|(edit, _)| {
                edit.path().segments().iter().any(|it| matches!(it, Segment::Index(_)))
                    || new_value(edit)
                        .is_some_and(|new| new.is_string() || holds(new, &Value::is_array))
            }),
            Excuse::Touching(words) => edits.any(|(edit, old)| {
                let touched = format!("{} {old}", edit.path()).to_lowercase();
                new_value(edit).is_some_and(|new| new.is_object() || new.is_array())
                    || words.iter().any(|word| touched.contains(&word.to_lowercase()))
            }),
        }
    }
}

/// A number, or a string that spells one.
pub(crate) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it: &f64| it.is_finite())
}

fn new_value(edit: &Edit) -> Option<&Value> {
    match edit {
        Edit::Set { value, .. } => Some(value),
        Edit::Remove { .. } => None,
    }
}

/// A feature that is turned on or off chooses a branch of the hook, and passes no bad value to it.
fn is_switch(edit: &Edit, old: &Value) -> bool {
    new_value(edit).is_some_and(Value::is_boolean)
        && (old.is_boolean() || old.is_null())
        && edit.path().segments().len() <= SWITCH_DEPTH_MAX
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn after(path: &str, value: Option<Value>) -> Blame {
        let sample =
            json!({ "spec": { "image": "a:1", "template": { "labels": { "app": "a" } } } });
        let path = path.into();
        let mut blame = Blame::default();
        blame.add(
            &sample,
            &[match value {
                Some(value) => Edit::Set { path, value },
                None => Edit::Remove { path },
            }],
        );
        blame
    }

    #[test]
    fn only_an_edit_that_could_have_caused_a_flaw_excuses_it() {
        let labels = Excuse::Touching(vec!["labels".to_owned()]);
        assert!(after("spec.image", Some("".into())).excuses(&Excuse::Setting));
        assert!(after("spec.template", None).excuses(&labels));
        assert!(!after("spec.image", None).excuses(&labels));
        assert!(!after("spec.image", None).excuses(&Excuse::Setting));
        assert!(!after("spec.public", Some(true.into())).excuses(&Excuse::AnyEdit));
        assert!(!after("spec.image", Some("".into())).excuses(&Excuse::Never));
        assert!(!Blame::default().excuses(&Excuse::AnyEdit));
    }
}
