//! The cluster that a controller finds, and which samples it takes.

use std::path::PathBuf;

use crashloop_controller::Setup;
use tempfile::TempDir;

use crate::operators::holds_on;
use crate::support::{cases, path, refusal, run, setup, try_run};

const SAMPLE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: sample}}";

fn saved(folder: &TempDir, manifests: &str) -> Vec<PathBuf> {
    let file = folder.path().join("in.yaml");
    std::fs::write(&file, manifests).unwrap();
    vec![file]
}

/// `copier.py`, with these arguments and manifests.
fn copier(arguments: &[&str], files: &[PathBuf]) -> Setup {
    let script = path("tests/operators/plain/copier.py");
    setup(&[&["python3", script.to_str().unwrap()], arguments].concat(), files)
}

/// The third case is the first with a fault.
fn holds_briefly(setup: &Setup) {
    let search = cases(1, 3);
    holds_on(setup, &search);
}

#[test]
#[ignore = "needs Python, kube-apiserver and etcd"]
fn each_run_begins_with_the_default_objects_as_they_were() {
    let folder = tempfile::tempdir().unwrap();
    let namespaced = SAMPLE.replace("name: sample", "name: sample, namespace: shop");
    // A sample may have the name of a default object.
    let own_role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: view, labels: {own: a}}}";
    let files = saved(&folder, &format!("{namespaced}\n---\n{own_role}"));
    for is_real in [false, true] {
        let mut setup = copier(&["expects-defaults"], &files);
        setup.is_real = is_real;
        holds_briefly(&setup);
    }
}

#[test]
#[ignore = "needs Python, kube-apiserver and etcd"]
fn a_namespace_takes_its_default_objects_with_it_when_a_run_ends() {
    let folder = tempfile::tempdir().unwrap();
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: team}}";
    let files = saved(&folder, &format!("{namespace}\n---\n{SAMPLE}"));
    let mut setup = copier(&["expects-no-leftovers"], &files);
    setup.is_real = true;
    let search = cases(1, 1);
    let outcome = run(&setup, &search);
    assert!(outcome.findings.is_empty() && outcome.total.cases == 1, "{outcome:#?}");
}

#[test]
#[ignore = "needs Python, kube-apiserver and etcd"]
fn a_sample_that_only_the_mutating_webhook_makes_valid_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let sample = "{apiVersion: v1, kind: Pod, metadata: {name: sample}, spec: {serviceAccountName: absent, containers: [{name: main}]}}";
    let configuration = "
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: images}
webhooks:
  - name: images.example.com
    clientConfig: {service: {name: copier, namespace: default, path: /image}}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 7
    rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]";
    for is_real in [false, true] {
        let mut setup =
            copier(&["serves-webhook"], &saved(&folder, &format!("{sample}\n---{configuration}")));
        setup.is_real = is_real;
        holds_briefly(&setup);
    }
    let refusal = refusal(&copier(&[], &saved(&folder, sample)));
    assert!(refusal.ends_with("image: Required value"), "{refusal}");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn with_a_real_cluster_the_real_server_decides_whether_a_sample_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    // The model does not know that an autoscaler's target needs a name.
    let sample = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a},
        spec: {maxReplicas: 1, scaleTargetRef: {kind: Deployment, name: ''}}}";
    let mut setup = setup(&["true"], &saved(&folder, sample));
    assert!(try_run(&setup, &cases(1, 1), 1).is_ok());
    setup.is_real = true;
    let refusal = refusal(&setup);
    assert!(
        refusal.contains("in.yaml:1: ") && refusal.contains("scaleTargetRef.name"),
        "{refusal}"
    );
}
