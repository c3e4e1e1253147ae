//! The defaults of types whose rules we do not know, and which `rules.txt` therefore leaves out.

use serde_json::{Value, json};

use super::fill::fill;
use crate::json::Json;

pub(super) fn of(type_name: &str) -> Option<fn(&mut Value)> {
    Some(match type_name {
        "admissionregistration/v1.MatchResources" => |it| {
            fill(it, "matchPolicy", "Equivalent");
            fill_all(it, &json!({"namespaceSelector": {}, "objectSelector": {}}));
        },
        "admissionregistration/v1.ValidatingAdmissionPolicySpec" => {
            |it| fill(it, "failurePolicy", "Fail")
        }
        "autoscaling/v2.HorizontalPodAutoscalerSpec" => autoscaler,
        "core/v1.LimitRangeItem" => limit,
        "core/v1.PersistentVolumeSpec" => |it| {
            fill(it, "persistentVolumeReclaimPolicy", "Retain");
            fill(it, "volumeMode", "Filesystem");
        },
        "core/v1.ReplicationController" => replication_controller,
        "discovery/v1.EndpointPort" => |it| fill_all(it, &json!({"name": "", "protocol": "TCP"})),
        "networking/v1.IngressClassParametersReference" => |it| fill(it, "scope", "Cluster"),
        "resource/v1.DeviceSubRequest" | "resource/v1.ExactDeviceRequest" => device_request,
        "scheduling/v1.PriorityClass" => |it| fill(it, "preemptionPolicy", "PreemptLowerPriority"),
        "storage/v1.CSIDriverSpec" => driver,
        _ => return None,
    })
}

fn fill_all(object: &mut Value, defaults: &Value) {
    defaults.entries().for_each(|(key, default)| fill(object, key, default.clone()));
}

fn autoscaler(spec: &mut Value) {
    let target = json!({"type": "Utilization", "averageUtilization": 80});
    let metric = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
    fill(spec, "metrics", [metric]);
    if let Some(behavior) = spec.get_mut("behavior") {
        let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
        let rules = |policies: &[Value]| json!({"selectPolicy": "Max", "policies": policies});
        fill_all(&mut behavior["scaleUp"], &rules(&[policy("Pods", 4), policy("Percent", 100)]));
        fill(&mut behavior["scaleUp"], "stabilizationWindowSeconds", 0);
        fill_all(&mut behavior["scaleDown"], &rules(&[policy("Percent", 100)]));
    }
}

fn limit(item: &mut Value) {
    if item["type"] != "Container" {
        return;
    }
    let sources = [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")];
    for (to, from) in sources {
        if let Some(amounts) = item.get(from).cloned() {
            fill_all(&mut item[to], &amounts);
        }
    }
}

fn replication_controller(controller: &mut Value) {
    if let Some(labels) = controller["spec"]["template"]["metadata"].get("labels").cloned() {
        fill(&mut controller["spec"], "selector", labels.clone());
        fill(&mut controller["metadata"], "labels", labels);
    }
}

fn device_request(request: &mut Value) {
    fill(request, "allocationMode", "ExactCount");
    if request["allocationMode"] == "ExactCount" {
        fill(request, "count", 1);
    }
}

fn driver(spec: &mut Value) {
    let defaults = json!({
        "attachRequired": true, "fsGroupPolicy": "ReadWriteOnceWithFSType", "podInfoOnMount": false,
        "requiresRepublish": false, "seLinuxMount": false, "storageCapacity": false,
        "volumeLifecycleModes": ["Persistent"],
    });
    fill_all(spec, &defaults);
}
