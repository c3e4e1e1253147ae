//! What holds for every seed, and for any JSON.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crashloop_core::{Choices, Step};
use crashloop_manifest::{Kind, Malformed, Mutant, Mutator, Path, Stage, read_str, to_yaml};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::{mutator, sample};

const KINDS: [&str; 6] = ["Backup", "Pod", "Deployment", "Service", "Job", "Ingress"];

static MUTATORS: LazyLock<[(Kind, Mutator); 6]> =
    LazyLock::new(|| KINDS.map(|kind| (sample(kind).0, mutator(kind, Stage::Stored))));

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = || {
        prop_oneof!["[a-c.\\[\\]\"]{0,3}", "[-0-9._ex:# ]{0,4}", "on|null|~|<<|---", "(?s).{0,4}"]
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|whole| Value::from(f64::from(whole) + 0.5)),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text(), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_saved_mutant_gives_the_same_admissible_object(kind in 0..KINDS.len(), seed: u64) {
        let (kind, mutator) = &MUTATORS[kind];
        let (mutant, object) = mutator.random(&mut Choices::from_seed(seed));
        prop_assert_eq!(&mutator.random(&mut Choices::from_seed(seed)).0, &mutant);
        let saved: Mutant = serde_json::from_str(&serde_json::to_string(&mutant).unwrap()).unwrap();
        prop_assert_eq!(&kind.admit(saved.value(), Stage::Stored).unwrap(), &object);
        prop_assert_eq!(&kind.admit(object.clone(), Stage::Stored).unwrap(), &object);
        prop_assert_eq!(kind.validate(&object, Some(&object)), []);
    }

    #[test]
    fn any_value_anywhere_is_refused_or_comes_to_rest(kind in 0..KINDS.len(), seed: u64, value in any_json()) {
        let (kind, mutator) = &MUTATORS[kind];
        let (mutant, mut object) = mutator.random(&mut Choices::from_seed(seed));
        if let Some(slot) = mutant.edits.first().and_then(|edit| edit.path().get_mut(&mut object)) {
            *slot = value;
        }
        // The cluster model may validate and default what was never pruned.
        kind.validate(&object, Some(mutator.sample()));
        kind.default(&mut object.clone());
        if let Ok(admitted) = kind.admit(object, Stage::Stored) {
            prop_assert_eq!(&kind.admit(admitted.clone(), Stage::Stored).unwrap(), &admitted);
        }
    }

    #[test]
    fn edits_give_the_document_that_was_generated(sample in any_json(), bytes: Vec<u8>) {
        let mutator = Mutator::json(sample);
        for (mutant, document) in mutator.sweep().take(30).chain([mutator.random(&mut Choices::from_bytes(&bytes))]) {
            prop_assert_eq!(mutant.value(), document);
        }
    }

    #[test]
    fn following_simpler_steps_comes_to_an_end(sample in any_json(), seed: u64) {
        let mut choices = Choices::from_seed(seed);
        let edited = Malformed::Edited(Mutator::json(sample.clone()).random(&mut choices).0);
        for start in [edited, Malformed::random(&sample, &mut choices)] {
            let path = std::iter::successors(Some(start), |step| choices.pick(&step.simpler()).cloned());
            prop_assert!(path.take(1000).count() < 1000);
        }
    }

    #[test]
    fn a_shrunk_mutant_still_fails_and_nothing_simpler_does(seed: u64) {
        let (mutant, _) = MUTATORS[0].1.random(&mut Choices::from_seed(seed));
        let Some(path) = mutant.edits.last().map(|edit| edit.path().clone()) else { return Ok(()) };
        let fails = |it: &Mutant| path.get(&it.value()) != path.get(&it.sample);
        prop_assume!(fails(&mutant));
        let shrunk = mutant.shrink(fails);
        prop_assert!(fails(&shrunk) && shrunk.edits.len() == 1 && !shrunk.simpler().iter().any(fails));
    }

    #[test]
    fn written_yaml_reads_back_the_same(value in any_json()) {
        let document = serde_json::json!({ "it": value });
        prop_assert_eq!(&read_str("f.yaml", &to_yaml(&document)).unwrap()[0].value, &document);
    }

    #[test]
    fn a_path_reads_back_from_its_words(sample in any_json()) {
        for (mutant, _) in Mutator::json(sample).sweep().take(20) {
            let path = mutant.edits[0].path();
            prop_assert_eq!(&Path::from(path.to_string().as_str()), path);
        }
    }
}

#[test]
fn the_sweep_is_distinct_and_admissible() {
    let (kind, mutator) = &MUTATORS[0];
    let mut seen = BTreeSet::from([mutator.sample().to_string()]);
    for (mutant, object) in mutator.sweep() {
        assert_eq!(kind.admit(mutant.value(), Stage::Stored).as_ref(), Ok(&object), "{mutant}");
        assert!(seen.insert(object.to_string()), "{mutant}");
    }
}

#[cfg(feature = "proptest")]
#[test]
fn the_strategy_shrinks_to_the_sample_with_one_edit() {
    use proptest::test_runner::{TestError, TestRunner};

    let backup = &MUTATORS[0].1;
    let outcome = TestRunner::new(ProptestConfig { cases: 2000, ..config() }).run(
        &backup.strategy(),
        |object| {
            prop_assert!(object["spec"].get("image").is_some());
            Ok(())
        },
    );
    let mut expected = backup.sample().clone();
    expected["spec"].as_object_mut().unwrap().remove("image");
    assert!(
        matches!(&outcome, Err(TestError::Fail(_, object)) if *object == expected),
        "{outcome:?}"
    );
}
