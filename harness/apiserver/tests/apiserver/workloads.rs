//! What the model does in place of the workload controllers and the kubelet.

use crashloop_apiserver::{ApiServer, Background, Phase};
use crashloop_apiserver::{advance_deletions, enter_phase, skip_uids};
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

fn manual() -> ApiServer {
    let mut server = ApiServer::new();
    server.set_background(Background::Manual);
    server
}

#[test]
fn each_phase_gives_a_valid_status_that_says_so() {
    let pod = yaml("{restartPolicy: Never, containers: [{name: main, image: one}]}");
    let restarted = yaml("containers: [{name: main, image: one}]");
    let job = json!({"template": {"spec": pod}});
    let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": restarted});
    let deployment = json!({"selector": {"matchLabels": {"app": "a"}}, "template": template});
    let balancer = yaml("{type: LoadBalancer, ports: [{port: 80}]}");
    for (api_version, kind, spec, phase, expected) in [
        ("v1", "Pod", &pod, Phase::Starting, Some("ContainerCreating")),
        ("v1", "Pod", &pod, Phase::Ready, Some(r#""podIP":"127.0.0.1""#)),
        ("v1", "Pod", &pod, Phase::Failed, Some(r#""phase":"Failed""#)),
        ("v1", "Pod", &pod, Phase::Succeeded, Some(r#""phase":"Succeeded""#)),
        ("v1", "Pod", &restarted, Phase::Failed, Some("CrashLoopBackOff")),
        ("v1", "Pod", &restarted, Phase::Succeeded, None),
        ("batch/v1", "Job", &job, Phase::Ready, Some(r#""active":1"#)),
        ("batch/v1", "Job", &job, Phase::Failed, Some("BackoffLimitExceeded")),
        ("apps/v1", "Deployment", &deployment, Phase::Starting, Some(r#""unavailableReplicas":1"#)),
        ("apps/v1", "Deployment", &deployment, Phase::Failed, Some("ProgressDeadlineExceeded")),
        ("apps/v1", "Deployment", &deployment, Phase::Succeeded, None),
        ("v1", "Service", &balancer, Phase::Ready, Some(r#""ip":"127.0.0.1""#)),
    ] {
        let mut server = manual();
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let key = server.create(&object).unwrap().key().clone();
        assert_eq!(enter_phase(&mut server, &key, phase), expected.is_some(), "{kind} {phase}");
        let stored = server.get(&key).unwrap().clone();
        let status = stored["status"].to_string();
        assert!(expected.is_none_or(|words| status.contains(words)), "{kind} {phase}: {status}");
        server.update_status(&stored).unwrap();
    }
}

#[test]
fn advancing_deletions_collects_only_what_it_may_and_starts_no_workload() {
    let mut server = manual();
    let mut orphan = |name: &str| {
        let owner = yaml("{apiVersion: v1, kind: ConfigMap, name: absent, uid: u}");
        let pod = yaml("{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}");
        let metadata = json!({"metadata": {"name": name, "ownerReferences": [owner]}});
        server.create(&merged(&pod, &metadata)).unwrap()
    };
    let (collected, spared) = (orphan("collected"), orphan("spared"));
    while advance_deletions(&mut server, |object| object.key() == collected.key()) {}
    assert_eq!(server.get(collected.key()), None);
    assert_eq!(server.get(spared.key()), Some(&spared));
}

#[test]
fn clones_hand_out_different_uids_once_those_of_the_first_are_skipped() {
    let map = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    let mut template = manual();
    let first = template.clone().create(&map).unwrap();
    assert_eq!(template.clone().create(&map).unwrap().uid(), first.uid());
    skip_uids(&mut template, 1);
    assert_ne!(template.clone().create(&map).unwrap().uid(), first.uid());
}
