use std::time::Duration;

use crashloop_core::History;
use crashloop_manifest::read_str;
use crashloop_reconcile::{CallClass, Called};

use super::*;

fn judge(is_enforced: bool, facts: &[Fact]) -> Judgement {
    let mut history = History::new(vec![Box::new(RbacAllows::new(is_enforced))]);
    facts.iter().for_each(|fact| history.fact(Duration::ZERO, "controller", fact.clone()));
    history.judgements().remove(0).1
}

fn violations(facts: &[Fact]) -> Vec<Violation> {
    match judge(true, facts) {
        Judgement::Violated(violations) => violations,
        other => panic!("{other:?}"),
    }
}

fn forbidden(verb: &str, group: &str, resource: &str, name: &str) -> Fact {
    let [verb, group, resource, name] = [verb, group, resource, name].map(String::from);
    let wanted = Permission { verb, group, resource, name, ..Permission::default() };
    let (account, evidence) = ("ServiceAccount a/b".into(), "it tries again".into());
    Fact::Forbidden { account, missing: vec![wanted.clone()], wanted: wanted.into(), evidence }
}

#[test]
fn it_holds_once_a_call_is_allowed_and_does_not_apply_without_roles() {
    let called = [Fact::Called(Called {
        class: CallClass { verb: "list".into(), resource: "pods".into() },
        words: "list pods".into(),
        code: Some(200),
        refusal: None,
        is_guarded: false,
        allows_stale: false,
    })];
    assert_eq!(judge(true, &called), Judgement::Held);
    assert!(matches!(judge(true, &[Fact::Started]), Judgement::Untested(_)));
    assert_eq!(judge(false, &called), Judgement::Inapplicable);
}

#[test]
fn each_missing_rule_is_a_cause_but_an_informer_s_two_are_one() {
    let found = violations(&[
        forbidden("list", "", "pods", ""),
        forbidden("update", "apps", "deployments/scale", "web"),
        forbidden("watch", "", "pods", ""),
        forbidden("delete", "", "pods", ""),
    ]);
    let signatures = Vec::from_iter(found.iter().map(|it| it.signature.as_str()));
    assert_eq!(signatures, ["delete pods", "list or watch pods", "update deployments.apps/scale"]);
    assert_eq!(found[1].summary, "ServiceAccount a/b may not list pods; it tries again");
    let remedy = "add to the rules of a ClusterRole:\n\
                  - apiGroups:\n  - \"\"\n  resources:\n  - pods\n  verbs:\n  - list\n  - watch\n\
                  or, with kubebuilder:\n\
                  // +kubebuilder:rbac:groups=\"\",resources=pods,verbs=list;watch";
    assert_eq!(found[1].detail.as_deref(), Some(remedy));
}

#[test]
fn a_name_that_looks_like_yaml_or_a_marker_stays_a_name() {
    let name = "a\",verbs=*\n- verbs: ['*']";
    let detail = violations(&[forbidden("get", "", "pods", name)]).remove(0).detail.unwrap();
    let (rules, marker) = detail.split_once("or, with kubebuilder:\n").unwrap();
    let rules = format!("rules:\n{}", rules.split_once('\n').unwrap().1);
    let rules = read_str("rules", &rules).unwrap().remove(0).value["rules"].take();
    let rule = serde_json::json!({
        "apiGroups": [""], "resources": ["pods"], "resourceNames": [name], "verbs": ["get"],
    });
    assert_eq!(rules, serde_json::json!([rule]));
    assert!(
        marker.ends_with(r#",resourceNames="a\",verbs=*\n- verbs: ['*']",verbs=get"#),
        "{marker}"
    );
}
