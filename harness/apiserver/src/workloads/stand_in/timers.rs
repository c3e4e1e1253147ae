//! The times that controllers wait for.

use crashloop_manifest::json::Json;

use super::stage::Timer;
use crate::Object;
use crate::workloads::read::{condition, holds, is_finished};
use crate::workloads::resources::{BUDGETS, CRON_JOBS, DEPLOYMENTS, JOBS};

/// The timer that runs for `object`, if one does.
pub(super) fn running(object: &Object) -> Option<Timer> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let is_due = match object.key().resource.as_str() {
        _ if object.is_terminating() || spec["suspend"] == true || spec["paused"] == true => false,
        CRON_JOBS => return (!status.has("lastScheduleTime")).then_some(Timer::Schedule),
        DEPLOYMENTS => !matches!(
            condition(status, "Progressing")["reason"].text(),
            "" | "NewReplicaSetAvailable" | "ProgressDeadlineExceeded"
        ),
        JOBS => {
            let is_decided = holds(object, "FailureTarget") || holds(object, "SuccessCriteriaMet");
            let is_running = status.has("startTime") && !is_decided && !is_finished(object);
            is_running && spec.has("activeDeadlineSeconds") && is_built_in_job(object)
        }
        BUDGETS => !status["disruptedPods"].is_zero(),
        _ => false,
    };
    is_due.then_some(Timer::Deadline)
}

fn is_built_in_job(job: &Object) -> bool {
    matches!(job["spec"]["managedBy"].text(), "" | "kubernetes.io/job-controller")
}
