//! What a Job's Pods add up to.

use std::collections::BTreeSet;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::Object;
use crate::workloads::read::{condition, count, set_condition, status_of};

pub(super) const INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub(super) const FAILURE_TARGET: &str = "FailureTarget";
pub(super) const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";
/// Far more than the Pods that a Job may have. Someone else may have written the status.
const INDEXES_MAX: usize = 1000;

pub(super) fn index_of(pod: &Value) -> Option<i64> {
    pod["metadata"]["annotations"][INDEX].text().parse().ok()
}

/// Reads a list such as `0-2,5`.
pub(super) fn completed_indexes(status: &Value) -> BTreeSet<i64> {
    let ranges = status["completedIndexes"].text().split(',').filter_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse::<i64>().ok()?..=last.parse().ok()?)
    });
    ranges.flatten().take(INDEXES_MAX).collect()
}

fn index_list(indexes: BTreeSet<i64>) -> String {
    let indexes = Vec::from_iter(indexes);
    let ranges = indexes.chunk_by(|a, b| a.abs_diff(*b) == 1).map(|run| match run {
        [first, last] => format!("{first},{last}"),
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(ranges).join(",")
}

/// Counts a Pod that has ended, or is being deleted.
pub(super) fn count_pod(status: &mut Value, pod: &Value) {
    let field = if pod["status"]["phase"] == "Succeeded" { "succeeded" } else { "failed" };
    match index_of(pod).filter(|_| field == "succeeded") {
        Some(index) => {
            let mut indexes = completed_indexes(status);
            indexes.insert(index);
            status.set(field, indexes.len());
            status.set("completedIndexes", index_list(indexes));
        }
        None => status.set(field, count(&status[field]) + 1),
    }
}

pub(super) fn set(
    status: &mut Value,
    kind: &str,
    holds: bool,
    [reason, message]: [&str; 2],
    now: &str,
) {
    if condition(status, kind)["status"] != status_of(holds) {
        let new = json!({
            "type": kind, "status": status_of(holds), "reason": reason, "message": message,
            "lastProbeTime": now,
        });
        set_condition(status, new, now);
    }
}

/// The condition that says how the Job will end, once that is certain.
pub(super) fn outcome(status: &Value) -> Option<&Value> {
    let conditions = [FAILURE_TARGET, SUCCESS_CRITERIA_MET].map(|kind| condition(status, kind));
    conditions.into_iter().find(|it| it["status"] == "True")
}

/// Sets that condition if the Job has failed too often, or succeeded often enough.
pub(super) fn decide(job: &Value, status: &mut Value, active: &[Object], now: &str) {
    let spec = &job["spec"];
    let limit = count(&spec["backoffLimit"]);
    let containers = active.iter().flat_map(|pod| pod["status"]["containerStatuses"].items());
    let restarts: i64 = containers.map(|it| count(&it["restartCount"])).sum();
    let needed = spec["completions"].as_i64().unwrap_or(1);
    if outcome(status).is_some() {
        return;
    }
    if count(&status["failed"]) > limit || restarts >= limit.max(1) {
        let why = ["BackoffLimitExceeded", "Job has reached the specified backoff limit"];
        set(status, FAILURE_TARGET, true, why, now);
    } else if count(&status["succeeded"]) >= needed && active.is_empty() {
        let why = ["CompletionsReached", "Reached expected number of succeeded pods"];
        set(status, SUCCESS_CRITERIA_MET, true, why, now);
    }
}

/// Ends a Job whose outcome is certain, and whose Pods have all stopped.
pub(super) fn finish(status: &mut Value, now: &str) {
    let Some(outcome) = outcome(status).cloned() else { return };
    let kind = if outcome["type"] == FAILURE_TARGET { "Failed" } else { "Complete" };
    set(status, kind, true, [outcome["reason"].text(), outcome["message"].text()], now);
    if kind == "Complete" {
        status.set("completionTime", now);
    }
}
