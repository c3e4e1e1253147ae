//! Reads `roles.txt`, whose first lines give its syntax.

use crashloop_manifest::types::blocks;
use serde_json::{Value, json};

use crashloop_manifest::json::Json;

const AGGREGATE_TO: &str = "rbac.authorization.k8s.io/aggregate-to-";

pub(super) fn cluster_roles() -> impl Iterator<Item = Value> {
    blocks(include_str!("roles.txt")).map(|(heading, rules)| cluster_role(heading, &rules))
}

fn cluster_role(heading: &str, rules: &[&str]) -> Value {
    let mut words = heading.split(' ');
    let name = words.next().unwrap_or_default();
    let mut role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"},
            "annotations": {"rbac.authorization.kubernetes.io/autoupdate": "true"},
        },
    });
    for word in words {
        if let Some(target) = word.strip_prefix("in=") {
            role.slot("metadata").slot("labels").set(&format!("{AGGREGATE_TO}{target}"), "true");
        } else {
            let selector = json!({"matchLabels": {format!("{AGGREGATE_TO}{name}"): "true"}});
            role.set("aggregationRule", json!({"clusterRoleSelectors": [selector]}));
        }
    }
    role.set_items("rules", rules.iter().map(|line| rule(line)).collect());
    role
}

fn rule(line: &str) -> Value {
    let columns: Vec<&str> = line.split(' ').collect();
    let names: &[&str] = if columns.len() == 2 {
        &["verbs", "nonResourceURLs"]
    } else {
        &["verbs", "apiGroups", "resources", "resourceNames"]
    };
    let mut rule = json!({});
    for (name, column) in names.iter().zip(columns) {
        let items = column.split(',').map(|item| if item == "-" { "" } else { item });
        rule.set(name, Value::from_iter(items));
    }
    rule
}
