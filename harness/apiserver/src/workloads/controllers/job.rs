//! The Job controller. It knows no `podFailurePolicy`, `successPolicy` or `backoffLimitPerIndex`.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::creation::pod_from;
use super::job_status::{self, FAILURE_TARGET, INDEX, completed_indexes, index_of};
use super::replica_set::sort_for_deletion;
use crate::workloads::read::{
    controller_key, count, has_ended, holds, is_active, is_controlled_by, is_finished, is_ready,
};
use crate::workloads::resources::{JOBS, PODS};
use crate::{ApiServer, Object};

/// Holds a Pod until its Job has counted it.
pub(super) const TRACKING: &str = "batch.kubernetes.io/job-tracking";

fn is_tracked(pod: &Value) -> bool {
    pod["metadata"]["finalizers"].has_item(TRACKING)
}

fn new_pod(job: &Object, index: Option<i64>) -> Value {
    let mut pod = pod_from(&job["spec"]["template"], job);
    let finalizers = [pod["metadata"]["finalizers"].items(), &[TRACKING.into()]].concat();
    pod["metadata"].set_items("finalizers", finalizers);
    let Some(index) = index else { return pod };
    let name = format!("{}-{index}", job.key().name);
    pod["metadata"].set("generateName", format!("{name}-"));
    pod["spec"].set("hostname", name);
    for map in ["labels", "annotations"] {
        pod["metadata"].slot(map).set(INDEX, index.to_string());
    }
    let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
    let variable = json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": source});
    for list in ["initContainers", "containers"] {
        for container in pod["spec"].items_mut(list) {
            let given = container["env"].items();
            if given.iter().all(|it| it["name"] != variable["name"]) {
                container.set_items("env", given.iter().chain([&variable]).cloned().collect());
            }
        }
    }
    pod
}

impl ApiServer {
    pub(super) fn sync_job(&mut self, job: &Object) {
        let (spec, now) = (&job["spec"], self.now());
        let is_ours = matches!(spec["managedBy"].text(), "" | "kubernetes.io/job-controller");
        if !is_ours || is_finished(job) {
            return;
        }
        let pods = self.claim(job, PODS);
        let mut status = job["status"].clone();
        let waits_for_the_end = spec["podReplacementPolicy"] == "Failed";
        for pod in pods.iter().filter(|pod| is_tracked(pod)) {
            if has_ended(pod) || (pod.is_terminating() && !waits_for_the_end) {
                job_status::count_pod(&mut status, pod);
                self.stop_tracking(pod);
            }
        }
        let mut active = Vec::from_iter(pods.iter().filter(|pod| is_active(pod)).cloned());
        job_status::decide(job, &mut status, &active, &now);
        if job_status::outcome(&status).is_some() {
            // These count as failed at the next look.
            active.iter().for_each(|pod| self.discard(pod));
        } else if !job.is_terminating() {
            let stopping = pods.iter().filter(|pod| pod.is_terminating() && !has_ended(pod));
            let stopping = if waits_for_the_end { stopping.count() } else { 0 };
            self.scale_job(job, &status, &mut active, stopping);
            note_suspension(job, &mut status, &now);
        }
        let pods = self.list(PODS, &job.key().namespace).filter(|it| is_controlled_by(it, job));
        let unfinished = Vec::from_iter(pods.filter(|pod| !has_ended(pod)));
        let living = || unfinished.iter().filter(|pod| !pod.is_terminating());
        status.set("active", living().count());
        status.set("ready", living().filter(|pod| is_ready(pod)).count());
        status.set("terminating", unfinished.len() - living().count());
        status.set("uncountedTerminatedPods", json!({}));
        if unfinished.is_empty() {
            job_status::finish(&mut status, &now);
        }
        self.put_status(job, status);
    }

    fn scale_job(&mut self, job: &Object, status: &Value, active: &mut [Object], stopping: usize) {
        let spec = &job["spec"];
        let succeeded = count(&status["succeeded"]);
        let left = match spec["completions"].as_i64() {
            _ if spec["suspend"] == true => 0,
            Some(completions) => completions - succeeded,
            // Once one worker of a queue has succeeded, no more are started.
            None if succeeded > 0 => active.len() as i64,
            None => i64::MAX,
        };
        let wanted = left.min(count(&spec["parallelism"])).max(0) as usize;
        sort_for_deletion(active);
        for pod in &active[..active.len().saturating_sub(wanted)] {
            // It has not failed, so it is not counted.
            self.stop_tracking(pod);
            self.discard(pod);
        }
        let mut taken = completed_indexes(status);
        taken.extend(active.iter().filter_map(|pod| index_of(pod)));
        let is_indexed = spec["completionMode"] == "Indexed";
        let mut free = (0..).filter(|index| !taken.contains(index));
        (active.len() + stopping..wanted)
            .all(|_| self.create_pod(job, &new_pod(job, free.next().filter(|_| is_indexed))));
    }

    pub(in crate::workloads) fn time_out_job(&mut self, job: &Object) {
        let mut status = job["status"].clone();
        let why = ["DeadlineExceeded", "Job was active longer than specified deadline"];
        job_status::set(&mut status, FAILURE_TARGET, true, why, &self.now());
        self.put_status(job, status);
    }

    /// Lets go of a Pod that no Job will count.
    pub(super) fn release_pod_without_job(&mut self, pod: &Object) {
        let job = controller_key(pod).filter(|key| key.resource == JOBS);
        let job = job.and_then(|key| self.get(&key)).filter(|job| is_controlled_by(pod, job));
        if job.is_none_or(|job| is_finished(job)) {
            self.stop_tracking(pod);
        }
    }

    fn stop_tracking(&mut self, pod: &Object) {
        self.edit(pod, |pod| {
            let others = pod["metadata"]["finalizers"].items().iter().filter(|it| *it != TRACKING);
            let others = others.cloned().collect();
            pod["metadata"].set_items("finalizers", others);
        });
    }
}

fn note_suspension(job: &Value, status: &mut Value, now: &str) {
    if job["spec"]["suspend"] == true {
        job_status::set(status, "Suspended", true, ["JobSuspended", "Job suspended"], now);
    } else if holds(job, "Suspended") {
        job_status::set(status, "Suspended", false, ["JobResumed", "Job resumed"], now);
        status.set("startTime", now);
    } else {
        status.default_to("startTime", now);
    }
}
