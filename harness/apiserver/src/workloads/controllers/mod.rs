//! The workload controllers of kube-controller-manager.
//!
//! Each looks at one object and takes the next step. Its own writes wake it again, and it reports a
//! status only once it has nothing else to do.

mod claims;
mod creation;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod endpoints;
mod job;
mod job_status;
mod ownership;
mod replica_set;
mod revisions;
mod stateful_set;
mod wake;
mod writes;

use super::resources::{
    BUDGETS, CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, JOBS, PODS, REPLICA_SETS,
    REPLICATION_CONTROLLERS, SERVICES, STATEFUL_SETS,
};
use crate::ApiServer;

/// Far more than the Pods that a cluster may hold can cause.
const SYNCS_MAX: usize = 20_000;

impl ApiServer {
    /// Lets one controller look at one object. False if none had to.
    pub(crate) fn sync_next(&mut self) -> bool {
        let Some(key) = self.workloads.take_next() else {
            self.workloads.syncs = 0;
            self.review_stages();
            return false;
        };
        self.workloads.syncs += 1;
        if self.workloads.syncs > SYNCS_MAX {
            self.unmodelled.insert("workload controllers that never come to rest".into());
            return true;
        }
        // A request that waits may be out of date. It is made again if it is still wanted.
        if let Some(hold) = self.workloads.holds.get_mut(&key) {
            hold.waiting = None;
        }
        self.workloads.is_acting = true;
        match self.get(&key).cloned() {
            None if key.resource == SERVICES => self.remove_endpoints(&key),
            None => drop(self.workloads.holds.remove(&key)),
            Some(object) if self.workloads.is_dormant(&object) => {}
            Some(object) => match key.resource.as_str() {
                REPLICA_SETS | REPLICATION_CONTROLLERS => self.sync_replica_set(&object),
                DEPLOYMENTS => self.sync_deployment(&object),
                STATEFUL_SETS => self.sync_stateful_set(&object),
                DAEMON_SETS => self.sync_daemon_set(&object),
                JOBS => self.sync_job(&object),
                PODS => self.release_pod_without_job(&object),
                CRON_JOBS => self.sync_cron_job(&object),
                SERVICES => self.sync_endpoints(&object),
                BUDGETS => self.sync_budget(&object),
                _ => {}
            },
        }
        self.workloads.is_acting = false;
        true
    }
}
