//! Missing rules, in the two forms in which people write them.

use std::collections::BTreeMap;

use crashloop_apiserver::rbac::Permission;
use crashloop_core::text::escape_controls;
use crashloop_manifest::to_yaml;
use serde_json::{Value, json};

/// The rules that grant `missing`, as YAML and as kubebuilder markers.
pub(super) fn remedy(missing: &[Permission]) -> String {
    let mut verbs: BTreeMap<Permission, Vec<&str>> = BTreeMap::new();
    for permission in missing {
        let target =
            Permission { verb: String::new(), namespace: String::new(), ..permission.clone() };
        verbs.entry(target).or_default().push(&permission.verb);
    }
    let (mut rules, mut markers) = (Vec::new(), Vec::new());
    for (target, mut verbs) in verbs {
        verbs.sort_unstable();
        verbs.dedup();
        let mut rule = target.to_rule();
        rule["verbs"] = json!(verbs);
        rules.push(rule);
        markers.push(marker(&target, &verbs));
    }
    let is_cluster_wide = missing.iter().any(|it| it.namespace.is_empty());
    let role = if is_cluster_wide { "a ClusterRole" } else { "a role" };
    let (rules, markers) = (to_yaml(&rules.into()), markers.join("\n"));
    format!("add to the rules of {role}:\n{rules}or, with kubebuilder:\n{markers}")
}

fn marker(target: &Permission, verbs: &[&str]) -> String {
    let Permission { group, resource, name, path, .. } = target;
    let mut marker = match path.as_str() {
        "" => format!("groups={},resources={}", word(group), word(resource)),
        path => format!("urls={}", word(path)),
    };
    if !name.is_empty() {
        marker += &format!(",resourceNames={}", word(name));
    }
    let verbs = Vec::from_iter(verbs.iter().map(|verb| word(verb))).join(";");
    format!("// +kubebuilder:rbac:{marker},verbs={verbs}")
}

/// The controller chose this text, so it must not end the argument or the line.
fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-./*".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    escape_controls(&Value::from(text).to_string())
}
