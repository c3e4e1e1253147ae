//! Tells a label or an annotation that means something to the program from one that we made up.

use serde_json::Value;

use super::Edit;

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
