use super::*;
use crate::input::{Catalog, Declaration};
use crate::object::LAST_APPLIED;
use crashloop_apiserver::{ApiServer, Key, Object, store_directly};
use crashloop_manifest::Bundle;
use crashloop_manifest::json::Json;
use serde_json::{Value, json};

fn catalog() -> Catalog {
    Catalog::of(&Bundle::default())
}

fn declare(kind: &str, version: &str, method: &str) -> Declaration {
    let hook = json!({ "version": version, "webhook": { "url": "http://hook/sync" } });
    let pods =
        json!([{ "apiVersion": "v1", "resource": "pods", "updateStrategy": { "method": method } }]);
    let parent = json!({ "apiVersion": "apps/v1", "resource": "deployments" });
    let spec = json!({
        "parentResource": parent, "resources": [parent], "childResources": pods, "attachments": pods,
        "hooks": { "sync": hook, "customize": hook },
    });
    let value = json!({ "kind": kind, "metadata": { "name": "c" }, "spec": spec });
    Declaration::parse(&value, &catalog()).unwrap()
}

fn composite(version: &str) -> Declaration {
    declare("CompositeController", version, "OnDelete")
}

fn object(kind: &str, namespace: &str, name: &str) -> Value {
    let metadata = json!({ "namespace": namespace, "name": name, "labels": { "app": "a" } });
    json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata })
}

fn parent() -> Value {
    let mut parent = object("Parent", "home", "p");
    parent["spec"] = json!({ "selector": { "matchLabels": { "app": "a" } } });
    parent
}

/// The first flaw of a response, as its harm, its rule and whether it is advice.
fn flaw_of(declaration: &Declaration, body: &str) -> Option<(Harm, String, bool)> {
    let (endpoint, mut advice) = (declaration.sync.as_ref().unwrap(), Vec::new());
    let judged =
        Response::decode(declaration, endpoint, &parent(), body.as_bytes()).and_then(|response| {
            advice.extend(response.advice);
            desired_children(declaration, &parent(), response.children, &mut advice)
        });
    judged.err().or(advice.pop()).map(|flaw| (flaw.harm, flaw.rule, flaw.is_advice))
}

#[test]
fn responses_are_judged_as_metacontroller_decodes_them() {
    let with = |children: Value| json!({ "status": {}, "children": children }).to_string();
    let pod = object("Pod", "", "a");
    let labelled = |labels: Value| json!([{ "apiVersion": "v1", "kind": "Pod", "metadata": { "labels": labels } }]);
    for (body, harm, rule, is_advice) in [
        ("".to_owned(), Harm::Refused, "not JSON", false),
        ("[]".to_owned(), Harm::Refused, "not an object", false),
        (r#"{"status": "ok"}"#.to_owned(), Harm::Refused, "type of status", false),
        (r#"{"finalized": "true"}"#.to_owned(), Harm::Refused, "type of finalized", false),
        (r#"{"Status": {}}"#.to_owned(), Harm::Fatal, "no status", true),
        ("null".to_owned(), Harm::Fatal, "no status", true),
        (with(json!([null])), Harm::Fatal, "null child", false),
        (with(json!([null, {}])), Harm::Refused, "no kind", false),
        (with(json!([pod, pod])), Harm::Refused, "repeated Pod", true),
        (with(json!([object("Pod", "away", "a")])), Harm::Refused, "foreign child", true),
        (with(json!([object("Secret", "", "a")])), Harm::Refused, "undeclared child", true),
        (with(labelled(json!({ "app": "b" }))), Harm::Refused, "labels of Pod", false),
        (with(labelled(json!({ "app": 1 }))), Harm::Refused, "label type", false),
    ] {
        assert_eq!(
            flaw_of(&composite("v1"), &body),
            Some((harm, rule.into(), is_advice)),
            "{body}"
        );
    }
    assert_eq!(flaw_of(&composite("v1"), &with(json!([pod]))), None);
    assert_eq!(flaw_of(&composite("v1"), &with(Value::Null)), None);
}

#[test]
fn only_version_2_refuses_unknown_and_repeated_fields() {
    for body in [r#"{"status": {}, "events": []}"#, r#"{"status": {}, "status": {}}"#] {
        assert_eq!(flaw_of(&composite("v1"), body), None);
        assert_eq!(flaw_of(&composite("v2"), body).unwrap().0, Harm::Refused);
    }
}

#[test]
fn a_missing_status_is_fatal_where_children_roll_and_nothing_to_a_decorator() {
    let rolling = declare("CompositeController", "v1", "RollingInPlace");
    assert_eq!(flaw_of(&rolling, "{}"), Some((Harm::Fatal, "no status".into(), false)));
    assert_eq!(flaw_of(&declare("DecoratorController", "v2", "InPlace"), "{}"), None);
}

#[test]
fn version_1_names_objects_from_the_parent_and_version_2_in_full() {
    let mut server = ApiServer::new();
    let mut stored = |kind, namespace, name| {
        let key = Key::new(kind, namespace, name);
        store_directly(&mut server, &key, object(kind, namespace, name));
        server.get(&key).unwrap().clone()
    };
    let objects =
        [stored("Secret", "home", "a"), stored("Secret", "away", "b"), stored("Node", "", "n")];
    let related = |version, parent: Object| {
        let declaration = composite(version);
        let endpoint = declaration.sync.as_ref().unwrap();
        let related = Group { kinds: Vec::new(), objects: objects.iter().collect() };
        let request = sync_request(&declaration, endpoint, &parent, Vec::new(), &related);
        let request: Value = serde_json::from_slice(&request).unwrap();
        assert_eq!(request["children"], json!({ "Pod.v1": {} }));
        let groups = request["related"].as_object().unwrap().values();
        groups.flat_map(|group| group.as_object().unwrap().keys().cloned()).collect::<Vec<_>>()
    };
    assert_eq!(related("v1", stored("Parent", "home", "p")), ["a"]);
    assert_eq!(related("v2", stored("Parent", "home", "p")), ["n", "away/b", "home/a"]);
    assert_eq!(related("v1", stored("Parent", "", "p")), ["n", "away/b", "home/a"]);
}

#[test]
fn only_version_2_relates_a_parent_to_another_namespace() {
    let rules = |version, rule: &Value| {
        let body = json!({ "relatedResources": [rule] }).to_string();
        let endpoint = composite(version).customize.unwrap();
        RelatedRule::decode_all(&catalog(), &endpoint, &parent(), body.as_bytes())
    };
    let (any, away) =
        (json!({ "apiVersion": "v1", "resource": "secrets" }), object("Secret", "away", "b"));
    assert!(!rules("v1", &any).unwrap()[0].selects(&away, &Value::Null));
    assert!(rules("v2", &any).unwrap()[0].selects(&away, &Value::Null));
    let mut by_namespace = any.clone();
    by_namespace["namespaceSelector"] = json!({ "matchLabels": { "app": "a" } });
    assert!(rules("v1", &by_namespace).is_err());
    let rule = &rules("v2", &by_namespace).unwrap()[0];
    assert!(rule.selects(&away, &object("Namespace", "", "away")));
    assert!(!rule.selects(&away, &json!({ "kind": "Namespace" })));
    assert_eq!(rules("v1", &Value::Null).unwrap_err().harm, Harm::Fatal);
}

#[test]
fn a_merge_removes_only_what_the_hook_once_asked_for() {
    let observed = json!({ "a": 1, "b": 2, "ports": [{ "port": 1, "protocol": "TCP" }, { "port": 2 }, { "port": 3 }], "args": ["x"] });
    let last = json!({ "a": 1, "ports": [{ "port": 1 }, { "port": 2 }] });
    let desired = json!({ "ports": [{ "port": 4 }, { "port": 1 }], "args": ["y"] });
    let ports = json!([{ "port": 1, "protocol": "TCP" }, { "port": 3 }, { "port": 4 }]);
    assert_eq!(merge(&observed, &last, &desired), json!({ "b": 2, "ports": ports, "args": ["y"] }));
}

#[test]
fn a_child_that_was_applied_changes_nothing_but_an_echoed_child_does() {
    let wish = object("Pod", "home", "a");
    let mut observed = wish.clone();
    observed["metadata"].slot("annotations")[LAST_APPLIED] = wish.to_string().into();
    observed["metadata"]["resourceVersion"] = "7".into();
    observed["status"] = json!({ "phase": "Running" });
    assert_eq!(applied(&observed, wish), observed);
    assert_ne!(applied(&observed, observed.clone()), observed);
}

#[test]
fn one_annotation_that_is_no_string_loses_them_all_and_a_null_one_is_empty() {
    let annotated = |port: Value| {
        let mut pod = object("Pod", "home", "a");
        pod["metadata"]["annotations"] = json!({ "scrape": "true", "port": port });
        pod
    };
    let written = |port| {
        let wish = annotated(port);
        let mut created = wish.clone();
        annotate(&mut created, LAST_APPLIED, wish.to_string());
        assert_eq!(applied(&created, wish), created);
        created["metadata"]["annotations"].remove(LAST_APPLIED).unwrap();
        created["metadata"]["annotations"].take()
    };
    assert_eq!(written(json!(8080)), json!({}));
    assert_eq!(written(Value::Null), json!({ "scrape": "true", "port": "" }));

    let decorator = declare("DecoratorController", "v1", "InPlace");
    let (children, mut advice) = (vec![annotated(json!(8080))], Vec::new());
    let desired = desired_children(&decorator, &parent(), children, &mut advice).unwrap();
    let attachment = desired.values().next().unwrap();
    assert_eq!(attachment["metadata"]["annotations"], json!({ DECORATOR: "c" }));
    assert!(advice[0].is_advice && advice[0].rule == "annotation type");
}
