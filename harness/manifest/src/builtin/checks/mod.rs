//! The server's rules that relate several fields of a built-in type.

mod container;
mod fields;
mod network;
mod pod;
mod stateful_set;
mod workload;

use serde_json::Value;

use crate::field_error::Errors;
use crate::json::Json;
use crate::path::Trail;
use crate::validate::Place;
use fields::{each, forbid};

const ANNOTATION_BYTES_MAX: usize = 256 << 10;
const DATA_BYTES_MAX: usize = 1 << 20;

pub(super) fn of(type_name: &str) -> Option<fn(Place, &mut Errors)> {
    Some(match type_name.split_once('.')?.1 {
        "ObjectMeta" => metadata,
        "LabelSelectorRequirement" | "NodeSelectorRequirement" => requirement,
        "ConfigMap" | "Secret" => data,
        "Pod" => pod::pod,
        "PodSpec" => pod::spec,
        "PodTemplateSpec" => pod::template,
        "JobTemplateSpec" => workload::job_template,
        "Toleration" => pod::toleration,
        "TopologySpreadConstraint" => pod::spread,
        "DownwardAPIVolumeFile" => pod::downward_file,
        "ProjectedVolumeSource" => pod::projection,
        "PersistentVolumeClaimSpec" => pod::claim,
        "PersistentVolumeClaimTemplate" => pod::claim_template,
        "Container" => container::container,
        "EnvVarSource" => container::variable_source,
        "ResourceRequirements" => container::resources,
        "SecurityContext" => container::security,
        "SeccompProfile" | "AppArmorProfile" => container::profile,
        "VolumeMount" => container::mount,
        "DeploymentSpec" | "ReplicaSetSpec" | "DaemonSetSpec" => workload::spec,
        "StatefulSetSpec" => stateful_set::spec,
        "DeploymentStrategy" | "StatefulSetUpdateStrategy" => workload::strategy,
        "RollingUpdateDeployment" => workload::deployment_rollout,
        "RollingUpdateDaemonSet" => workload::daemon_rollout,
        "Job" => workload::job,
        "JobSpec" => workload::job_spec,
        "CronJob" => workload::cron_job,
        "HorizontalPodAutoscalerSpec" => workload::autoscaler,
        "PodDisruptionBudgetSpec" => workload::budget,
        "Device" => device,
        "StorageClass" => storage_class,
        "NetworkPolicyPeer" => network::peer,
        "ServiceSpec" => network::service,
        "Ingress" => network::ingress,
        "HTTPIngressPath" => network::ingress_path,
        _ => return None,
    })
}

fn metadata(Place { value, at, .. }: Place, errors: &mut Errors) {
    let sizes = value["annotations"].entries().map(|(key, text)| key.len() + text.text().len());
    if sizes.sum::<usize>() > ANNOTATION_BYTES_MAX {
        errors.too_long(&at.key("annotations"), ANNOTATION_BYTES_MAX);
    }
}

fn requirement(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    match (value["operator"].text(), value["values"].items().len()) {
        ("In" | "NotIn", 0) => {
            errors.required(
                &at.key("values"),
                "must be specified when `operator` is 'In' or 'NotIn'",
            );
        }
        ("Gt" | "Lt", 0 | 2..) => {
            errors.required(
                &at.key("values"),
                "must be a single value when `operator` is 'Lt' or 'Gt'",
            );
        }
        ("Exists" | "DoesNotExist", _) => {
            let reason = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'";
            forbid(place, "values", reason, errors);
        }
        _ => {}
    }
}

/// The server drops this field unless a feature gate is on.
fn device(Place { at, .. }: Place, errors: &mut Errors) {
    errors.ignore(&at.key("nodeSelector"));
}

fn storage_class(Place { value, at, .. }: Place, errors: &mut Errors) {
    if value["reclaimPolicy"] == "" {
        errors.ignore(&at.key("reclaimPolicy"));
    }
}

fn data(Place { value, old, at }: Place, errors: &mut Errors) {
    for key in ["data", "binaryData", "immutable"] {
        if old.is_some_and(|old| old["immutable"] == true && old[key] != value[key]) {
            errors.forbidden(&at.key(key), "field is immutable when `immutable` is set");
        }
    }
    let data = &value["data"];
    let at = at.key("data");
    let length = |map: &Value| map.entries().map(|(_, text)| text.text().len()).sum::<usize>();
    let plain = if value.has("type") { length(data) / 4 * 3 } else { length(data) };
    if plain + length(&value["binaryData"]) / 4 * 3 > DATA_BYTES_MAX {
        errors.too_long(&at, DATA_BYTES_MAX);
    }
    for (key, _) in data.entries().filter(|(key, _)| value["binaryData"].has(key)) {
        let detail = "duplicate of key present in binaryData";
        errors.invalid(&Trail::Entry(&at, key), &key.as_str().into(), detail);
    }
    let needed: &[&str] = match value["type"].text() {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/basic-auth" if !data.has("username") => &["password"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        _ => &[],
    };
    for key in needed {
        match data.get(key) {
            None => errors.required(&Trail::Entry(&at, key), ""),
            // The server parses these two.
            Some(content) if key.starts_with(".docker") => errors.doubt(&at.key(key), content),
            Some(_) => {}
        }
    }
}
