//! The CronJob controller. There is no clock, so each CronJob fires once.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::object::timestamp;
use crate::workloads::read::{count, holds, is_controlled_by, is_finished, reference_to};
use crate::workloads::resources::JOBS;
use crate::{ApiServer, Key, Object};

/// A Job is named after the minute for which it was scheduled. This one, the first of 2026, gives
/// it the same name in every run.
const MINUTE: i64 = 29_453_760;
const SCHEDULED: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

impl ApiServer {
    pub(in crate::workloads) fn fire_cron_job(&mut self, cron_job: &Object) {
        self.workloads.fired.insert(cron_job.uid().into());
        let mut status = cron_job["status"].clone();
        status.set("lastScheduleTime", self.now());
        self.put_status(cron_job, status);
    }

    pub(super) fn sync_cron_job(&mut self, cron_job: &Object) {
        let (key, spec) = (cron_job.key(), &cron_job["spec"]);
        if self.workloads.fired.contains(cron_job.uid()) {
            let name = format!("{}-{MINUTE}", key.name);
            let exists = self.get(&Key::new(JOBS, &key.namespace, &name)).is_some();
            if exists || self.request_creation(cron_job, &new_job(cron_job, &name), 0) {
                self.workloads.fired.remove(cron_job.uid());
            }
        }
        let jobs = self.list(JOBS, &key.namespace).filter(|it| is_controlled_by(it, cron_job));
        let jobs = Vec::from_iter(jobs.cloned());
        let mut status = cron_job["status"].clone();
        let active = jobs.iter().filter(|job| !is_finished(job)).map(|job| {
            json!({
                "apiVersion": "batch/v1", "kind": "Job", "namespace": key.namespace,
                "name": job.key().name, "uid": job.uid(),
            })
        });
        status.set_items("active", active.collect());
        let times = jobs.iter().map(|job| &job["status"]["completionTime"]);
        let latest = times.chain([&cron_job["status"]["lastSuccessfulTime"]]);
        status.set("lastSuccessfulTime", latest.filter_map(Value::as_str).max());
        self.put_status(cron_job, status);
        for (end, limit) in
            [("Complete", "successfulJobsHistoryLimit"), ("Failed", "failedJobsHistoryLimit")]
        {
            let ended = Vec::from_iter(jobs.iter().filter(|job| holds(job, end)));
            let surplus = ended.len().saturating_sub(count(&spec[limit]) as usize);
            ended[..surplus].iter().for_each(|job| self.discard(job));
        }
    }
}

fn new_job(cron_job: &Object, name: &str) -> Value {
    let template = &cron_job["spec"]["jobTemplate"];
    let mut metadata = json!({
        "name": name,
        "namespace": cron_job.key().namespace,
        "ownerReferences": [reference_to(cron_job)],
    });
    for field in ["labels", "annotations"] {
        metadata.copy_field(field, &template["metadata"]);
    }
    metadata.slot("annotations").set(SCHEDULED, timestamp(MINUTE * 60));
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]})
}
