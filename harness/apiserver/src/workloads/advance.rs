//! Running the stand-in on the model.

use std::mem::take;
use std::sync::Arc;

use crashloop_manifest::json::Json;
use serde_json::Value;

use super::fault::{Reach, WorkloadFault};
use super::resources::{
    BUDGETS, CLAIMS, CRON_JOBS, DEPLOYMENTS, INGRESSES, JOBS, PODS, SERVICES, VOLUMES, is_workload,
};
use super::stand_in::{Stage, World, Write, next_stage, sort_for_advance};
use crate::background::{CONTROLLER_MANAGER, VOLUME_PROTECTION};
use crate::object::timestamp;
use crate::rest::DeleteOptions;
use crate::{ApiServer, Background, Key, Object};

/// Makes `server` a cluster whose workloads run. Those that it holds already are left as they are
/// until they are written again, and no fault strikes them.
pub fn run_workloads(server: &mut ApiServer) {
    if server.workloads.is_on {
        return;
    }
    server.add_workload_defaults();
    let installed = server.objects().filter(|it| is_workload(&it.key().resource));
    server.workloads.memory.installed = Arc::new(installed.map(|it| it.uid().into()).collect());
    server.workloads.start = server.revision();
    server.workloads.is_on = true;
    for resource in [VOLUMES, CLAIMS, SERVICES, INGRESSES, BUDGETS] {
        for object in server.store.list(resource, "") {
            server.workloads.unsettle(object.key());
            server.workloads.wake(object.key().clone());
        }
    }
    while advance_workloads(server) {}
}

/// Whether [`advance_workloads`] would change anything. In [`Background::Manual`], whether it might.
pub fn has_workload_work(server: &ApiServer) -> bool {
    server.workloads.has_work()
}

/// Moves every Pod, claim and load balancer on by one stage, and lets the controllers react. False
/// if nothing changed. It calls no webhook: a Pod that needs one is refused as not modelled.
pub fn advance_workloads(server: &mut ApiServer) -> bool {
    let revision = server.revision();
    // In `Background::Manual` the controllers may have yet to react, which is a stage of its own.
    server.react();
    while let Some((owner, creation)) = server.take_waiting_creation() {
        let attempt = server.begin_creation(&creation);
        let refusal = match server.attempt(&creation.call, &attempt, u64::MAX) {
            Ok(reply) => reply.refusal(),
            Err(webhook) => Some(server.refuse_webhook(&webhook)),
        };
        server.end_creation(&owner, refusal);
    }
    server.revision() != revision || server.advance_stage()
}

/// Starts a fault, which takes effect at the next advance. Several can be active.
pub fn inject_fault(server: &mut ApiServer, fault: WorkloadFault, reach: Reach) {
    let existing = server.store.list(PODS, "").chain(server.store.list(CLAIMS, ""));
    server.workloads.memory.faults.inject(fault, reach, existing);
    server.review_after_fault();
}

/// Whether this fault has affected any object so far.
pub fn has_fault_struck(server: &ApiServer, fault: WorkloadFault) -> bool {
    server.workloads.memory.faults.struck.contains(&fault)
}

/// Ends a fault: what was unhealthy recovers at the next advances. A Job that failed stays failed.
pub fn heal_fault(server: &mut ApiServer, fault: WorkloadFault) {
    server.workloads.memory.faults.heal(fault);
    server.review_after_fault();
}

impl ApiServer {
    fn stage_of(&self, key: &Key) -> Stage {
        let Some(object) = self.get(key).filter(|it| !self.workloads.is_dormant(it)) else {
            return Stage::default();
        };
        let world = World {
            objects: &self.store,
            memory: &self.workloads.memory,
            now: &timestamp(self.time),
            has_long_jobs: self.backlog.has_long_jobs,
        };
        next_stage(&world, object)
    }

    /// Forgets the objects that have no next stage, up to the first that has one.
    pub(super) fn review_stages(&mut self) {
        while !self.workloads.is_reviewed
            && let Some(key) = self.workloads.unsettled.first()
        {
            let stage = self.stage_of(key);
            if stage.writes.is_empty() {
                self.workloads.memory.record(&stage);
                self.workloads.unsettled.pop_first();
            } else {
                self.workloads.is_reviewed = true;
            }
        }
    }

    fn review_after_fault(&mut self) {
        if self.workloads.is_on {
            for object in self.store.list(PODS, "").chain(self.store.list(CLAIMS, "")) {
                self.workloads.unsettle(object.key());
            }
            self.review_stages();
        }
    }

    /// Lets the controllers react. In `Background::Manual`, deletions stay with the caller.
    pub(crate) fn react(&mut self) {
        if self.backlog.mode == Background::Immediate {
            while self.step() {}
        } else {
            while self.sync_next() {}
        }
    }

    pub(crate) fn advance_stage(&mut self) -> bool {
        let revision = self.revision();
        for namespace in take(&mut self.workloads.incomplete) {
            self.restore_namespace(&namespace);
        }
        let mut has_moved = self.revision() != revision;
        let keys = take(&mut self.workloads.unsettled);
        let mut objects = Vec::from_iter(keys.iter().filter_map(|key| self.get(key).cloned()));
        sort_for_advance(&mut objects);
        let mut deadlines = Vec::new();
        self.workloads.is_acting = true;
        for object in objects {
            let stage = self.stage_of(object.key());
            if stage.is_deadline() {
                self.workloads.unsettle(object.key());
                deadlines.push(stage);
            } else {
                has_moved |= self.carry_out(stage);
            }
        }
        if !has_moved {
            deadlines.into_iter().for_each(|stage| has_moved |= self.carry_out(stage));
        }
        self.workloads.is_acting = false;
        self.react();
        has_moved
    }

    /// False if the stage is empty.
    fn carry_out(&mut self, stage: Stage) -> bool {
        self.workloads.memory.record(&stage);
        let has_writes = !stage.writes.is_empty();
        for write in stage.writes {
            self.write_for_stand_in(write);
        }
        has_writes
    }

    fn write_for_stand_in(&mut self, write: Write) -> Option<()> {
        let latest = |object: &Object| self.get(object.key()).cloned();
        match write {
            Write::Create(mut object) => {
                if object["kind"] == "PersistentVolume" {
                    object.slot("metadata").set("finalizers", [VOLUME_PROTECTION]);
                }
                self.make(object);
            }
            Write::Patch(object, patch) => {
                let old = latest(&object)?;
                let mut new = old.to_value();
                json_patch::merge(&mut new, &patch);
                self.write_as(CONTROLLER_MANAGER, "", &old, new);
            }
            Write::Status(object, status) if object.key().resource == PODS => {
                let old = latest(&object)?;
                let mut new = old.to_value();
                new.set("status", status);
                self.write_as("kubelet", "status", &old, new);
            }
            Write::Status(object, status) => self.put_status(&object, status),
            Write::Bind(pod, node) => {
                // A binding has no field manager.
                let mut bound: Value = latest(&pod)?.to_value();
                bound.slot("spec").set("nodeName", node);
                self.commit(pod.key().clone(), bound);
            }
            Write::Delete(object) => {
                let at_once = DeleteOptions { grace_seconds: Some(0), ..DeleteOptions::default() };
                self.remove(&latest(&object)?, &at_once);
            }
            Write::Expire(object, _) => match object.key().resource.as_str() {
                DEPLOYMENTS => self.time_out_deployment(&object),
                JOBS => self.time_out_job(&object),
                CRON_JOBS => self.fire_cron_job(&object),
                BUDGETS => self.forget_disruptions(&object),
                _ => self.wake_controller_of(&object),
            },
        }
        Some(())
    }
}
