//! Advancing comes to an end, whatever is asked for.

use crashloop_apiserver::{Reach, WorkloadFault, heal_fault, inject_fault};

use super::{Model, NEW_IMAGE, condition};

#[test]
fn a_huge_count_makes_twenty_pods() {
    for (kind, spec) in [
        ("Deployment", "{replicas: 2147483647}"),
        ("StatefulSet", "{replicas: 2147483647}"),
        ("StatefulSet", "{replicas: 2147483647, podManagementPolicy: Parallel}"),
        ("Job", "{completions: 2147483647, parallelism: 2147483647}"),
    ] {
        let model = Model::with(kind, &format!("spec: {spec}"));
        assert_eq!(model.all("pods").len(), 20, "{kind} {spec}");
        assert!(model.all("persistentvolumeclaims").len() <= 20);
    }
}

#[test]
fn a_huge_deployment_rolls_and_shrinks_to_a_healthy_one() {
    let mut model = Model::with("Deployment", "spec: {replicas: 2147483647}");
    assert_eq!(condition(&model.web("Deployment"), "ReplicaFailure"), "True/FailedCreate");
    model.patch("Deployment", "web", NEW_IMAGE);
    model.rest();
    model.patch("Deployment", "web", "spec: {replicas: 2}");
    model.rest();
    assert_eq!(model.of_pods("/spec/containers/0/image"), ["web:2"; 2]);
    assert_eq!(condition(&model.web("Deployment"), "ReplicaFailure"), "");
}

#[test]
fn a_cluster_holds_two_hundred_pods_and_gives_freed_room_to_others() {
    let mut model = Model::new();
    for index in 0..11 {
        model.create(
            "ReplicaSet",
            &format!("{{metadata: {{name: set-{index}}}, spec: {{replicas: 20}}}}"),
        );
    }
    assert_eq!(model.all("pods").len(), 200);
    model.delete("replicasets.apps", "set-0");
    assert_eq!(model.all("pods").len(), 200);
    assert!(model.all("replicasets.apps").iter().all(|it| it["status"]["replicas"] == 20));
}

#[test]
fn a_job_that_may_fail_for_ever_stops_failing_and_completes_when_healed() {
    for policy in ["Never", "OnFailure"] {
        let mut model = Model::new();
        inject_fault(&mut model.0, WorkloadFault::JobFails, Reach::All);
        let template = format!("{{spec: {{restartPolicy: {policy}}}}}");
        model.create("Job", &format!("spec: {{backoffLimit: 2147483647, template: {template}}}"));
        model.rest();
        heal_fault(&mut model.0, WorkloadFault::JobFails);
        model.rest();
        assert_eq!(condition(&model.web("Job"), "Complete"), "True/CompletionsReached");
    }
}
