//! The generator reaches each kind of trigger, and shrinks it to one edit.

use crashloop_core::Choices;
use crashloop_manifest::{Malformed, Mutant, Mutator, Stage, malformed};
use serde_json::{Value, json};

use crate::support::{fleet, mutator, sample};

/// The first case of the sweep that crashes a subject, in words.
fn first(mutator: &Mutator, cases_max: usize, crashes: impl Fn(&Value) -> bool) -> String {
    assert!(!crashes(mutator.sample()));
    let mut sweep = mutator.sweep().take(cases_max);
    sweep
        .find(|(_, object)| crashes(object))
        .map_or("none".into(), |(mutant, _)| mutant.to_string())
}

#[test]
fn every_optional_key_is_absent_within_200_cases() {
    let backup = mutator("Backup", Stage::Stored);
    for path in ["metadata.annotations", "status", "status.phase", "spec.target", "spec.image"] {
        let is_absent = |object: &Value| crashloop_manifest::Path::from(path).get(object).is_none();
        assert_ne!(first(&backup, 200, is_absent), "none", "{path}");
    }
    let pod = mutator("Pod", Stage::Created);
    let crashes = |pod: &Value| pod["spec"]["containers"][0]["env"][0] == json!({"name": "MODE"});
    assert_eq!(first(&pod, 200, crashes), "without spec.containers[0].env[0].value");
}

#[test]
fn the_sweep_holds_each_kind_of_trigger() {
    let words: Vec<_> =
        mutator("Backup", Stage::Stored).sweep().map(|(it, _)| it.to_string()).collect();
    for expected in [
        "without metadata.annotations",
        r#"with spec.image = "registry.invalid/dump""#,
        r#"with spec.image = """#,
        r#"with metadata.annotations["example.com/owner"] = """#,
        r#"with spec.size = "0Gi""#,
        "with spec.size = 1",
        "with spec.keep = 100",
        "with status.bytes = 9223372036854775807",
        "with spec.tables = []",
        r#"with spec.tables[1] = {"compress":true,"name":"items1"}"#,
        "with spec.note = null",
        r#"with spec.notBefore = "2024-01-02T03:04:05Z""#,
        r#"without spec.source.claim, with spec.source.host = "example.invalid""#,
        r#"without spec.target.volume, with spec.target.bucket = {"name":"aaa"}, with spec.target.type = "Bucket""#,
    ] {
        assert!(words.iter().any(|it| it == expected), "{expected} is not in {words:#?}");
    }
    for part in ["(63 characters)", "(64 characters)", "(253 characters)", r#""region":"aa-a-1""#] {
        assert!(words.iter().any(|it| it.contains(part)), "{part}");
    }
}

#[test]
fn boundaries_inside_an_added_parent_come_before_the_fields_of_pod_templates() {
    let fleet = fleet();
    for (field, value) in [("size", json!(0)), ("spare", json!(-1)), ("zone", json!(""))] {
        let expected = format!("with spec.groups = {}", json!({ field: value }));
        assert_eq!(first(&fleet, 200, |it| it["spec"]["groups"][field] == value), expected);
    }
    assert_ne!(first(&fleet, 300, |it| it["spec"]["groups"]["size"] == i32::MAX), "none");
}

#[test]
fn fields_that_share_a_parent_change_in_pairs_after_each_has_been_absent_and_empty() {
    let fleet = fleet();
    let crashes = |it: &Value| it["spec"]["drain"] == true && it["spec"].get("replicas").is_none();
    assert_eq!(first(&fleet, 200, crashes), "without spec.replicas, with spec.drain = true");

    let message: Value = (0..40).map(|index| (format!("k{index}"), 1)).collect();
    let counts: Vec<_> = Mutator::json(message).sweep().map(|(it, _)| it.edits.len()).collect();
    let pairs = counts.iter().filter(|count| **count == 2).count();
    assert!(counts[..120].iter().all(|count| *count == 1));
    assert!((100..counts.len() / 5).contains(&pairs), "{pairs} of {}", counts.len());
}

#[test]
fn a_volume_switches_to_another_source() {
    let is_secret = |pod: &Value| pod["spec"]["volumes"][0].get("secret").is_some();
    assert_eq!(
        first(&mutator("Pod", Stage::Created), 400, is_secret),
        r#"without spec.volumes[0].configMap, with spec.volumes[0].secret = {"secretName":"a"}"#,
    );
}

#[test]
fn json_without_a_schema_gets_nulls_unknown_fields_and_wrong_types() {
    let reply = Mutator::json(json!({"children": [{"kind": "Pod"}], "count": 2}));
    let has_null =
        |it: &Value| it["children"].as_array().is_some_and(|all| all.contains(&Value::Null));
    assert_eq!(first(&reply, 50, has_null), "with children[1] = null");
    assert_eq!(first(&reply, 50, |it| it["count"].is_string()), r#"with count = "a""#);
    assert_ne!(first(&reply, 50, |it| it.as_object().is_some_and(|map| map.len() > 2)), "none");
}

#[test]
fn a_url_never_comes_to_name_another_host() {
    for (_, value) in Mutator::json(json!({"url": "http://127.0.0.1:4000/a/b"})).sweep() {
        let host = value["url"].as_str().and_then(|url| url.split_once("://"));
        assert!(host.is_none_or(|(_, rest)| rest == "%" || rest.starts_with("127.0.0.1:4000")));
    }
}

#[test]
fn a_kept_place_survives_even_the_removal_of_its_parent() {
    let backup = mutator("Backup", Stage::Stored).keeping("spec.source.claim").keeping("spec.note");
    let random = (0..100).map(|seed| backup.random(&mut Choices::from_seed(seed)));
    for (mutant, object) in backup.sweep().chain(random) {
        assert!(
            object["spec"]["source"]["claim"] == "data" && object["spec"].get("note").is_none(),
            "{mutant}"
        );
    }
}

#[test]
fn a_random_failure_shrinks_to_the_one_edit_that_causes_it() {
    let (kind, backup) = (sample("Backup").0, mutator("Backup", Stage::Stored));
    for path in ["metadata.annotations", "spec.image", "status.phase"] {
        let fails = |mutant: &Mutant| {
            let object = kind.admit(mutant.value(), Stage::Stored);
            object.is_ok_and(|object| crashloop_manifest::Path::from(path).get(&object).is_none())
        };
        let random = (0..5000).map(|seed| backup.random(&mut Choices::from_seed(seed)).0);
        let shrunk = random
            .filter(|it| it.edits.len() > 1 && fails(it))
            .map(|it| it.shrink(fails).to_string());
        assert_eq!(shrunk.take(5).collect::<Vec<_>>(), vec![format!("without {path}"); 5]);
    }
}

#[test]
fn the_malformed_stream_holds_each_kind_of_damage() {
    let all = malformed(&json!({"kind": "A", "items": [1]}));
    let bytes: Vec<_> = all.iter().map(Malformed::bytes).collect();
    for expected in [
        "null",
        "",
        "{",
        r#"{"items":[1]}"#,
        r#"{"items":[1,null],"kind":"A"}"#,
        r#"{"items":"a","kind":"A"}"#,
    ] {
        assert!(bytes.contains(&expected.into()), "{expected}");
    }
    assert_eq!(all[0].to_string(), "replaced by null");
}
