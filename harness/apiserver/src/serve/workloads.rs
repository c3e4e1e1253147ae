//! The handle through which a harness moves workloads on, and makes them fail.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::Cluster;
use crate::workloads::{
    Reach, WorkloadFault, advance_workloads, has_fault_struck, has_workload_work, heal_fault,
    inject_fault,
};

/// The scheduler, the kubelets and the cloud provider of a cluster, which move only when told to.
pub trait Workloads: Send + Sync {
    /// Whether `advance` would change anything. It is cheap.
    fn has_work(&self) -> bool;
    /// Moves every Pod, claim and load balancer on by one stage, and lets the controllers react.
    /// False if nothing changed.
    fn advance(&self) -> BoxFuture<'_, bool>;
    /// Starts a fault, which takes effect at the next `advance`. Several can be active.
    fn inject(&self, fault: WorkloadFault, reach: Reach);
    /// Whether this fault has affected any object so far.
    fn has_struck(&self, fault: WorkloadFault) -> bool;
    /// Ends a fault: what was unhealthy recovers at the next advances. A Job that failed stays failed.
    fn heal(&self, fault: WorkloadFault);
}

/// The workloads of a model on which [`run_workloads`](crate::run_workloads) was called.
pub fn workloads_of(cluster: &Cluster) -> Arc<dyn Workloads> {
    Arc::new(Modelled(cluster.clone()))
}

struct Modelled(Cluster);

impl Workloads for Modelled {
    fn has_work(&self) -> bool {
        self.0.with(|server| has_workload_work(server))
    }

    fn advance(&self) -> BoxFuture<'_, bool> {
        async { self.0.with(advance_workloads) }.boxed()
    }

    fn inject(&self, fault: WorkloadFault, reach: Reach) {
        self.0.with(|server| inject_fault(server, fault, reach));
    }

    fn has_struck(&self, fault: WorkloadFault) -> bool {
        self.0.with(|server| has_fault_struck(server, fault))
    }

    fn heal(&self, fault: WorkloadFault) {
        self.0.with(|server| heal_fault(server, fault));
    }
}
