//! The corpus that is kept between runs.

use crate::toy::{Program, Target, depth, explore, sample};
use crashloop_core::{Search, corpus_file, secrets};
use crashloop_manifest::{Edit, Mutant};
use serde_json::json;
use std::fs;
use std::path::{Path, PathBuf};

fn with_corpus(folder: &Path) -> Search {
    let mut search = Search::new(1);
    search.corpus = Some(folder.to_owned());
    search
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(folder.join("toy").read_dir().unwrap().map(|it| it.unwrap().path()));
    files.sort();
    files
}

fn entries(folder: &Path) -> Vec<Vec<Mutant>> {
    files(folder).iter().map(|file| corpus_file::load(file).unwrap()).collect()
}

/// How many labels and annotations it has.
fn keys(mutant: &Mutant) -> u32 {
    let metadata = &mutant.value()["metadata"];
    let count = |map: &str| metadata[map].as_object().map_or(0, |it| it.len() as u32);
    count("labels") + count("annotations")
}

#[test]
fn of_many_objects_in_a_case_the_one_that_reached_something_is_kept_with_only_what_it_needs() {
    let folder = tempfile::tempdir().unwrap();
    let mut target = Target::new(sample());
    (target.shares_cases, target.guided_max) = (true, 100);
    explore(&with_corpus(folder.path()), target, &mut Program::default());
    let entries = entries(folder.path());
    for entry in &entries {
        let [object] = &entry[..] else { panic!("{entry:?}") };
        assert_eq!(keys(object), depth(&object.value()), "{object}");
    }
    assert!(entries.iter().any(|it| depth(&it[0].value()) == 3));
}

#[test]
fn a_second_run_starts_from_the_first_and_adds_nothing_that_it_has() {
    let folder = tempfile::tempdir().unwrap();
    explore(&with_corpus(folder.path()), Target::new(sample()), &mut Program::default());
    let saved = files(folder.path());
    explore(&with_corpus(folder.path()), Target::new(sample()), &mut Program::default());
    assert_eq!(files(folder.path()), saved);

    // The bug comes later, in code that the corpus reaches.
    let (mut search, mut target) = (with_corpus(folder.path()), Target::new(sample()));
    (search.findings_max, target.guided_max) = (1, saved.len());
    assert_eq!(explore(&search, target, &mut Program::flawed()).findings.len(), 1);
}

#[test]
fn stale_and_damaged_entries_are_skipped_with_a_note_and_stay_where_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let toy = folder.path().join("toy");
    let set = |path: &str, value| vec![Edit::Set { path: path.into(), value }];
    let entry = |sample, edits| [Mutant { edits, ..Mutant::unchanged(sample) }];
    corpus_file::save(&toy, &entry(sample(), set("data.kept", json!("yes")))).unwrap();
    let good = fs::read_to_string(&files(folder.path())[0]).unwrap();
    fs::write(&files(folder.path())[0], format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    let mut renamed = sample();
    renamed["metadata"]["name"] = "gone".into();
    corpus_file::save(&toy, &entry(renamed, Vec::new())).unwrap();
    corpus_file::save(&toy, &entry(sample(), set("data.not a key", json!("a")))).unwrap();
    fs::write(toy.join("cut.json"), &good[..good.len() / 2]).unwrap();
    fs::write(toy.join("newer.json"), good.replace("\"format\": 1", "\"format\": 2")).unwrap();
    let before = files(folder.path());

    let (search, mut target) = (with_corpus(folder.path()), Target::new(sample()));
    target.guided_max = 1;
    let mut program = Program::default();
    explore(&search, target, &mut program);
    let notes = search.notes.all().join("\n");
    for words in [
        "skipped 2 files of the corpus that cannot be read",
        "cut.json: is truncated",
        "newer.json: has format 2",
        "skipped 2 files of the corpus that today's manifests no longer allow",
    ] {
        assert!(notes.contains(words), "no {words:?} in {notes}");
    }
    assert!(program.cases.iter().flatten().any(|it| it.value()["data"]["kept"] == "yes"));
    assert!(before.iter().all(|file| file.exists()));
}

#[test]
fn a_secret_is_never_saved_and_comes_back_from_the_run_that_loads_the_entry() {
    const TOKEN: &str = "tok-5f1c9e07b2a84d63";
    let (folder, mut sample) = (tempfile::tempdir().unwrap(), sample());
    sample["data"]["token"] = TOKEN.into();
    secrets::add_given("TOKEN", TOKEN.as_bytes());
    explore(&with_corpus(folder.path()), Target::new(sample), &mut Program::default());
    assert!(files(folder.path()).len() > 1);
    for file in files(folder.path()) {
        assert!(!fs::read_to_string(&file).unwrap().contains(TOKEN), "{file:?}");
    }
    assert!(entries(folder.path()).iter().all(|it| it[0].sample["data"]["token"] == TOKEN));
}

#[test]
fn an_entry_of_format_1_opens() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1/entry.json");
    let entry: Vec<Mutant> = corpus_file::load(&file).unwrap();
    assert_eq!(depth(&entry[0].value()), 1);
}
