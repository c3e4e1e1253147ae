//! The options of writes.

use serde_json::{Map, Value, json};

use super::Request;
use super::body;
use crate::patch::APPLY;
use crate::status::Cause;
use crate::{Call, Object, Status, Verb};
use crashloop_manifest::json::Json;

const MANAGER_BYTES_MAX: usize = 128;

/// What happens to the dependents of a deleted object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Propagation {
    Orphan,
    Background,
    Foreground,
}

#[derive(Debug, Default)]
pub(crate) struct DeleteOptions {
    pub propagation: Option<Propagation>,
    pub grace_seconds: Option<i64>,
    pub is_dry_run: bool,
    /// As they were sent.
    pub raw: Value,
}

impl DeleteOptions {
    pub fn propagating(propagation: Option<Propagation>) -> Self {
        Self { propagation, ..Self::default() }
    }

    /// From the body, or from the query if there is no body.
    pub fn of_call(call: &Call) -> Result<Self, Status> {
        Self::of_value(if call.body().is_empty() { from_query(call)? } else { body::parse(call)? })
    }

    pub fn of_value(raw: Value) -> Result<Self, Status> {
        let policy = &raw["propagationPolicy"];
        let mut causes = Vec::new();
        let propagation = match (policy.as_str(), raw["orphanDependents"].as_bool()) {
            (None, None) => None,
            (Some("Orphan"), None) | (None, Some(true)) => Some(Propagation::Orphan),
            (Some("Background"), None) | (None, Some(false)) => Some(Propagation::Background),
            (Some("Foreground"), None) => Some(Propagation::Foreground),
            (Some(_), None) => {
                let supported = ["Foreground", "Background", "Orphan", "nil"];
                causes.push(Cause::unsupported("propagationPolicy", policy, &supported));
                None
            }
            (Some(_), Some(_)) => {
                let why = "orphanDependents and deletionPropagation cannot be both set";
                causes.push(Cause::invalid("propagationPolicy", policy, why));
                None
            }
        };
        if raw["dryRun"].items().iter().any(|mode| mode != "All") {
            causes.push(Cause::unsupported("dryRun", &raw["dryRun"], &["All"]));
        }
        refuse("DeleteOptions", &causes)?;
        let is_dry_run = !raw["dryRun"].items().is_empty();
        Ok(Self { propagation, grace_seconds: raw["gracePeriodSeconds"].as_i64(), is_dry_run, raw })
    }

    pub fn check_preconditions(&self, stored: &Object) -> Result<(), Status> {
        for (field, label) in [("uid", "UID"), ("resourceVersion", "ResourceVersion")] {
            let found = stored["metadata"][field].text();
            if let Some(wanted) =
                self.raw["preconditions"][field].as_str().filter(|it| *it != found)
            {
                return Err(Status::precondition_failed(stored.key(), label, wanted, found));
            }
        }
        Ok(())
    }
}

impl Request<'_> {
    /// The client's options as a webhook sees them, apart from `dryRun`. `old` is the stored object.
    pub fn options_for_review(&self, old: &Value) -> Result<Map<String, Value>, Status> {
        let mut options = json!({});
        if matches!(self.call.verb, Verb::Delete | Verb::DeleteCollection) {
            let sent = DeleteOptions::of_call(self.call)?;
            for name in
                ["gracePeriodSeconds", "orphanDependents", "preconditions", "propagationPolicy"]
            {
                options.set(name, sent.raw[name].clone());
            }
            if self.resource.name == "pods" && self.call.verb == Verb::Delete {
                options.set("gracePeriodSeconds", grace_of_pod(old, &sent));
            }
        } else {
            for name in ["fieldManager", "fieldValidation"] {
                options.set(name, self.call.query(name));
            }
        }
        Ok(options.as_object().cloned().unwrap_or_default())
    }
}

/// Only a Pod that runs on a node is given time to stop.
pub(super) fn grace_of_pod(pod: &Value, options: &DeleteOptions) -> i64 {
    let has_ended = matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed");
    let pending = pod["metadata"]["deletionGracePeriodSeconds"].as_i64();
    let usual = pod["spec"]["terminationGracePeriodSeconds"].as_i64();
    match options.grace_seconds.or(pending).or(usual).unwrap_or(0) {
        _ if pending == Some(0) => 0,
        _ if pending.is_none() && (has_ended || pod["spec"]["nodeName"].text().is_empty()) => 0,
        ..0 => 1,
        seconds => seconds,
    }
}

fn from_query(call: &Call) -> Result<Value, Status> {
    let mut options = json!({});
    options.set("propagationPolicy", call.query("propagationPolicy"));
    options.set("gracePeriodSeconds", call.number("gracePeriodSeconds")?);
    options.set("dryRun", call.query("dryRun").map(|mode| vec![mode]));
    let orphans = call.query("orphanDependents").map(|_| call.flag("orphanDependents"));
    options.set("orphanDependents", orphans);
    Ok(options)
}

/// Validates the query of a create, an update or a patch.
pub(super) fn check_write(call: &Call) -> Result<(), Status> {
    let kind = match call.verb {
        Verb::Create => "CreateOptions",
        Verb::Update => "UpdateOptions",
        Verb::Patch => "PatchOptions",
        _ => return Ok(()),
    };
    let mut causes = Vec::new();
    let is_apply = call.verb == Verb::Patch && call.media_type() == APPLY;
    match call.query("fieldManager") {
        None if is_apply => causes.push(Cause::required("fieldManager")),
        Some(manager) if manager.len() > MANAGER_BYTES_MAX => {
            let message = format!("Too long: may not be more than {MANAGER_BYTES_MAX} bytes");
            causes.push(Cause::new("FieldValueTooLong", "fieldManager", message));
        }
        _ => {}
    }
    if call.verb == Verb::Patch && !is_apply && call.query("force").is_some() {
        causes.push(Cause::forbidden("force", "may not be specified for non-apply patch"));
    }
    let choices = [("dryRun", &["All"][..]), ("fieldValidation", &["Ignore", "Strict", "Warn"])];
    for (name, supported) in choices {
        if let Some(value) = call.query(name).filter(|value| !supported.contains(value)) {
            causes.push(Cause::unsupported(name, &value.into(), supported));
        }
    }
    refuse(kind, &causes)
}

pub(super) fn refuse(options_kind: &str, causes: &[Cause]) -> Result<(), Status> {
    match causes {
        [] => Ok(()),
        _ => Err(Status::invalid(&format!("{options_kind}.meta.k8s.io"), "", causes)),
    }
}
