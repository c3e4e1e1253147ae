//! What the model does in place of the workload controllers and the kubelet.

use serde_json::json;

use crate::support::{merged, model, yaml};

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
