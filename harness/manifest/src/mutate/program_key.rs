//! Tells the edits that may ask a program for something else: to pause, or to keep an object.

use serde_json::Value;

use super::Edit;
use crate::Path;

/// How the words begin by which an object asks to be kept.
const KEEPING: [&str; 7] =
    ["keep", "orphan", "pause", "preserve", "protect", "retain", "unmanaged"];

/// Whether `edits` give `object` a label or an annotation that is not one of our made-up ones.
///
/// Such a key comes from the program, and may be its way to pause, keep or protect an object. So
/// nothing can be expected of what the program then does.
#[doc(hidden)]
pub fn adds_program_key(object: &Value, edits: &[Edit]) -> bool {
    if edits.is_empty() {
        return false;
    }
    let mut edited = object.clone();
    edits.iter().for_each(|edit| edit.apply(&mut edited));
    ["labels", "annotations"].into_iter().any(|map| {
        let mut keys = edited["metadata"][map].as_object().into_iter().flat_map(|it| it.keys());
        keys.any(|key| object["metadata"][map].get(key).is_none() && !is_made_up(key))
    })
}

/// Whether `edits` set a value such as `Retain`, or change a key such as `acme.io/keep`. What a
/// deletion then leaves behind may be left on purpose.
#[doc(hidden)]
pub fn asks_to_keep(edits: &[Edit]) -> bool {
    edits.iter().any(|edit| {
        let Edit::Set { path, value } = edit else { return false };
        let key = path.last_key().filter(|_| path.starts_with(&Path::from("metadata")));
        key.and_then(|key| key.rsplit('/').next()).is_some_and(is_keeping) || has_keeping(value)
    })
}

fn has_keeping(value: &Value) -> bool {
    match value {
        Value::String(word) => is_keeping(word),
        Value::Array(items) => items.iter().any(has_keeping),
        Value::Object(fields) => fields.values().any(has_keeping),
        _ => false,
    }
}

fn is_keeping(word: &str) -> bool {
    KEEPING.iter().any(|start| word.to_lowercase().starts_with(start))
}

fn is_made_up(key: &str) -> bool {
    key.len() == 1 || ["example.com/b", "C_0"].contains(&key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Mutator, Stage};
    use crashloop_core::Choices;
    use serde_json::json;

    #[test]
    fn a_value_or_a_key_can_ask_to_keep() {
        let asks = |path: Path, value| asks_to_keep(&[Edit::Set { path, value }]);
        assert!(asks("spec.cleanup".into(), json!({ "policy": "Retain" })));
        assert!(asks(Path::from("metadata.annotations").key("acme.io/keep"), json!("true")));
        assert!(
            !asks("spec.cleanup".into(), json!("Delete"))
                && !asks("spec.keepalive".into(), json!(1))
        );
    }

    #[test]
    fn no_mutation_without_a_dictionary_adds_one() {
        let metadata = json!({ "name": "a", "namespace": "a", "labels": { "app": "web" } });
        let sample = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata });
        let kind = Kind::builtins().into_iter().find(|it| it.is("v1", "ConfigMap")).unwrap();
        let mutator = Mutator::new(&kind, sample.clone(), Stage::Stored).unwrap();
        let random = (0..500).map(|seed| mutator.random(&mut Choices::from_seed(seed)));
        for (mutant, _) in mutator.sweep().chain(random) {
            assert!(!adds_program_key(&sample, &mutant.edits), "{mutant}");
        }
        let value = json!({ "acme.io/paused": "true" });
        assert!(adds_program_key(
            &sample,
            &[Edit::Set { path: "metadata.annotations".into(), value }]
        ));
    }
}
