//! The objects themselves.

use serde_json::{Value, json};

use super::roles::cluster_roles;
use crate::names;

/// No real provisioner has this name.
pub(crate) const PROVISIONER: &str = "volumes.crashloop.invalid";
const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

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

pub(crate) fn storage_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "standard", "annotations": {DEFAULT_CLASS: "true"}},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    })
}

pub(crate) fn is_default_class(class: &Value) -> bool {
    class["metadata"]["annotations"][DEFAULT_CLASS] == "true"
}

/// The one Node of a cluster whose workloads do not run.
pub(crate) fn node() -> Value {
    node_at("node-1", "127.0.0.1")
}

/// The Nodes that a cluster whose workloads run begins with.
pub(crate) fn nodes() -> [Value; 3] {
    ["node-1", "node-2", "node-3"].map(zoned_node)
}

/// A Node whose zone and address follow from its name.
pub(crate) fn zoned_node(name: &str) -> Value {
    let number = name.strip_prefix("node-").and_then(|it| it.parse().ok());
    let index = number.unwrap_or(names::digest(&[name])).saturating_sub(1);
    let mut node = node_at(name, &format!("127.0.{}.{}", index / 250 % 256, 1 + index % 250));
    let labels = &mut node["metadata"]["labels"];
    labels["topology.kubernetes.io/region"] = "region-1".into();
    labels["topology.kubernetes.io/zone"] =
        ["zone-a", "zone-b", "zone-c"][index as usize % 3].into();
    node
}

/// A program may dial its address, so that stays on this machine.
fn node_at(name: &str, address: &str) -> Value {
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
                {"type": "InternalIP", "address": address},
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
