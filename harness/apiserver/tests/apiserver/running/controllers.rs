//! What the comparison with a real controller manager cannot show.

use std::sync::{Arc, Mutex};

use crashloop_apiserver::{Api, Background, Call, Cluster, Key, workloads_of};
use crashloop_apiserver::{advance_workloads, has_workload_work, is_default_object};
use futures::FutureExt;
use serde_json::json;

use super::{Model, NEW_IMAGE, condition, sample};
use crate::support::{text, yaml};

#[test]
fn a_rolling_update_keeps_within_its_bounds() {
    let mut model = Model::with("Deployment", "spec: {replicas: 4}");
    let start = model.0.revision();
    model.patch("Deployment", "web", NEW_IMAGE);
    model.rest();
    assert_eq!(model.of_pods("/spec/containers/0/image"), ["web:2"; 4]);
    for change in model.0.changes_since(start).filter(|it| it.object["kind"] == "Deployment") {
        let status = &change.object["status"];
        assert!(status["replicas"].as_i64() <= Some(5), "{status}");
        assert!(status["availableReplicas"].as_i64() >= Some(3), "{status}");
    }
}

#[test]
fn a_cron_job_fires_once() {
    let mut model = Model::with("CronJob", "{}");
    assert_eq!(model.of_pods("/status/phase"), ["Succeeded"]);
    assert!(model.web("CronJob")["status"]["lastSuccessfulTime"].is_string());
    model.delete("jobs.batch", &model.names("jobs.batch")[0]);
    model.rest();
    assert_eq!(model.all("jobs.batch"), []);
}

#[test]
fn a_refused_pod_is_tried_again_once_its_service_account_exists() {
    let mut model =
        Model::with("StatefulSet", "spec: {template: {spec: {serviceAccountName: web}}}");
    assert_eq!(model.all("pods"), []);
    assert_eq!(model.all("events")[0]["reason"], "FailedCreate");
    model.create("ServiceAccount", "{}");
    model.rest();
    assert_eq!(model.web("StatefulSet")["status"]["readyReplicas"], 2);
}

#[tokio::test]
async fn the_pods_of_a_workload_go_through_webhooks() {
    let mut model = Model::new();
    let configuration = yaml(
        "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
          metadata: {name: pods}, webhooks: [{name: pods.test.example, sideEffects: None,
          admissionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1/pods'},
          rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]}]}",
    );
    model.0.create(&configuration).unwrap();
    let allows = Arc::new(Mutex::new(false));
    let verdict = Arc::clone(&allows);
    let cluster = Cluster::new(model.0).with_webhooks(move |call| {
        let mut review = call.review;
        assert!(review["request"]["object"]["metadata"]["name"].is_null());
        let allowed = *verdict.lock().unwrap();
        review["response"] = json!({"uid": review["request"]["uid"], "allowed": allowed});
        async move { Ok(review.to_string().into()) }.boxed()
    });
    let workloads = workloads_of(&cluster);
    let create_and_rest = async |kind| {
        let object = sample(kind, "{}");
        let path = cluster.with(|server| server.path_of(&object)).unwrap();
        cluster.send(Call::new("POST", &path, &object)).await;
        while workloads.advance().await {}
        assert!(!workloads.has_work());
        cluster.with(|server| Model(server.clone()))
    };
    let refused = create_and_rest("Deployment").await;
    assert_eq!(condition(&refused.web("Deployment"), "ReplicaFailure"), "True/FailedCreate");
    *allows.lock().unwrap() = true;
    let allowed = create_and_rest("ServiceAccount").await;
    assert_eq!(allowed.of_pods("/status/phase"), ["Running"; 3]);
    assert_eq!(allowed.0.unmodelled().first(), None);
}

#[test]
fn a_budget_counts_an_evicted_pod_as_gone_until_it_goes_or_time_passes() {
    let mut model = Model::with("Deployment", "{}");
    model.create("PodDisruptionBudget", "{}");
    let allowed =
        |model: &Model| model.web("PodDisruptionBudget")["status"]["disruptionsAllowed"].clone();
    assert_eq!(allowed(&model), 1);
    let evicted = format!(
        "status: {{disruptedPods: {{{}: '2026-01-01T00:00:00Z'}}}}",
        model.names("pods")[0]
    );
    model.patch("PodDisruptionBudget", "web/status", &evicted);
    assert_eq!(allowed(&model), 0);
    model.rest();
    assert_eq!(allowed(&model), 1);
}

#[test]
fn the_default_objects_of_a_namespace_come_back_and_all_defaults_are_known() {
    let mut model = Model::new();
    model.delete("serviceaccounts", "default");
    assert_eq!(model.rest(), 1);
    assert!(model.0.get(&Key::new("serviceaccounts", "default", "default")).is_some());
    let unknown =
        model.0.objects().filter(|it| !is_default_object(it) && it["kind"] != "Namespace");
    assert_eq!(Vec::from_iter(unknown.map(|it| it.key().to_string())), [""; 0]);
}

#[test]
fn a_namespace_with_running_workloads_can_be_deleted() {
    let mut model = Model::new();
    let namespace = yaml("{apiVersion: v1, kind: Namespace, metadata: {name: short}}");
    let namespace = model.0.create(&namespace).unwrap();
    for kind in ["StatefulSet", "Job", "Service"] {
        model.create(kind, "metadata: {namespace: short}");
    }
    (0..2).for_each(|_| assert!(model.advance()));
    model.0.delete(namespace.key()).unwrap();
    model.rest();
    assert_eq!(model.0.get(namespace.key()), None);
}

#[test]
fn in_manual_background_the_controllers_wait_for_an_advance() {
    let mut model = Model::new();
    model.0.set_background(Background::Manual);
    model.create("Deployment", "{}");
    assert!(model.all("pods").is_empty() && has_workload_work(&model.0));
    while advance_workloads(&mut model.0) {}
    assert!(model.all("pods").iter().all(|pod| text(&pod["status"]["phase"]) == "Running"));
    assert_eq!(model.web("Deployment")["status"]["availableReplicas"], 3);
}
