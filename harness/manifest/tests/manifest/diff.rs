//! Comparing documents.

use crashloop_manifest::{Comparison, diff};
use serde_json::{Value, json};

fn paths(before: &Value, after: &Value, comparison: Comparison) -> Vec<String> {
    diff(before, after, comparison).iter().map(|it| it.path.to_string()).collect()
}

#[test]
fn other_spellings_of_a_value_differ_exactly_but_not_semantically() {
    let one = json!({"cpu": "1000m", "every": "90m", "at": "2026-01-01T01:00:00+01:00", "b": 0});
    let other = json!({"cpu": 1, "every": "1h30m0s", "at": "2026-01-01T00:00:00Z", "m": {"l": []}});
    assert_eq!(paths(&one, &other, Comparison::Semantic), [""; 0]);
    assert_eq!(paths(&one, &other, Comparison::Exact), ["at", "cpu", "every", "m", "b"]);
}

#[test]
fn a_semantic_difference_is_located_inside_an_absent_object() {
    let after = json!({"spec": {"paused": false, "replicas": 2}});
    assert_eq!(paths(&json!({}), &after, Comparison::Semantic), ["spec.replicas"]);
}

#[test]
fn only_edits_name_the_items_that_a_list_lost() {
    let before = json!({"l": ["a", "b", "c", "d"]});
    let after = json!({"l": ["b", "d"]});
    assert_eq!(paths(&before, &after, Comparison::Edits), ["l[2]", "l[0]"]);
    assert_eq!(paths(&before, &after, Comparison::Exact), ["l"]);
}
