//! What the comparison with a real server cannot show: that has no controller to aggregate roles.

use crashloop_apiserver::rbac::{Grants, Permission, Policy, User};
use crashloop_apiserver::{Call, Installation};
use serde_json::Value;

use crate::support::documents;

/// What `ops/robot` gets from a binding to the ClusterRole `bound`, among `roles`.
fn grants(bound: &str, roles: &[&str]) -> Grants {
    let binding = format!(
        "kind: ClusterRoleBinding, metadata: {{name: a}}, \
         roleRef: {{kind: ClusterRole, name: {bound}}}, \
         subjects: [{{kind: ServiceAccount, namespace: ops, name: robot}}]"
    );
    let roles = roles.iter().map(|role| format!("kind: ClusterRole, {role}"));
    let whole = |it| format!("---\n{{apiVersion: rbac.authorization.k8s.io/v1, {it}}}\n");
    let text: String = roles.chain([binding]).map(whole).collect();
    let installation = Installation::new(&documents(&text), &[]);
    assert!(installation.left_out.is_empty(), "{:?}", installation.left_out);
    Policy::of(&installation.server).grants(&User::service_account("ops", "robot"))
}

fn may_list(grants: &Grants, resource: &str) -> bool {
    grants.allow(&Permission::of(&Call::new("GET", &format!("/api/v1/{resource}"), &Value::Null)))
}

#[test]
fn a_default_role_takes_in_the_roles_that_are_labelled_for_it_at_any_depth() {
    let nodes = "metadata: {name: n1, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}, \
                 rules: [{apiGroups: [''], resources: [nodes], verbs: [list]}]";
    let [admin, view] = ["admin", "view"].map(|role| grants(role, &[nodes]));
    assert!(may_list(&admin, "nodes") && may_list(&admin, "secrets"));
    assert!(may_list(&view, "nodes") && !may_list(&view, "secrets"));
    assert!(!may_list(&grants("admin", &[]), "nodes"));
}

#[test]
fn an_aggregated_role_has_no_rules_of_its_own_even_if_it_selects_itself() {
    let whole = "metadata: {name: whole, labels: {part: a}}, \
                 aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: a}}]}, \
                 rules: [{apiGroups: [''], resources: [secrets], verbs: [list]}]";
    let part = "metadata: {name: part, labels: {part: a}}, \
                rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]";
    let both = grants("whole", &[whole, part]);
    assert!(may_list(&both, "pods") && !may_list(&both, "secrets"));
    assert_eq!(both.absent_roles, []);
    assert_eq!(grants("whole", &[whole]).absent_roles, [("ClusterRole".into(), "whole".into())]);
}
