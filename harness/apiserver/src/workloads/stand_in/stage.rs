//! What the stand-in reads, and the writes that it asks for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::faults::Faults;
use crate::store::Store;
use crate::workloads::fault::WorkloadFault;
use crate::workloads::read::controller_key;
use crate::{Key, Object};

/// The objects of a cluster: the model's own, or a copy of those of a real server.
pub(crate) trait Objects {
    fn get(&self, key: &Key) -> Option<&Object>;
    /// Of all namespaces.
    fn all(&self, resource: &'static str) -> Box<dyn Iterator<Item = &Object> + '_>;
}

impl Objects for Store {
    fn get(&self, key: &Key) -> Option<&Object> {
        self.get(key)
    }

    fn all(&self, resource: &'static str) -> Box<dyn Iterator<Item = &Object> + '_> {
        Box::new(self.list(resource, ""))
    }
}

impl Objects for BTreeMap<Key, Object> {
    fn get(&self, key: &Key) -> Option<&Object> {
        self.get(key)
    }

    fn all(&self, resource: &'static str) -> Box<dyn Iterator<Item = &Object> + '_> {
        let onwards = self.range(Key::new(resource, "", "")..).map(|(_, object)| object);
        Box::new(onwards.take_while(move |it| it.key().resource == resource))
    }
}

/// What the stand-in knows that no object shows. The sets hold uids.
#[derive(Debug, Clone, Default)]
pub(crate) struct Memory {
    pub faults: Faults,
    /// The workloads that were installed with the cluster.
    pub installed: Arc<BTreeSet<String>>,
    /// The Pods that have been ready for their `minReadySeconds`.
    pub available: BTreeSet<String>,
    /// The Services and Ingresses that have been given an address.
    pub balanced: BTreeSet<String>,
    /// How many Pods of Jobs have been made to fail.
    pub job_failures: usize,
    /// Pods get addresses in 10.0.0.0/8, which a real server allows in an EndpointSlice.
    pub has_private_addresses: bool,
}

impl Memory {
    /// Notes a stage that is carried out.
    pub fn record(&mut self, stage: &Stage) {
        self.faults.struck.extend(stage.fault);
        if stage.fault == Some(WorkloadFault::JobFails) && !stage.writes.is_empty() {
            self.job_failures += 1;
        }
        for write in &stage.writes {
            match write {
                Write::Expire(pod, Timer::MinReady(_)) => {
                    self.available.insert(pod.uid().into());
                }
                Write::Status(object, status) => match status.get("loadBalancer") {
                    Some(it) if it.get("ingress").is_some() => {
                        self.balanced.insert(object.uid().into());
                    }
                    Some(_) => drop(self.balanced.remove(object.uid())),
                    None => {}
                },
                _ => {}
            }
        }
    }
}

pub(crate) struct World<'a> {
    pub objects: &'a dyn Objects,
    pub memory: &'a Memory,
    pub now: &'a str,
    /// Whether a Job with no deadline runs for ever.
    pub has_long_jobs: bool,
}

impl World<'_> {
    pub fn controller_of(&self, object: &Object) -> Option<&Object> {
        self.objects.get(&controller_key(object)?)
    }

    pub fn is_installed(&self, object: &Object) -> bool {
        self.memory.installed.contains(object.uid())
    }

    pub fn strikes(&self, fault: WorkloadFault, object: &Object) -> bool {
        // A Pod, its ReplicaSet or Job, and their Deployment or CronJob.
        let mut lineage = std::iter::successors(Some(object), |it| self.controller_of(it)).take(3);
        self.memory.faults.reaches(fault, object) && !lineage.any(|it| self.is_installed(it))
    }
}

/// One object's next stage.
#[derive(Debug, Default)]
pub(crate) struct Stage {
    pub writes: Vec<Write>,
    /// The fault that makes it differ from a healthy object's, even if by having no writes.
    pub fault: Option<WorkloadFault>,
}

impl Stage {
    pub fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        Self { writes: writes.into_iter().collect(), fault: None }
    }

    /// Whether it comes only when nothing else in the cluster moves.
    pub fn is_deadline(&self) -> bool {
        matches!(self.writes[..], [Write::Expire(_, Timer::Deadline)])
    }
}

/// Each applies to the latest state of its object, which an earlier write of the stage may have made.
#[derive(Debug)]
pub(crate) enum Write {
    /// Creates a Node or a PersistentVolume, with its status.
    Create(Value),
    /// Applies a merge patch.
    Patch(Object, Value),
    /// Replaces the status.
    Status(Object, Value),
    /// Binds a Pod to this Node.
    Bind(Object, String),
    /// Deletes with no grace period.
    Delete(Object),
    /// Lets the time pass that a controller waits for.
    Expire(Object, Timer),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Timer {
    /// A Pod has been ready for this many seconds.
    MinReady(i64),
    /// A CronJob's time has come.
    Schedule,
    /// That of a Deployment's progress, of a Job, or of an eviction that a disruption budget counts.
    Deadline,
}
