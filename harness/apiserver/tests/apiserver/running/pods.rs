//! The scheduler, the kubelet and the volumes.

use std::collections::BTreeSet;

use crashloop_apiserver::{Call, Key, skip_uids};
use serde_json::json;

use super::{Model, condition};
use crate::support::{text, yaml};

#[test]
fn a_pod_is_pending_then_running_then_ready_and_stays_through_its_grace_period() {
    let mut model = Model::new();
    let probed = "[{name: main, image: a, readinessProbe: {exec: {command: [ls]}}}]";
    model.create(
        "Pod",
        &format!("spec: {{containers: {probed}, initContainers: [{{name: first, image: a}}]}}"),
    );
    let mut seen = Vec::new();
    while model.advance() {
        let pod = model.web("Pod");
        let [initialized, ready] = ["Initialized", "Ready"].map(|it| condition(&pod, it));
        seen.push(format!("{} {initialized} {ready}", text(&pod["status"]["phase"])));
    }
    let expected = [
        "Pending False/ContainersNotInitialized False/ContainersNotReady",
        "Running True/ False/ContainersNotReady",
        "Running True/ True/",
    ];
    assert_eq!(seen, expected);
    assert!(text(&model.web("Pod")["status"]["podIP"]).starts_with("127."));
    model.delete("pods", "web");
    assert!(model.web("Pod").is_terminating());
    assert_eq!((model.rest(), model.all("pods")), (1, Vec::new()));
}

#[test]
fn gates_hold_a_pod_back_until_they_are_lifted() {
    let gates = "spec: {schedulingGates: [{name: a}], readinessGates: [{conditionType: b}]}";
    let mut model = Model::with("Pod", gates);
    assert_eq!(condition(&model.web("Pod"), "PodScheduled"), "False/SchedulingGated");
    model.patch("Pod", "web", "spec: {schedulingGates: null}");
    model.rest();
    assert_eq!(condition(&model.web("Pod"), "Ready"), "False/ReadinessGatesNotReady");
    model.patch("Pod", "web/status", "status: {conditions: [{type: b, status: 'True'}]}");
    model.rest();
    assert_eq!(condition(&model.web("Pod"), "Ready"), "True/");
}

#[test]
fn a_status_that_a_program_wrote_is_left_alone() {
    let mut model = Model::with("Pod", "{}");
    model.patch("Pod", "web/status", "status: {conditions: [{type: Ready, status: 'False'}]}");
    assert_eq!(model.rest(), 0);
}

#[test]
fn nodes_are_added_for_pods_that_fit_on_none() {
    let apart = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}";
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let term = "{matchExpressions: [{key: disk, operator: In, values: [fast]}]}";
    for (spec, nodes) in [
        (format!("{{affinity: {{podAntiAffinity: {{{required}: [{apart}]}}}}}}"), 5),
        (
            format!(
                "{{affinity: {{nodeAffinity: {{{required}: {{nodeSelectorTerms: [{term}]}}}}}}}}"
            ),
            1,
        ),
        ("{nodeSelector: {kubernetes.io/hostname: big, pool: a}}".into(), 1),
        ("{nodeName: big}".into(), 1),
        ("{}".into(), 3),
    ] {
        let model = Model::with(
            "Deployment",
            &format!("spec: {{replicas: 5, template: {{spec: {spec}}}}}"),
        );
        assert_eq!(model.web("Deployment")["status"]["availableReplicas"], 5, "{spec}");
        let used =
            BTreeSet::from_iter(model.of_pods("/spec/nodeName").iter().map(ToString::to_string));
        assert_eq!(used.len(), nodes, "{spec}");
    }
}

#[test]
fn cordoned_and_tainted_nodes_get_no_pods_and_a_deleted_node_loses_its_own() {
    let mut model = Model::new();
    for (node, spec) in
        [("node-1", "unschedulable: true"), ("node-2", "taints: [{key: a, effect: NoSchedule}]")]
    {
        let patch = yaml(&format!("spec: {{{spec}}}"));
        model.0.handle(&Call::new("PATCH", &format!("/api/v1/nodes/{node}"), &patch));
    }
    model.create("Deployment", "{}");
    model.rest();
    assert_eq!(model.of_pods("/spec/nodeName"), ["node-3"; 3]);
    model.0.delete(&Key::new("nodes", "", "node-3")).unwrap();
    model.rest();
    assert_eq!(model.web("Deployment")["status"]["availableReplicas"], 3);
    assert!(model.of_pods("/spec/nodeName").iter().all(|it| text(it).len() > "node-3".len()));
}

#[test]
fn a_claim_is_bound_grows_and_outlasts_the_pod_that_mounts_it() {
    let mut model = Model::with("PersistentVolumeClaim", "spec: {storageClassName: unknown}");
    model.create("Pod", "spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: web}}]}");
    model.patch("PersistentVolumeClaim", "web", "spec: {resources: {requests: {storage: 2Gi}}}");
    model.rest();
    let claim = model.web("PersistentVolumeClaim");
    assert_eq!(claim["status"]["capacity"], json!({"storage": "2Gi"}));
    assert_eq!(model.names("persistentvolumes"), [text(&claim["spec"]["volumeName"])]);
    model.delete("persistentvolumeclaims", "web");
    model.rest();
    assert!(model.web("PersistentVolumeClaim").is_terminating());
    model.delete("pods", "web");
    model.rest();
    assert_eq!([model.all("persistentvolumeclaims"), model.all("persistentvolumes")], [[], []]);
}

#[test]
fn a_load_balancer_gets_an_address_and_loses_it_with_its_type() {
    let mut model = Model::with("Service", "spec: {type: LoadBalancer}");
    let status = model.web("Service")["status"].clone();
    assert!(text(&status["loadBalancer"]["ingress"][0]["ip"]).starts_with("127."));
    model.patch("Service", "web", "spec: {type: ClusterIP}");
    model.rest();
    assert_eq!(model.web("Service")["status"], json!({"loadBalancer": {}}));
}

#[test]
fn addresses_nodes_hashes_and_volumes_depend_neither_on_uids_nor_on_replaced_pods() {
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        let first = Model::with(kind, "{}");
        let mut second = Model::new();
        skip_uids(&mut second.0, 2);
        second.create(kind, "{}");
        second.rest();
        assert_eq!(first.names("pods") == second.names("pods"), kind == "StatefulSet");
        second.delete("pods", &second.names("pods")[0]);
        second.rest();
        for pointer in ["/status/podIP", "/spec/nodeName", "/metadata/labels"] {
            assert_eq!(first.of_pods(pointer), second.of_pods(pointer), "{kind}");
        }
        assert_eq!(first.names("persistentvolumes"), second.names("persistentvolumes"));
    }
}
