//! Under a budget in cases, the seed alone decides them.

use crate::toy::{Program, Target, as_json, depth, explore, sample};
use crashloop_core::{Search, Shard};
use std::path::Path;

const CASES: usize = 300;

fn cases(shard: Shard, corpus: Option<&Path>, mut program: Program) -> Program {
    let mut search = Search::new(1);
    (search.cases_max, search.shard) = (Some(CASES as u64), shard);
    search.corpus = corpus.map(Path::to_owned);
    explore(&search, Target::new(sample()), &mut program);
    program
}

#[test]
fn shards_together_try_the_cases_of_one_run_with_the_programs_strings_whatever_it_does() {
    let whole = cases(Shard::WHOLE, None, Program::default()).cases;
    assert!(whole.iter().flatten().any(|it| depth(&it.value()) > 0));
    let shard = |index| cases(Shard { index, count: 3 }, None, Program::with_frozen_data()).cases;
    let (mut whole, mut parts) =
        (as_json(&whole), as_json(&[shard(0), shard(1), shard(2)].concat()));
    whole.sort();
    parts.sort();
    assert_eq!((whole.len(), whole), (CASES, parts));
}

#[test]
fn the_corpora_of_shards_merge_by_copying_and_run_on_top_of_the_same_cases() {
    let merged = tempfile::tempdir().unwrap();
    std::fs::create_dir(merged.path().join("toy")).unwrap();
    for index in 0..2 {
        let own = tempfile::tempdir().unwrap();
        cases(Shard { index, count: 2 }, Some(own.path()), Program::default());
        for file in own.path().join("toy").read_dir().unwrap().flatten() {
            std::fs::copy(file.path(), merged.path().join("toy").join(file.file_name())).unwrap();
        }
    }
    let entries = merged.path().join("toy").read_dir().unwrap().count();
    assert!(entries > 2);
    let without = as_json(&cases(Shard::WHOLE, None, Program::default()).cases);
    let with = as_json(&cases(Shard::WHOLE, Some(merged.path()), Program::default()).cases);
    assert_eq!((&with[..CASES], with.len()), (&without[..], CASES + 2 * entries));
}
