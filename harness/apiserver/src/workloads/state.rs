//! What the model keeps track of while its workloads run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::resources::{CRON_JOBS, DEPLOYMENTS, POD_OWNERS, is_workload};
use super::stand_in::Memory;
use crate::{Call, Key, Object};

#[derive(Debug, Clone, Default)]
pub(crate) struct WorkloadState {
    pub is_on: bool,
    /// The revision at which workloads began to run.
    pub(super) start: u64,
    pub(super) memory: Memory,
    /// The objects that a controller has to look at, each with its turn.
    queue: BTreeSet<(u8, Key)>,
    /// How many it has looked at since the queue was last empty.
    pub(super) syncs: usize,
    /// The objects that may have a next stage.
    pub(super) unsettled: BTreeSet<Key>,
    /// Whether the first of those is known to have one.
    pub(super) is_reviewed: bool,
    /// By the workload that could not create something.
    pub(super) holds: BTreeMap<Key, Hold>,
    /// The uids of the CronJobs whose time has come, and that have yet to make their Job.
    pub(super) fired: BTreeSet<String>,
    /// The namespaces that have lost a default object.
    pub(super) incomplete: BTreeSet<String>,
    /// Whether the current write is one of the controllers' or the stand-in's own.
    pub(super) is_acting: bool,
}

/// Why a workload lacks an object that it tried to create.
#[derive(Debug, Clone, Default)]
pub(super) struct Hold {
    /// The message of the latest refusal.
    pub refusal: Option<String>,
    /// Whether something has changed since then.
    pub may_retry: bool,
    /// The request that waits for an advance, because it needs a webhook.
    pub waiting: Option<Creation>,
}

#[derive(Debug, Clone)]
pub(crate) struct Creation {
    pub call: Arc<Call>,
    /// Decides the first letter of a generated name.
    pub slot: usize,
}

// `ApiServer` is promised to be unwind safe. Only a request's extensions hide that from the compiler,
// and a creation has none.
impl std::panic::UnwindSafe for Creation {}
impl std::panic::RefUnwindSafe for Creation {}

impl WorkloadState {
    /// A Pod's owner goes before its own owner, which then never acts on a stale status.
    pub(super) fn wake(&mut self, key: Key) {
        let turn = match key.resource.as_str() {
            resource if POD_OWNERS.contains(&resource) => 0,
            DEPLOYMENTS | CRON_JOBS => 1,
            _ => 2,
        };
        self.queue.insert((turn, key));
    }

    pub(super) fn take_next(&mut self) -> Option<Key> {
        self.queue.pop_first().map(|(_, key)| key)
    }

    pub(super) fn unsettle(&mut self, key: &Key) {
        self.unsettled.insert(key.clone());
        self.is_reviewed = false;
    }

    /// Whether it is a workload that was installed with the cluster, and has not been written since.
    pub(super) fn is_dormant(&self, object: &Object) -> bool {
        is_workload(&object.key().resource) && object.revision() <= self.start
    }

    pub(super) fn has_work(&self) -> bool {
        !(self.queue.is_empty() && self.unsettled.is_empty() && self.incomplete.is_empty())
            || self.holds.values().any(|hold| hold.waiting.is_some())
    }
}
