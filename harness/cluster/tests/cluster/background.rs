//! What the model does in place of kube-controller-manager and the kubelet.

use crashloop_cluster::{ApiServer, Background, Call, Key, Object};
use serde_json::{Value, json};

use crate::support::{merged, model, yaml};

const HELD: &str = "metadata: {finalizers: [example.com/hold]}";

fn create(server: &mut ApiServer, name: &str, owners: &[&Object], rest: &str) -> Object {
    let reference = |owner: &&Object| {
        json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.key().name,
            "uid": owner.uid(), "blockOwnerDeletion": true,
        })
    };
    let metadata =
        json!({"name": name, "ownerReferences": Value::from_iter(owners.iter().map(reference))});
    let widget = json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": metadata});
    server.create(&merged(&widget, &yaml(rest))).unwrap()
}

fn delete(server: &mut ApiServer, object: &Object, policy: &str) {
    let path = format!("{}/{}", server.path_of(object).unwrap(), object.key().name);
    server.handle(&Call::new("DELETE", &path, &json!({"propagationPolicy": policy})));
}

fn let_go(server: &mut ApiServer, object: &Object) {
    let stored = server.get(object.key()).unwrap().clone();
    server.update(&merged(&stored, &yaml("metadata: {finalizers: null}"))).unwrap();
}

/// The Widgets' names, with a star on those that are being deleted.
fn widgets(server: &ApiServer) -> String {
    let name =
        |it: &Object| format!("{}{}", it.key().name, if it.is_terminating() { "*" } else { "" });
    Vec::from_iter(server.list("widgets.test.example", "").map(name)).join(" ")
}

#[test]
fn dependents_go_with_their_last_owner() {
    let server = &mut model();
    let [one, two] = ["one", "two"].map(|name| create(server, name, &[], "{}"));
    let child = create(server, "child", &[&one, &two], "{}");
    create(server, "grandchild", &[&child], "{}");
    server.delete(one.key()).unwrap();
    assert_eq!(widgets(server), "child grandchild two");
    assert_eq!(server.get(child.key()).unwrap()["metadata"]["ownerReferences"][0]["name"], "two");
    server.delete(two.key()).unwrap();
    assert_eq!(widgets(server), "");
}

#[test]
fn an_owner_with_another_uid_or_in_another_namespace_does_not_count() {
    let server = &mut model();
    let first = create(server, "owner", &[], "{}");
    server.delete(first.key()).unwrap();
    let second = create(server, "owner", &[], "{}");
    create(server, "late", &[&first], "{}");
    create(server, "abroad", &[&second], "metadata: {namespace: kube-public}");
    assert_eq!(widgets(server), "owner");
}

#[test]
fn a_foreground_deletion_waits_for_blocking_dependents_at_any_depth() {
    let server = &mut model();
    let owner = create(server, "owner", &[], "{}");
    let child = create(server, "child", &[&owner], "{}");
    let grandchild = create(server, "grandchild", &[&child], HELD);
    delete(server, &owner, "Foreground");
    assert_eq!(widgets(server), "child* grandchild* owner*");
    let_go(server, &grandchild);
    assert_eq!(widgets(server), "");
}

#[test]
fn a_foreground_deletion_of_a_cycle_of_owners_ends() {
    let server = &mut model();
    let first = create(server, "first", &[], "{}");
    let second = create(server, "second", &[&first], "{}");
    let mut reference = second["metadata"]["ownerReferences"].clone();
    (reference[0]["name"], reference[0]["uid"]) = ("second".into(), second.uid().into());
    server.update(&merged(&first, &json!({"metadata": {"ownerReferences": reference}}))).unwrap();
    delete(server, &first, "Foreground");
    assert_eq!(widgets(server), "");
}

#[test]
fn orphaned_dependents_stay_and_lose_their_reference() {
    let server = &mut model();
    let owner = create(server, "owner", &[], "{}");
    let child = create(server, "child", &[&owner], "{}");
    delete(server, &owner, "Orphan");
    assert_eq!(widgets(server), "child");
    assert_eq!(server.get(child.key()).unwrap()["metadata"].get("ownerReferences"), None);
}

#[test]
fn a_namespace_or_a_definition_is_emptied_and_goes_after_its_last_object() {
    let definition =
        Key::new("customresourcedefinitions.apiextensions.k8s.io", "", "widgets.test.example");
    for holder in [Key::new("namespaces", "", "kube-node-lease"), definition] {
        let server = &mut model();
        let inside = "metadata: {namespace: kube-node-lease}";
        create(server, "plain", &[], inside);
        let held = create(server, "held", &[], &merged(&yaml(inside), &yaml(HELD)).to_string());
        server.delete(&holder).unwrap();
        assert_eq!(widgets(server), "held*");
        let again = merged(&held, &yaml("metadata: {name: new, resourceVersion: null}"));
        assert_eq!(server.create(&again).unwrap_err().code, 403);
        let_go(server, &held);
        assert_eq!((server.create(&again).unwrap_err().code, server.get(&holder)), (404, None));
    }
}

#[test]
fn manual_background_work_waits_for_its_steps() {
    let server = &mut model();
    server.set_background(Background::Manual);
    let owner = create(server, "owner", &[], "{}");
    create(server, "child", &[&owner], "{}");
    server.delete(owner.key()).unwrap();
    assert_eq!(widgets(server), "child");
    while server.step() {}
    assert_eq!(widgets(server), "");
}

#[test]
fn workloads_become_ready_with_a_status_that_is_valid() {
    let pod = yaml("containers: [{name: main, image: one}]");
    let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": pod});
    let replicated =
        json!({"replicas": 2, "selector": {"matchLabels": {"app": "a"}}, "template": template});
    let job = json!({"template": merged(&template, &yaml("spec: {restartPolicy: Never}"))});
    for (api_version, kind, spec, field, expected) in [
        ("v1", "Pod", &pod, "phase", json!("Running")),
        ("apps/v1", "Deployment", &replicated, "availableReplicas", json!(2)),
        ("apps/v1", "StatefulSet", &replicated, "readyReplicas", json!(2)),
        ("apps/v1", "ReplicaSet", &replicated, "readyReplicas", json!(2)),
        ("apps/v1", "DaemonSet", &replicated, "numberReady", json!(1)),
        ("batch/v1", "Job", &job, "succeeded", json!(1)),
    ] {
        let mut server = model();
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let created = server.create(&object).unwrap();
        let ready = server.get(created.key()).unwrap().clone();
        assert!(
            created["status"][field] != expected && ready["status"][field] == expected,
            "{ready:?}"
        );
        assert_eq!(server.update_status(&ready).unwrap(), ready);
    }
}

#[test]
fn a_pod_on_a_node_stops_without_waiting_out_its_grace_period() {
    let mut server = model();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeName: node, containers: [{name: a, image: a}]}}";
    let key = server.create(&yaml(pod)).unwrap().key().clone();
    server.delete(&key).unwrap();
    assert_eq!(server.get(&key), None);
}
