//! A dictionary's strings pass nested conditions one at a time, and never name a host.

use std::collections::BTreeSet;
use std::sync::Arc;

use crashloop_core::Choices;
use crashloop_manifest::{Dictionary, Kind, Mutant, Mutator, Path, Stage, Term};
use serde_json::{Value, json};

use crate::support::{fleet, mutator, sample};

/// A place, and the string that a program wants there.
type Condition = (&'static str, &'static str);

const MODE: Condition = (r#"metadata.annotations["example.com/mode"]"#, "mirror");
const TIER: Condition = (r#"metadata.labels["example.com/tier"]"#, "gold");
const STRATEGY: Condition = ("spec.strategy", "canary");

fn terms(texts: &[&str]) -> Vec<Term> {
    let is_key = |text: &str| text.starts_with("example.com/");
    texts.iter().map(|it| if is_key(it) { Term::Key } else { Term::Word }(it.to_string())).collect()
}

fn dictionary(groups: &[&[&str]]) -> Arc<Dictionary> {
    Arc::new(Dictionary { groups: groups.iter().map(|group| terms(group)).collect() })
}

/// `groups` from the fourth place on, among 40 keys and 200 words that do not matter.
fn among_others(groups: Vec<Vec<Term>>) -> Arc<Dictionary> {
    let other = |group: usize| {
        let words = (0..5).map(|word| Term::Word(format!("word{group}-{word}")));
        [Term::Key(format!("example.com/key{group}"))].into_iter().chain(words).collect()
    };
    let mut all: Vec<_> = (0..40).map(other).collect();
    for (index, group) in groups.into_iter().enumerate() {
        all.insert(3 + 2 * index, group);
    }
    Arc::new(Dictionary { groups: all })
}

fn strings_of((place, value): Condition) -> Vec<Term> {
    terms(&place.split('"').nth(1).into_iter().chain([value]).collect::<Vec<_>>())
}

fn holds(object: &Value, (place, value): Condition) -> bool {
    Path::from(place).get(object).is_some_and(|it| it == value)
}

fn minimised(mutator: &Mutator, mut mutant: Mutant, reaches: impl Fn(&Value) -> bool) -> Mutant {
    while let Some(less) = mutator.reductions(&mutant).into_iter().find(|it| reaches(&it.value())) {
        mutant = less;
    }
    mutant
}

/// Searches as coverage would guide it. Returns the most candidates that one condition took.
fn search(mutator: &Mutator, dictionary: &Arc<Dictionary>, conditions: &[Condition]) -> usize {
    let depth = |object: &Value| conditions.iter().take_while(|it| holds(object, **it)).count();
    let mut candidates: Box<dyn Iterator<Item = _>> = Box::new(mutator.with_words(dictionary));
    let (mut reached, mut most) = (0, 0);
    while reached < conditions.len() {
        let found = candidates.take(500).zip(1..).find(|((_, object), _)| depth(object) > reached);
        let ((mutant, object), count) = found.unwrap_or_else(|| panic!("{conditions:?}"));
        (reached, most) = (depth(&object), most.max(count));
        let mutant = minimised(mutator, mutant, |it| depth(it) >= reached);
        assert_eq!(mutant.edits.len(), reached, "{mutant}");
        candidates = Box::new(mutator.near(&mutant, dictionary));
    }
    most
}

#[test]
fn three_nested_conditions_fall_one_at_a_time_in_any_order() {
    let (fleet, all) = (fleet(), [MODE, TIER, STRATEGY]);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let conditions = order.map(|index| all[index]);
        let apart = conditions.map(strings_of).to_vec();
        for groups in [vec![apart.concat()], apart] {
            let count = search(&fleet, &among_others(groups), &conditions);
            assert!(count <= 70, "{count} candidates for one of {conditions:?}");
        }
    }
}

#[test]
fn keys_that_only_matter_together_are_set_together_each_in_an_edit_of_its_own() {
    let words = among_others(vec![[MODE, TIER].map(strings_of).concat()]);
    let mut early = fleet().with_words(&words).take(10);
    let (mutant, _) = early.find(|(_, it)| holds(it, MODE) && holds(it, TIER)).unwrap();
    let mut runs = 0;
    let shrunk = mutant.shrink(|it| {
        runs += 1;
        holds(&it.value(), TIER)
    });
    assert!(mutant.edits.len() > 80 && runs < 40, "{runs} runs for {}", mutant.edits.len());
    assert!(mutant.edits.iter().any(|edit| *edit.path() == Path::from(TIER.0)), "{mutant}");
    assert_eq!(shrunk.to_string(), r#"with metadata.labels = {"example.com/tier":"gold"}"#);
}

#[test]
fn a_key_gets_each_case_of_the_switch_that_follows_it() {
    let cases = terms(&["example.com/tier", "iron", "tin", "bronze", "silver", "gold"]);
    let words = among_others(vec![[strings_of(MODE), cases].concat()]);
    assert!(search(&fleet(), &words, &[MODE, TIER]) <= 90);
}

#[test]
fn keys_reach_the_labels_of_a_template() {
    let wanted = (r#"spec.template.metadata.labels["example.com/tier"]"#, "gold");
    assert!(search(&fleet(), &among_others(vec![strings_of(TIER)]), &[wanted]) <= 100);
}

#[test]
fn descriptions_give_values_and_keys_without_a_dictionary() {
    let objects: Vec<_> = fleet().with_words(&Arc::default()).take(40).map(|it| it.1).collect();
    let first = objects.iter().find_map(|it| it["spec"]["pace"].as_str());
    assert_eq!(first, Some("fast"));
    for wanted in [
        ("spec.pace", "slow"),
        ("spec.pace", "steady"),
        ("spec.owner", "nobody"),
        (r#"metadata.annotations["example.com/paused"]"#, "true"),
    ] {
        assert!(objects.iter().any(|it| holds(it, wanted)), "{wanted:?}");
    }
}

#[test]
fn plain_json_gets_words_as_values_and_as_fields() {
    let message = Mutator::json(json!({"state": "on", "detail": {"count": 1}}));
    let words = dictionary(&[&["mode", "turbo", "eco", "unit", "kelvin"]]);
    let conditions = [("mode", "turbo"), ("state", "eco"), ("detail.unit", "kelvin")];
    assert!(search(&message, &words, &conditions) <= 40);
}

#[test]
fn near_a_mutant_its_values_its_siblings_and_the_sweep_are_tried() {
    let fleet = fleet();
    let grouped = fleet.sweep().find(|(_, it)| it["spec"]["groups"]["size"] == 1).unwrap().0;
    let near: Vec<_> = fleet.near(&grouped, &Arc::default()).take(120).map(|it| it.1).collect();
    let is_grouped = |it: &&Value| it["spec"]["groups"]["size"] == 1;
    assert!(near.iter().any(|it| it["spec"]["groups"]["size"] == 0));
    assert!(near.iter().filter(is_grouped).any(|it| it["spec"]["groups"]["spare"] == -1));
    assert!(near.iter().filter(is_grouped).any(|it| it["spec"].get("replicas").is_none()));
}

#[test]
fn each_field_that_the_sample_lacks_is_set_once_beside_a_few_siblings() {
    let fleet = fleet();
    let objects: Vec<_> = fleet.with_new_fields().map(|it| it.1).collect();
    let with = |place: &str| {
        Vec::from_iter(objects.iter().filter(|it| Path::from(place).get(it).is_some()))
    };
    for siblings in [
        ["spec.drain", "spec.pace", "spec.strategy"],
        ["spec.groups.size", "spec.groups.spare", "spec.groups.zone"],
    ] {
        assert_eq!(with(siblings[0]).len(), 1, "{siblings:?}");
        assert!(siblings.iter().all(|it| with(it) == with(siblings[0])), "{siblings:?}");
    }
    assert_ne!(with("spec.drain"), with("spec.groups"));
    for place in ["metadata", "spec.replicas", "spec.owner"].map(Path::from) {
        assert!(objects.iter().all(|it| place.get(it) == place.get(fleet.sample())), "{place}");
    }
}

/// What each of the ways to use a dictionary gives, with no object twice in one stream.
fn everything(mutator: &Mutator, words: &Arc<Dictionary>) -> Vec<(Mutant, Value)> {
    let first: Vec<_> = mutator.with_words(words).take(300).collect();
    let from = first[0].0.clone();
    let near: Vec<_> = mutator.near(&from, words).take(300).collect();
    for stream in [&first, &near] {
        let distinct: BTreeSet<_> = stream.iter().map(|(_, it)| it.to_string()).collect();
        assert_eq!(distinct.len(), stream.len());
    }
    let mut choices = Choices::from_seed(1);
    let random: Vec<_> =
        (0..200).filter_map(|_| mutator.random_near(&from, words, &mut choices)).collect();
    assert!(random.len() > 150);
    [first, near, random].concat()
}

#[test]
fn every_candidate_is_admitted_repeatable_and_leaves_what_is_kept() {
    let words = among_others(vec![terms(&["example.com/not a key", "no label value!", "a"])]);
    for (name, kept) in [("Backup", "spec.image"), ("Pod", "metadata.labels")] {
        let (kind, mutator) = (sample(name).0, mutator(name, Stage::Stored).keeping(kept));
        let all = everything(&mutator, &words);
        assert!(all == everything(&mutator, &words));
        for (mutant, object) in all {
            assert_eq!(Path::from(kept).get(&object), Path::from(kept).get(mutator.sample()));
            assert_eq!(kind.admit(mutant.value(), Stage::Stored), Ok(object), "{mutant}");
        }
    }
}

#[test]
fn no_word_names_a_host_or_stands_where_one_would() {
    let hosts = ["http://far/", "far.example", "192.0.2.7", "far:80", "localhost", "//far"];
    let words = dictionary(&[&hosts, &["example.com/hook-url", "bare", "example.com/k", "bare"]]);
    let sample = json!({"note": "a", "dbHost": "a", "peerIPs": ["a"], "to": "http://127.0.0.1:1/"});
    let all = everything(&Mutator::json(sample), &words);
    assert!(all.iter().any(|(_, it)| it["note"] == "bare"));
    for (mutant, object) in all {
        let text = object.to_string();
        assert!(!hosts.iter().any(|host| text.contains(host)), "{mutant}");
        let places = ["/dbHost", "/peerIPs/0", "/to", "/example.com~1hook-url"];
        assert!(places.iter().all(|it| object.pointer(it) != Some(&json!("bare"))), "{mutant}");
    }
}

#[test]
fn nothing_is_derived_from_a_secret() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"},
        "data": {"token": "hunter2/aaaa"}});
    let kind = Kind::builtin("v1", "Secret").unwrap();
    let listed = Mutator::json(json!({"items": [{"a": "b"}, secret.clone()]}));
    for mutator in [Mutator::new(&kind, secret, Stage::Stored).unwrap(), listed] {
        let words = dictionary(&[&["example.com/k", "word"]]);
        let pairs = mutator.sweep().take(40).flat_map(|it| mutator.near(&it.0, &words).take(150));
        for (mutant, _) in everything(&mutator, &words).into_iter().chain(pairs) {
            assert!(!format!("{mutant} {}", json!(mutant)).contains("hunter2"), "{mutant}");
        }
    }
}
