//! The resources that workloads are made of.

pub(crate) const PODS: &str = "pods";
pub(crate) const NODES: &str = "nodes";
pub(crate) const CLAIMS: &str = "persistentvolumeclaims";
pub(crate) const VOLUMES: &str = "persistentvolumes";
pub(crate) const CLASSES: &str = "storageclasses.storage.k8s.io";
pub(crate) const SERVICES: &str = "services";
pub(crate) const INGRESSES: &str = "ingresses.networking.k8s.io";
pub(crate) const ENDPOINTS: &str = "endpoints";
pub(crate) const SLICES: &str = "endpointslices.discovery.k8s.io";
pub(crate) const BUDGETS: &str = "poddisruptionbudgets.policy";
pub(crate) const DEPLOYMENTS: &str = "deployments.apps";
pub(crate) const REPLICA_SETS: &str = "replicasets.apps";
pub(crate) const REPLICATION_CONTROLLERS: &str = "replicationcontrollers";
pub(crate) const STATEFUL_SETS: &str = "statefulsets.apps";
pub(crate) const DAEMON_SETS: &str = "daemonsets.apps";
pub(crate) const REVISIONS: &str = "controllerrevisions.apps";
pub(crate) const JOBS: &str = "jobs.batch";
pub(crate) const CRON_JOBS: &str = "cronjobs.batch";

/// Both count the Pods that are not being deleted, whether they have ended or not.
pub(crate) const PODS_OF_WORKLOAD_MAX: usize = 20;
pub(crate) const PODS_OF_CLUSTER_MAX: usize = 200;

/// Those whose controllers make Pods.
pub(crate) const POD_OWNERS: [&str; 5] =
    [REPLICA_SETS, REPLICATION_CONTROLLERS, STATEFUL_SETS, DAEMON_SETS, JOBS];

/// Those that run Pods, or are Pods.
pub(crate) fn is_workload(resource: &str) -> bool {
    matches!(resource, PODS | DEPLOYMENTS | CRON_JOBS) || POD_OWNERS.contains(&resource)
}

/// The resource of a built-in kind of workload.
pub(crate) fn workload_resource(api_version: &str, kind: &str) -> Option<&'static str> {
    Some(match (api_version, kind) {
        ("apps/v1", "Deployment") => DEPLOYMENTS,
        ("apps/v1", "ReplicaSet") => REPLICA_SETS,
        ("apps/v1", "StatefulSet") => STATEFUL_SETS,
        ("apps/v1", "DaemonSet") => DAEMON_SETS,
        ("batch/v1", "Job") => JOBS,
        ("batch/v1", "CronJob") => CRON_JOBS,
        ("v1", "ReplicationController") => REPLICATION_CONTROLLERS,
        _ => return None,
    })
}
