//! The objects themselves.

use serde_json::{Value, json};

use super::roles::cluster_roles;

/// What kube-apiserver creates by itself, beside the namespaces.
pub(super) fn of_api_server() -> Vec<Value> {
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {
            "name": "kubernetes",
            "namespace": "default",
            "labels": {"component": "apiserver", "provider": "kubernetes"},
        },
        "spec": {
            "clusterIP": "10.0.0.1",
            "clusterIPs": ["10.0.0.1"],
            "ipFamilies": ["IPv4"],
            "ipFamilyPolicy": "SingleStack",
            "ports": [{"name": "https", "port": 443, "targetPort": 6443}],
        },
    });
    let priority_class = |name: &str, value: u32| {
        json!({
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": name, "generation": 1},
            "value": value,
            "preemptionPolicy": "PreemptLowerPriority",
        })
    };
    let mut objects = vec![
        service,
        priority_class("system-cluster-critical", 2_000_000_000),
        priority_class("system-node-critical", 2_000_001_000),
    ];
    objects.extend(cluster_roles());
    objects
}

/// The paths of the default objects of a namespace, below that of the namespace.
pub const NAMESPACE_DEFAULTS: [&str; 2] =
    ["serviceaccounts/default", "configmaps/kube-root-ca.crt"];

/// What kube-controller-manager puts into each namespace.
pub(crate) fn of_namespace(namespace: &str, ca_pem: &str) -> [Value; 2] {
    let metadata = |name: &str| json!({"name": name, "namespace": namespace});
    [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata("default")}),
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata("kube-root-ca.crt"),
            "data": {"ca.crt": ca_pem},
        }),
    ]
}

/// The one Node. A program may dial its address, so that stays on this machine.
pub(crate) fn node() -> Value {
    let name = "node-1";
    let resources =
        json!({"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"});
    let condition = |kind: &str, status: &str, reason: &str| json!({"type": kind, "status": status, "reason": reason});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {
                "kubernetes.io/hostname": name,
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": "amd64",
            },
        },
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "addresses": [
                {"type": "InternalIP", "address": "127.0.0.1"},
                {"type": "Hostname", "address": name},
            ],
            "conditions": [
                condition("MemoryPressure", "False", "KubeletHasSufficientMemory"),
                condition("DiskPressure", "False", "KubeletHasNoDiskPressure"),
                condition("PIDPressure", "False", "KubeletHasSufficientPID"),
                condition("Ready", "True", "KubeletReady"),
            ],
            "nodeInfo": {
                "kubeletVersion": "v1.34.0",
                "operatingSystem": "linux",
                "architecture": "amd64",
                "containerRuntimeVersion": "containerd://2.1.0",
            },
        },
    })
}
