//! Rules for the kinds that make Pods.

use serde_json::Value;

use super::fields::{each, forbid};
use crate::field_error::Errors;
use crate::json::Json;
use crate::selector::LabelSelector;
use crate::validate::Place;

/// A Job's name becomes a label's value, and a CronJob adds 11 characters to its own.
const JOB_NAME_MAX: usize = 63;
const CRON_JOB_NAME_MAX: usize = 52;
const FIXED_IN_A_JOB: [&str; 6] = [
    "backoffLimitPerIndex",
    "completionMode",
    "managedBy",
    "podFailurePolicy",
    "selector",
    "successPolicy",
];
const INDEXES_MAX: i64 = 100_000;

pub(super) fn spec(Place { value, at, .. }: Place, errors: &mut Errors) {
    let selector = &value["selector"];
    let template_at = at.key("template");
    let labels = &value["template"]["metadata"]["labels"];
    if selector.is_object() && selector.is_zero() {
        errors.invalid(&at.key("selector"), selector, "empty selector is invalid");
    } else if !selects(selector, labels) {
        let detail = "`selector` does not match template `labels`";
        errors.invalid(&template_at.key("metadata").key("labels"), labels, detail);
    }
    let pod = Place { value: &value["template"]["spec"], old: None, at: &template_at.key("spec") };
    if pod.value["restartPolicy"] != "Always" {
        errors.unsupported(
            &pod.at.key("restartPolicy"),
            &pod.value["restartPolicy"],
            &["Always".into()],
        );
    }
    forbid(pod, "activeDeadlineSeconds", "is not supported in this kind's Pods", errors);
    if let Some(deadline) = value.get("progressDeadlineSeconds")
        && deadline.as_i64() <= Some(value["minReadySeconds"].as_i64().unwrap_or(0))
    {
        errors.invalid(
            &at.key("progressDeadlineSeconds"),
            deadline,
            "must be greater than minReadySeconds",
        );
    }
}

/// A malformed selector has its own error, so it is not also reported as a mismatch.
fn selects(selector: &Value, labels: &Value) -> bool {
    LabelSelector::parse(selector).is_none_or(|selector| selector.matches(labels))
}

pub(super) fn strategy(place: Place, errors: &mut Errors) {
    if place.value["type"] != "RollingUpdate" {
        forbid(
            place,
            "rollingUpdate",
            "may only be specified when `type` is 'RollingUpdate'",
            errors,
        );
    }
}

/// It may have more digits than an integer holds.
fn percent(value: &Value) -> Option<f64> {
    value.text().strip_suffix('%')?.parse().ok()
}

/// Whether each of `maxUnavailable` and `maxSurge` is zero.
fn rollout(Place { value, at, .. }: Place, errors: &mut Errors) -> [bool; 2] {
    if percent(&value["maxUnavailable"]) > Some(100.0) {
        let detail = "must not be greater than 100%";
        errors.invalid(&at.key("maxUnavailable"), &value["maxUnavailable"], detail);
    }
    ["maxUnavailable", "maxSurge"].map(|key| value[key] == 0 || percent(&value[key]) == Some(0.0))
}

pub(super) fn deployment_rollout(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    if rollout(place, errors) == [true, true] {
        let detail = "may not be 0 when `maxSurge` is 0";
        errors.invalid(&at.key("maxUnavailable"), &value["maxUnavailable"], detail);
    }
}

pub(super) fn daemon_rollout(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    let [none_unavailable, no_surge] = rollout(place, errors);
    if none_unavailable == no_surge {
        let detail = "exactly one of maxSurge and maxUnavailable must be 0";
        errors.invalid(&at.key("maxSurge"), &value["maxSurge"], detail);
    }
}

fn name_fits(Place { value, at, .. }: Place, length_max: usize, errors: &mut Errors) {
    let name = &value["metadata"]["name"];
    if name.text().len() > length_max {
        let detail = format_args!("must be no more than {length_max} characters");
        errors.invalid(&at.key("metadata").key("name"), name, detail);
    }
}

pub(super) fn job(place @ Place { value, old, at }: Place, errors: &mut Errors) {
    let spec = &value["spec"];
    let at = at.key("spec");
    let suffix = match spec["completions"].as_i64() {
        Some(count) if spec["completionMode"] == "Indexed" => format!("-{}", count - 1).len(),
        _ => 0,
    };
    if spec["manualSelector"] != true {
        name_fits(place, JOB_NAME_MAX - suffix, errors);
    } else if !spec.has("selector") {
        errors.required(&at.key("selector"), "");
    } else if !selects(&spec["selector"], &spec["template"]["metadata"]["labels"]) {
        errors.invalid(
            &at.key("selector"),
            &spec["selector"],
            "`selector` does not match template `labels`",
        );
    }
    let Some(old) = old else { return };
    // A CronJob's template may change in all of these.
    for key in FIXED_IN_A_JOB.into_iter().filter(|key| old["spec"][key] != spec[key]) {
        errors.invalid(&at.key(key), &spec[key], "field is immutable");
    }
    let is_waiting = old["spec"]["suspend"] == true && !old["status"].has("startTime");
    let fixed = |job: &Value| {
        let mut template = job["spec"]["template"].clone();
        if is_waiting && let Some(mut pod) = template.remove("spec") {
            for key in ["nodeSelector", "affinity", "tolerations", "schedulingGates"] {
                pod.remove(key);
            }
            return pod;
        }
        template
    };
    if fixed(old) != fixed(value) {
        errors.invalid(&at.key("template"), &spec["template"], "field is immutable");
    }
}

pub(super) fn cron_job(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    name_fits(place, CRON_JOB_NAME_MAX, errors);
    if value["spec"]["jobTemplate"]["spec"]["manualSelector"] == true {
        let reason = "the selector will be generated";
        errors.forbidden(
            &at.key("spec").key("jobTemplate").key("spec").key("manualSelector"),
            reason,
        );
    }
}

/// The server does not check the metadata of a CronJob's template.
pub(super) fn job_template(Place { at, .. }: Place, errors: &mut Errors) {
    errors.ignore(&at.key("metadata"));
}

pub(super) fn job_spec(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    let restart = &value["template"]["spec"]["restartPolicy"];
    let has_policy = value.has("podFailurePolicy");
    if restart != "Never" && (has_policy || restart != "OnFailure") {
        let allowed = ["Never".into(), "OnFailure".into()];
        let allowed = &allowed[..if has_policy { 1 } else { 2 }];
        errors.unsupported(&at.key("template").key("spec").key("restartPolicy"), restart, allowed);
    }
    if has_policy && value["podReplacementPolicy"] == "TerminatingOrFailed" {
        errors.unsupported(
            &at.key("podReplacementPolicy"),
            &value["podReplacementPolicy"],
            &["Failed".into()],
        );
    }
    let count = |key: &str| value[key].as_i64();
    if value["completionMode"] != "Indexed" {
        for key in ["backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"] {
            forbid(place, key, "requires indexed completion mode", errors);
        }
    } else if !value.has("completions") {
        errors.required(&at.key("completions"), "when completion mode is Indexed");
    } else if count("parallelism") > Some(INDEXES_MAX) {
        errors.invalid(
            &at.key("parallelism"),
            &value["parallelism"],
            "is too high for an indexed Job",
        );
    } else if count("completions") > Some(INDEXES_MAX) && value.has("backoffLimitPerIndex") {
        errors.doubt(&at.key("completions"), &value["completions"]);
    }
    if !value.has("backoffLimitPerIndex") || count("maxFailedIndexes") > count("completions") {
        forbid(
            place,
            "maxFailedIndexes",
            "needs backoffLimitPerIndex, and as many completions",
            errors,
        );
    }
    each(&value["podFailurePolicy"], "rules", &at.key("podFailurePolicy"), |rule, at| {
        if rule["action"] == "FailIndex" && !value.has("backoffLimitPerIndex") {
            errors.invalid(
                &at.key("action"),
                &rule["action"],
                "requires the backoffLimitPerIndex to be set",
            );
        }
        let codes = &rule["onExitCodes"];
        let at = at.key("onExitCodes");
        let values = codes["values"].items();
        if !values.is_sorted_by_key(Value::as_i64)
            || (codes["operator"] == "In" && values.contains(&0.into()))
        {
            errors.invalid(
                &at.key("values"),
                &codes["values"],
                "must be ordered, and without 0 for the In operator",
            );
        }
        let pod = &value["template"]["spec"];
        let mut containers = pod["containers"].items().iter().chain(pod["initContainers"].items());
        if let Some(name) =
            codes.get("containerName").filter(|name| !containers.any(|it| it["name"] == **name))
        {
            errors.invalid(
                &at.key("containerName"),
                name,
                "must be one of the container names in the pod template",
            );
        }
    });
}

pub(super) fn autoscaler(Place { value, at, .. }: Place, errors: &mut Errors) {
    if value["maxReplicas"].as_i64() < value["minReplicas"].as_i64() {
        let detail = "must be greater than or equal to `minReplicas`";
        errors.invalid(&at.key("maxReplicas"), &value["maxReplicas"], detail);
    }
}

pub(super) fn budget(Place { value, at, .. }: Place, errors: &mut Errors) {
    for key in ["minAvailable", "maxUnavailable"] {
        if percent(&value[key]) > Some(100.0) {
            errors.invalid(&at.key(key), &value[key], "must not be greater than 100%");
        }
    }
}
