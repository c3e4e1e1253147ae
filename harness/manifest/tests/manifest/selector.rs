//! Label selectors.

use crashloop_manifest::LabelSelector;
use serde_json::json;

#[test]
fn an_object_and_its_query_string_select_the_same_labels() {
    let object = LabelSelector::parse(&json!({
        "matchLabels": {"app": "web"},
        "matchExpressions": [
            {"key": "tier", "operator": "In", "values": ["a", "b"]},
            {"key": "old", "operator": "DoesNotExist"},
        ],
    }))
    .unwrap();
    assert_eq!(object.to_string(), "app=web,!old,tier in (a,b)");
    let query = LabelSelector::parse_query(&object.to_string()).unwrap();
    for selector in [object, query] {
        assert!(selector.matches(&json!({"app": "web", "tier": "b"})));
        assert!(!selector.matches(&json!({"app": "web", "tier": "c"})));
        assert!(!selector.matches(&json!({"app": "web", "tier": "b", "old": ""})));
    }
}

#[test]
fn labels_can_be_changed_to_match() {
    let selector = LabelSelector::parse_query("tier=b,tier in (a,b),size>3,!old").unwrap();
    let mut labels = json!({"old": "x", "kept": "y"});
    selector.satisfy(&mut labels);
    assert_eq!(labels, json!({"kept": "y", "size": "4", "tier": "b"}));
}

#[test]
fn a_malformed_selector_is_refused() {
    assert_eq!(LabelSelector::parse_query("a=b,c in d"), Err("c in d"));
    let unknown = json!({"matchExpressions": [{"key": "a", "operator": "Equals"}]});
    assert_eq!(LabelSelector::parse(&unknown), None);
}
