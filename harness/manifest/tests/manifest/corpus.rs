//! Mutants are combined, carried over to a changed sample, and reduced.

use crashloop_manifest::{Edit, Mutant, Mutator, Stage};
use serde_json::{Value, json};

use crate::support::{fleet, mutator, sample_with};

fn setting(mutator: &Mutator, values: &[(&str, Value)]) -> Mutant {
    let edits =
        values.iter().map(|(path, value)| Edit::Set { path: (*path).into(), value: value.clone() });
    Mutant { sample: mutator.sample().clone().into(), edits: edits.collect() }
}

#[test]
fn a_splice_has_the_entries_of_both_in_a_map_that_both_added() {
    let fleet = fleet();
    let one = setting(&fleet, &[("metadata.labels", json!({"a": "1"}))]);
    let other = setting(&fleet, &[("metadata.labels", json!({"b": "2"}))]);
    let (both, object) = fleet.splice(&one, &other).unwrap();
    assert_eq!(object["metadata"]["labels"], json!({"a": "1", "b": "2"}));
    assert_eq!(both.value(), object);
    assert_eq!(fleet.splice(&both, &one), None);
}

#[test]
fn a_splice_that_the_server_would_refuse_is_none() {
    let backup = mutator("Backup", Stage::Stored);
    let few = setting(&backup, &[("spec.keep", json!(2))]);
    assert!(backup.splice(&few, &setting(&backup, &[("spec.keepMin", json!(1))])).is_some());
    assert_eq!(backup.splice(&few, &setting(&backup, &[("spec.keepMin", json!(5))])), None);
}

#[test]
fn a_stored_mutant_follows_its_sample_until_it_is_stale() {
    let old = mutator("Backup", Stage::Stored);
    let with = |pointer, value| {
        let (kind, sample) = sample_with("Backup", pointer, value);
        Mutator::new(&kind, sample, Stage::Stored).unwrap()
    };
    let tagged = setting(&old, &[("spec.tags", json!({"a": "1", "c": "3"}))]);
    assert_eq!(old.rebased(&tagged).unwrap().0, tagged);
    let (_, object) = with("/spec/tags", "{b: '2'}").rebased(&tagged).unwrap();
    assert_eq!(object["spec"]["tags"], json!({"a": "1", "b": "2", "c": "3"}));

    let renamed = setting(&old, &[("spec.tables[0].name", json!("x"))]);
    assert_eq!(with("/spec/tables", "[]").rebased(&renamed), None);
    assert_eq!(with("/spec/tables", "[{name: x}]").rebased(&renamed), None);
    assert_eq!(
        with("/spec/keep", "2").rebased(&setting(&old, &[("spec.keepMin", json!(5))])),
        None
    );
    assert_eq!(old.clone().keeping("spec.tags").rebased(&tagged), None);
}

#[test]
fn two_keys_of_64_are_found_in_few_runs() {
    let fleet = fleet();
    let labels: Value = (0..64).map(|index| (format!("k{index:02}"), "a")).collect();
    let mut mutant = setting(&fleet, &[("metadata.labels", labels)]);
    let mut runs = 0;
    let mut reaches = |it: &Mutant| {
        runs += 1;
        ["k07", "k50"].iter().all(|key| it.value()["metadata"]["labels"].get(key).is_some())
    };
    while let Some(less) = fleet.reductions(&mutant).into_iter().find(&mut reaches) {
        mutant = less;
    }
    assert_eq!(mutant.value()["metadata"]["labels"], json!({"k07": "a", "k50": "a"}));
    assert!(runs < 50, "{runs}");
}

#[test]
fn reductions_look_inside_an_object_and_leave_what_it_requires() {
    let backup = mutator("Backup", Stage::Stored);
    let table = setting(&backup, &[("spec.tables[1]", json!({"name": "b", "compress": false}))]);
    let words: Vec<_> = backup.reductions(&table).iter().map(Mutant::to_string).collect();
    assert_eq!(words, ["unchanged", r#"with spec.tables[1] = {"name":"b"}"#]);
}
