//! Whatever was done to a workload, and whenever, it ends as its last spec asks.

use crashloop_apiserver::WorkloadFault::*;
use crashloop_apiserver::{Reach, WorkloadFault, heal_fault, inject_fault};
use fastrand::Rng;

use super::{Model, condition};
use crate::support::is_full_run;

const FAULTS: [WorkloadFault; 4] = [Unready, CrashLoop, Unschedulable, ClaimPending];
/// An ordered StatefulSet is not among them: it may wait for ever for a Pod of an earlier spec.
const WORKLOADS: [(&str, &str); 7] = [
    ("Deployment", "{}"),
    ("Deployment", "spec: {strategy: {type: Recreate}}"),
    ("Deployment", "spec: {minReadySeconds: 5, strategy: {rollingUpdate: {maxSurge: 0}}}"),
    ("StatefulSet", "spec: {podManagementPolicy: Parallel}"),
    (
        "StatefulSet",
        "spec: {podManagementPolicy: Parallel, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}",
    ),
    ("DaemonSet", "spec: {minReadySeconds: 5}"),
    ("DaemonSet", "spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}"),
];

fn disturb(model: &mut Model, kind: &str, rng: &mut Rng) {
    match rng.u8(..8) {
        0 if kind != "DaemonSet" => {
            model.patch(kind, "web", &format!("spec: {{replicas: {}}}", rng.u8(..5)));
        }
        1 => {
            let containers = format!("[{{name: main, image: 'web:{}'}}]", rng.u8(..3));
            model.patch(
                kind,
                "web",
                &format!("spec: {{template: {{spec: {{containers: {containers}}}}}}}"),
            );
        }
        2 => {
            let owned =
                ["pods", "replicasets.apps", "endpoints", "endpointslices.discovery.k8s.io"];
            let resource = rng.choice(owned).unwrap();
            rng.choice(model.names(resource)).inspect(|name| model.delete(resource, name));
        }
        3 => {
            let reach = if rng.bool() { Reach::All } else { Reach::NewTemplates };
            inject_fault(&mut model.0, rng.choice(FAULTS).unwrap(), reach);
        }
        4 => heal_fault(&mut model.0, rng.choice(FAULTS).unwrap()),
        _ => drop(model.advance()),
    }
}

#[test]
fn a_workload_recovers_from_any_edits_deletions_and_faults() {
    for seed in 0..if is_full_run() { 500 } else { 35 } {
        let mut rng = Rng::with_seed(seed);
        let (kind, patch) = WORKLOADS[seed as usize % WORKLOADS.len()];
        let mut model = Model::with("Service", "{}");
        model.create(kind, patch);
        (0..30).for_each(|_| disturb(&mut model, kind, &mut rng));
        model.rest();
        FAULTS.into_iter().for_each(|fault| heal_fault(&mut model.0, fault));
        model.rest();

        let workload = model.web(kind);
        let context = format!("seed {seed}: {}", workload["status"]);
        let wanted = workload["spec"]["replicas"].as_u64().unwrap_or(3) as usize;
        let image = &workload["spec"]["template"]["spec"]["containers"][0]["image"];
        assert_eq!(
            model.of_pods("/spec/containers/0/image"),
            vec![image.clone(); wanted],
            "{context}"
        );
        let field = if kind == "DaemonSet" { "numberAvailable" } else { "availableReplicas" };
        assert_eq!(workload["status"][field].as_u64().unwrap_or(0), wanted as u64, "{context}");
        if kind == "Deployment" {
            assert_eq!(
                condition(&workload, "Progressing"),
                "True/NewReplicaSetAvailable",
                "{context}"
            );
        }
        let listed =
            model.all("endpoints")[0]["subsets"][0]["addresses"].as_array().map_or(0, Vec::len);
        // The Pods of the DaemonSet have no port of the name that the Service asks for.
        assert_eq!(listed, if kind == "DaemonSet" { 0 } else { wanted }, "{context}");
    }
}
