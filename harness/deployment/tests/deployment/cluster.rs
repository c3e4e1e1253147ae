//! The Pod that a program can look up.

use crashloop_apiserver::{Installation, Key};
use crashloop_deployment::Deployed;
use serde_json::Value;

use crate::support::{bundle, workload};

const SPEC: &str = "serviceAccountName: clerk, containers: [{name: app, image: app,
    env: [{name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]}]";

/// The kinds from the installed Pod up through its owners.
fn lineage(text: &str) -> Vec<String> {
    let mut bundle = bundle(text);
    let Deployed { pod, objects } = Deployed::take(&mut bundle, "till").unwrap();
    let objects: Vec<Value> =
        bundle.install.into_iter().chain(objects).map(|it| it.value).collect();
    let Installation { server, left_out, .. } = Installation::new(&objects, &[]);
    assert!(
        left_out.iter().all(|it| objects[it.index]["apiVersion"] == "apps/v1beta1"),
        "{left_out:?}"
    );
    let mut object = server.get(&Key::new("pods", "shop", &pod.env[0].1)).unwrap();
    assert_eq!(object.uid(), pod.env[1].1);
    assert_eq!(object["status"]["phase"], "Running");
    let mut kinds = Vec::new();
    while let Some(owner) = object["metadata"]["ownerReferences"].get(0) {
        let [kind, name] = ["kind", "name"].map(|field| owner[field].as_str().unwrap());
        let resource = format!("{}s.apps", kind.to_lowercase());
        object = server.get(&Key::new(&resource, "shop", name)).unwrap();
        assert_eq!(owner["uid"], object.uid());
        kinds.push(kind.to_owned());
    }
    kinds
}

#[test]
fn the_pod_has_the_name_and_uid_that_the_program_is_told_and_its_owners_resolve() {
    assert_eq!(lineage(&workload("Deployment", SPEC)), ["ReplicaSet", "Deployment"]);
    assert_eq!(lineage(&workload("DaemonSet", SPEC)), ["DaemonSet"]);
    let claim = "volumeClaimTemplates: [{metadata: {name: data},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], selector:";
    let stateful = workload("StatefulSet", SPEC)
        .replace("selector:", claim)
        .replace("env:", "volumeMounts: [{name: data, mountPath: /data}], env:");
    assert_eq!(lineage(&stateful), ["StatefulSet"]);
}

#[test]
fn the_pod_outlives_a_deployment_of_a_version_that_is_no_longer_served() {
    let old = workload("Deployment", SPEC).replace("apps/v1", "apps/v1beta1");
    assert_eq!(lineage(&old), ["ReplicaSet"]);
}
