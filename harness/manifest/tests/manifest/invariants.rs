//! Invariant documents: their mistakes, and what their expressions say of objects.

use crashloop_manifest::{Invariant, Ruling, bundle_of_text, invariants_of};
use serde_json::{Value, json};

const HEAD: &str = "apiVersion: crashloop.dev/v1\nkind: Invariant\nmetadata: {name: rule}\nspec:\n";

fn read(text: &str) -> Result<Invariant, String> {
    let bundle = bundle_of_text("rules.yaml", text).map_err(|it| it.to_string())?;
    assert!(bundle.samples.is_empty() && bundle.install.is_empty());
    Ok(invariants_of(&bundle).map_err(|it| it.to_string())?.remove(0))
}

fn of_deployments(expression: &str) -> Result<Invariant, String> {
    read(&format!("{HEAD}  match: {{kind: Deployment}}\n  always: {expression:?}\n"))
}

/// What `expression` says of `deployment`, among `pods`.
fn ruling(expression: &str, deployment: &Value, pods: &[Value]) -> Ruling {
    let invariant = of_deployments(expression).unwrap();
    let lists = [vec![deployment], pods.iter().collect()];
    invariant.evaluate(&lists[..invariant.kinds().len()]).remove(0).1
}

#[test]
fn a_bad_expression_is_refused_with_its_own_line() {
    for (expression, problem) in [
        ("self.spec.replicas >", "Syntax error"),
        ("self.spec.replicas = 1 @", "Syntax error"),
        ("'open", "Syntax error"),
        ("slef.spec.paused", "no variable slef"),
        ("[1].all(a, a > 0) && a > 0", "no variable a"),
        ("self.metadata.name.beginsWith('a')", "no function beginsWith"),
        ("{'a': lenght(self)}.a", "no function lenght"),
        ("self.status.redyReplicas > 0", "Deployment of apps/v1 has no field status.redyReplicas"),
        ("objects('Pod').all(p, p.spec.containers.all(c, has(c.img)))", "spec.containers.img"),
        ("objects('pods').size() > 0", "did you mean Pod of v1?"),
        ("objects('v1', 'Job').size() > 0", "did you mean Job of batch/v1?"),
        ("objects('Site').size() > 0", "add its CRD"),
        ("objects(self.kind).size() > 0", "write objects('Kind')"),
        ("Pod{name: 1} == self", "no type Pod"),
        ("lists.range(9000000000).size() > 0", "no bound"),
        (&format!("{}true{}", "(".repeat(500), ")".repeat(500)), "spec.always"),
        (&format!("1{} > 0", "+1".repeat(2000)), "spec.always"),
    ] {
        let error = of_deployments(expression).expect_err(expression);
        assert!(error.starts_with("rules.yaml:6: ") && error.contains(problem), "{error}");
    }
}

#[test]
fn a_bad_document_is_refused_with_the_line_of_its_mistake() {
    let pods = "  match: {kind: Pod}\n";
    for (text, line, problem) in [
        (format!("{HEAD}{pods}  allways: 'true'"), 6, "spec.allways: there is no such key"),
        (format!("{HEAD}{pods}"), 4, "exactly one of"),
        (format!("{HEAD}{pods}  always: a\n  eventually: b"), 4, "exactly one of"),
        (format!("{HEAD}{pods}  always: true"), 6, "put it in quotes"),
        (format!("{HEAD}{pods}  always: !has(self.status)"), 6, "spec.always"),
        (format!("{HEAD}  always: has(self.spec)"), 5, "self needs a kind"),
        (format!("{HEAD}  always: 1 > 0"), 5, "it reads no object"),
        (format!("{HEAD}  always: 1 > 0\n  match:\n    kind: Pood"), 7, "no kind Pood"),
        (
            format!(
                "{HEAD}{pods}  always: 1 > 0\n  matchConditions:\n  - name: a\n    expression: b"
            ),
            9,
            "no variable b",
        ),
        (HEAD.replace("/v1", "/v2"), 1, "it must be crashloop.dev/v1"),
        (HEAD.replace("Invariant", "Invariants"), 2, "it must be Invariant"),
        (format!("{HEAD}{pods}  always: 1 > 0\n---\n{HEAD}{pods}  always: 2 > 0"), 8, "has it too"),
    ] {
        let error = read(&text).expect_err(&text);
        let place = format!("rules.yaml:{line}: ");
        assert!(error.starts_with(&place) && error.contains(problem), "{error}");
    }
}

#[test]
fn the_line_is_right_in_a_list_in_json_and_after_a_byte_order_mark() {
    let bad = format!("{HEAD}  match: {{kind: Pod}}\n  always: nope\n");
    let listed = format!("apiVersion: v1\nkind: List\nitems:\n- {}", bad.replace('\n', "\n  "));
    let json = format!("{:#}", crate::support::yaml(&bad));
    for text in [listed, json, format!("\u{feff}# rules\n---\n{bad}").replace('\n', "\r\n")] {
        let line = text.lines().position(|it| it.contains("nope")).unwrap() + 1;
        let error = read(&text).unwrap_err();
        assert!(error.starts_with(&format!("rules.yaml:{line}: ")), "{error}");
    }
}

#[test]
fn an_absent_status_differs_from_a_spec_that_leaves_a_field_out() {
    let of = |deployment| ruling("self.status.replicas == object.spec.replicas", &deployment, &[]);
    assert_eq!(of(json!({"spec": {"replicas": 1}, "status": {"replicas": 1}})), Ruling::Holds);
    assert!(matches!(of(json!({"spec": {"replicas": 1}, "status": {}})), Ruling::Absent(_)));
    assert!(matches!(of(json!({"spec": {}, "status": {"replicas": 1}})), Ruling::Undecided(_)));
    let deployment = json!({"spec": {"replicas": 1}});
    for faulty in ["self.spec.replicas > '0'", "self.spec.replicas"] {
        assert!(matches!(ruling(faulty, &deployment, &[]), Ruling::Faulty(_)), "{faulty}");
    }
    let optional =
        "self.?status.?replicas.orValue(0) == 0 && quantity('1Ki').isGreaterThan(quantity('1'))";
    assert_eq!(ruling(optional, &deployment, &[]), Ruling::Holds);
}

#[test]
fn one_item_that_settles_a_loop_outweighs_an_error_on_another() {
    let pods = [json!({"metadata": {}}), json!({"metadata": {"labels": {"app": "a"}}})];
    let of = |test: &str| ruling(&format!("objects('Pod').{test}"), &json!({}), &pods);
    assert_eq!(of("exists(it, it.metadata.labels.app == 'a')"), Ruling::Holds);
    assert!(matches!(of("all(it, it.metadata.labels.app == 'b')"), Ruling::Broken(_)));
    assert!(matches!(of("all(it, it.metadata.labels.app == 'a')"), Ruling::Absent(_)));
    assert!(matches!(of("exists(it, it.metadata.labels.app == 'b')"), Ruling::Absent(_)));
    assert_eq!(of("filter(it, has(it.metadata.labels)).size() == 1"), Ruling::Holds);
}

#[test]
fn an_expression_that_costs_too_much_is_cut_short() {
    let deepest =
        format!("[1].all(a, [1].all(b, [1].all(c, [1].all(d, 1{} > 0))))", "+1".repeat(22));
    assert_eq!(ruling(&deepest, &json!({}), &[]), Ruling::Holds);
    let cubic = "objects('Pod').all(a, objects('Pod').all(b, objects('Pod').all(c, true)))";
    assert_eq!(ruling(cubic, &json!({}), &vec![json!({}); 5]), Ruling::Holds);
    let Ruling::Faulty(error) = ruling(cubic, &json!({}), &vec![json!({}); 2000]) else { panic!() };
    assert!(error.contains("steps"), "{error}");
}

#[test]
fn only_objects_that_the_selector_and_the_conditions_match_are_judged() {
    let invariant = read(&format!(
        "{HEAD}  match: {{apiVersion: v1, kind: Pod, labelSelector: {{matchLabels: {{app: a}}}}}}
  matchConditions: [{{expression: self.metadata.name != 'spared'}}]
  always: has(self.spec)
  messageExpression: self.metadata.name + ' is bare'"
    ));
    let pod = |name, app| json!({"metadata": {"name": name, "labels": {"app": app}}});
    let pods = [pod("spared", "a"), pod("other", "b"), pod("judged", "a")];
    let rulings = invariant.unwrap().evaluate(&[pods.iter().collect()]);
    assert_eq!(rulings, [(Some(&pods[2]), Ruling::Broken("judged is bare".to_owned()))]);
}
