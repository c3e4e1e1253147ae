//! The server's defaults that depend on other fields. Each function is given a decoded struct.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::fill::{fill, items};
use crate::json::Json;
use crate::quantity::Quantity;
use crate::schema::format::matcher;

pub(super) fn of(type_name: &str) -> Option<fn(&mut Value)> {
    Some(match type_name {
        "apps/v1.DaemonSetUpdateStrategy" | "apps/v1.DeploymentStrategy" => strategy,
        "apps/v1.StatefulSetSpec" => stateful_set,
        "apps/v1.StatefulSetUpdateStrategy" => stateful_strategy,
        "batch/v1.Job" => job,
        "core/v1.Container" | "core/v1.EphemeralContainer" => container,
        "core/v1.Namespace" => namespace,
        "core/v1.Pod" => pod,
        "core/v1.PodSpec" => pod_spec,
        "core/v1.ResourceRequirements" | "core/v1.VolumeResourceRequirements" => resources,
        "core/v1.Secret" => secret,
        "core/v1.ServicePort" => service_port,
        "core/v1.ServiceSpec" => service,
        "core/v1.Volume" => volume,
        "networking/v1.NetworkPolicySpec" => network_policy,
        "rbac/v1.Subject" => subject,
        _ => return super::other_defaults::of(type_name),
    })
}

fn strategy(strategy: &mut Value) {
    if strategy["type"] == "RollingUpdate" {
        fill(strategy, "rollingUpdate", json!({}));
    }
}

fn stateful_set(spec: &mut Value) {
    for claim in items(spec, "volumeClaimTemplates").filter(|claim| claim.is_object()) {
        claim["apiVersion"] = "v1".into();
        claim["kind"] = "PersistentVolumeClaim".into();
    }
}

fn stateful_strategy(strategy: &mut Value) {
    if !strategy.has("type") {
        strategy["type"] = "RollingUpdate".into();
        fill(strategy, "rollingUpdate", json!({}));
    }
}

fn job(job: &mut Value) {
    let labels = job["spec"]["template"]["metadata"]["labels"].clone();
    if !labels.is_null() {
        fill(&mut job["metadata"], "labels", labels);
    }
    let spec = &mut job["spec"];
    if !spec.has("parallelism") {
        fill(spec, "completions", 1);
    }
    fill(spec, "parallelism", 1);
    fill(spec, "backoffLimit", if spec.has("backoffLimitPerIndex") { i32::MAX } else { 6 });
    fill(spec, "completionMode", "NonIndexed");
    fill(spec, "suspend", false);
    fill(spec, "manualSelector", false);
    let policy = if spec.has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    fill(spec, "podReplacementPolicy", policy);
}

fn container(container: &mut Value) {
    let is_latest = matcher!(
        r"^([a-zA-Z0-9]([-.a-zA-Z0-9]*[a-zA-Z0-9])?(:[0-9]+)?/)?([a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*)(:latest(@sha256:[0-9a-f]{64})?)?$"
    );
    if !container.has("imagePullPolicy") {
        let image = container["image"].text();
        let is_id = image.len() == 64 && image.bytes().all(|byte| byte.is_ascii_hexdigit());
        let always = is_latest(image) && !is_id && image.len() <= 237;
        container["imagePullPolicy"] = if always { "Always" } else { "IfNotPresent" }.into();
    }
}

fn namespace(namespace: &mut Value) {
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        namespace["metadata"]["labels"]["kubernetes.io/metadata.name"] = name;
    }
}

fn pod(pod: &mut Value) {
    let spec = &mut pod["spec"];
    fill(spec, "enableServiceLinks", true);
    let host_network = spec["hostNetwork"] == true;
    for list in ["containers", "initContainers"] {
        for container in items(spec, list) {
            for (name, limit) in container["resources"]["limits"].clone().entries() {
                fill(&mut container["resources"]["requests"], name, limit.clone());
            }
            if host_network {
                for port in items(container, "ports") {
                    fill(port, "hostPort", port["containerPort"].clone());
                }
            }
        }
    }
}

fn pod_spec(spec: &mut Value) {
    // Unless a feature gate is on, the server keeps it only in init containers.
    for container in items(spec, "containers") {
        container.remove("restartPolicy");
    }
    if let Some(name) = spec.get("serviceAccountName").or(spec.get("serviceAccount")).cloned() {
        spec["serviceAccountName"] = name.clone();
        spec["serviceAccount"] = name;
    }
}

fn resources(resources: &mut Value) {
    for side in ["limits", "requests"] {
        for (_, value) in
            resources.get_mut(side).and_then(Value::as_object_mut).into_iter().flatten()
        {
            if let Some(quantity) = Quantity::parse(value.text()) {
                *value = quantity.in_thousandths().to_string().into();
            }
        }
    }
}

fn secret(secret: &mut Value) {
    for (key, text) in secret.remove("stringData").unwrap_or_default().entries() {
        secret["data"][key] = BASE64_STANDARD.encode(text.text()).into();
    }
}

fn service_port(port: &mut Value) {
    if port["targetPort"].is_zero() {
        port["targetPort"] = port["port"].clone();
    }
}

fn service(spec: &mut Value) {
    if spec["sessionAffinity"] == "ClientIP" {
        fill(&mut spec["sessionAffinityConfig"]["clientIP"], "timeoutSeconds", 10800);
    } else if spec["sessionAffinity"] == "None" {
        spec.remove("sessionAffinityConfig");
    }
    if is_external(spec) {
        fill(spec, "externalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "ExternalName" {
        spec.remove("internalTrafficPolicy");
    } else {
        fill(spec, "internalTrafficPolicy", "Cluster");
    }
    if spec["type"] == "LoadBalancer" {
        fill(spec, "allocateLoadBalancerNodePorts", true);
    }
}

pub(super) fn is_external(spec: &Value) -> bool {
    matches!(spec["type"].text(), "LoadBalancer" | "NodePort")
        || (spec["type"] == "ClusterIP" && spec.has("externalIPs"))
}

fn volume(volume: &mut Value) {
    if volume.entries().all(|(key, _)| key == "name") {
        volume["emptyDir"] = json!({});
    }
}

fn network_policy(spec: &mut Value) {
    let types = if spec.has("egress") { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) };
    fill(spec, "policyTypes", types);
}

fn subject(subject: &mut Value) {
    if matches!(subject["kind"].text(), "User" | "Group") {
        fill(subject, "apiGroup", "rbac.authorization.k8s.io");
    }
}
