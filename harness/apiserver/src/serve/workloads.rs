//! The handle through which a harness moves workloads on, and makes them fail.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::Cluster;
use crate::workloads::{
    Reach, WorkloadFault, has_fault_struck, has_workload_work, heal_fault, inject_fault,
};

/// In one advance. The program under test may delete Pods as fast as they are made.
const CREATIONS_MAX: usize = 500;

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

impl Modelled {
    /// Sends the controllers' requests that need a webhook. False if that changed nothing.
    async fn create_through_webhooks(&self) -> bool {
        let cluster = &self.0;
        let revision = cluster.with(|server| server.revision());
        for _ in 0..CREATIONS_MAX {
            let next = cluster.with(|server| {
                server.react();
                server.take_waiting_creation()
            });
            let Some((owner, creation)) = next else { break };
            let attempt = cluster.with(|server| server.begin_creation(&creation));
            let refusal = cluster.complete(&creation.call, attempt).await.refusal();
            cluster.with(|server| server.end_creation(&owner, refusal));
        }
        cluster.with(|server| server.revision()) != revision
    }
}

impl Workloads for Modelled {
    fn has_work(&self) -> bool {
        self.0.with(|server| has_workload_work(server))
    }

    fn advance(&self) -> BoxFuture<'_, bool> {
        async { self.create_through_webhooks().await || self.0.with(|it| it.advance_stage()) }
            .boxed()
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
