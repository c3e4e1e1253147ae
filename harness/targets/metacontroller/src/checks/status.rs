//! Reading statuses by convention: a parent's, and a workload's.

use crate::object::is_time;
use crashloop_manifest::json::{Json, each_scalar};
use serde_json::Value;
use std::collections::BTreeSet;

/// The value of a key with one of these in it is meant to tell the user something.
const TELLING_KEYS: [&str; 9] =
    ["message", "reason", "error", "warning", "fail", "phase", "state", "problem", "condition"];

/// Whether `report` tells the user something that `usual` does not.
pub(crate) fn explains(report: &Value, usual: &Value) -> bool {
    !remarks(report).is_subset(&remarks(usual))
}

fn remarks(report: &Value) -> BTreeSet<String> {
    fn collect(value: &Value, path: &str, is_telling: bool, into: &mut BTreeSet<String>) {
        for item in value.items() {
            collect(item, &format!("{path}[{}]", item["type"].text()), is_telling, into);
        }
        for (key, field) in value.entries().filter(|(key, _)| *key != "observedGeneration") {
            let key = key.to_lowercase();
            let is_telling = is_telling || TELLING_KEYS.iter().any(|it| key.contains(it));
            collect(field, &format!("{path}.{key}"), is_telling, into);
        }
        let is_scalar = !value.is_array() && !value.is_object();
        if is_telling && is_scalar && !value.is_zero() && !is_time(value) {
            into.insert(format!("{path}={value}"));
        }
    }
    let mut remarks = BTreeSet::new();
    collect(report, "", false, &mut remarks);
    remarks
}

/// `report` without what changes by itself.
pub(crate) fn timeless(report: &Value) -> Value {
    let mut report = report.clone();
    each_scalar(&mut report, &mut |it| {
        if is_time(it) {
            *it = Value::Null;
        }
    });
    report
}

/// Whether `status` says `word` of this generation: as a condition, a flag, or a phase.
pub(crate) fn claims(status: &Value, word: &str, generation: &Value) -> bool {
    let is_current = |part: &Value| !is_behind(part, generation);
    let is_phase = |key: &&str| status[*key].text().eq_ignore_ascii_case(word);
    is_current(status)
        && (condition(status, word).is_some_and(is_current)
            || status[word.to_lowercase()] == true
            || ["phase", "state"].iter().any(is_phase))
}

/// Whether a status, or a condition, is about an earlier generation.
pub(crate) fn is_behind(part: &Value, generation: &Value) -> bool {
    part["observedGeneration"].as_i64().is_some_and(|it| Some(it) < generation.as_i64())
}

/// Whether the parent has run to its end, as a Job does. Edits then have nothing to change.
pub(crate) fn has_ended(status: &Value) -> bool {
    let words = ["Complete", "Completed", "Succeeded", "Finished", "Failed"];
    words.iter().any(|word| claims(status, word, &Value::Null))
}

/// The condition of this type, if it is true.
fn condition<'a>(status: &'a Value, name: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|it| it["type"] == name && it["status"] == "True")
}

/// What is wrong with a child, once the cluster is at rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ailment {
    /// None of its Pods is ready.
    Down,
    /// Its new Pods are not ready, and old ones still serve.
    Stuck,
    /// It is a Job that has given up.
    Failed,
}

pub(crate) fn ailment(child: &Value) -> Option<Ailment> {
    let (spec, status) = (&child["spec"], &child["status"]);
    let count = |value: &Value| value.as_i64().unwrap_or(0);
    let (wanted, ready) = match (child["apiVersion"].text(), child["kind"].text()) {
        _ if child["metadata"].has("deletionTimestamp") || spec["paused"] == true => return None,
        ("batch/v1", "Job") => return condition(status, "Failed").map(|_| Ailment::Failed),
        ("v1", "Pod") if status["phase"] == "Succeeded" => return None,
        ("v1", "Pod") => (1, condition(status, "Ready").is_some().into()),
        ("apps/v1", "DaemonSet") => {
            (count(&status["desiredNumberScheduled"]), count(&status["numberReady"]))
        }
        ("apps/v1", "Deployment" | "StatefulSet" | "ReplicaSet") => {
            (count(&spec["replicas"]), count(&status["readyReplicas"]))
        }
        _ => return None,
    };
    let is_overdue = |it: &Value| it["reason"] == "ProgressDeadlineExceeded";
    let is_rolling = status["currentRevision"] != status["updateRevision"] && ready < wanted;
    if wanted > 0 && ready == 0 {
        Some(Ailment::Down)
    } else {
        (is_rolling || status["conditions"].items().iter().any(is_overdue))
            .then_some(Ailment::Stuck)
    }
}

/// Whether `child` is a Pod or a workload with a Pod that is ready.
pub(crate) fn is_serving(child: &Value) -> bool {
    let status = &child["status"];
    child["kind"] == "Pod" && condition(status, "Ready").is_some()
        || ["readyReplicas", "numberReady"].iter().any(|it| !status[*it].is_zero())
}
