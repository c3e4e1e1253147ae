//! What a new Pod is given.

use crashloop_manifest::apply_service_account;
use serde_json::{Value, json};

use crate::rest::Request;
use crate::{ApiServer, Key, Status, names};
use crashloop_manifest::json::Json;

const PRIORITY_CLASSES: &str = "priorityclasses.scheduling.k8s.io";

/// The plugins ServiceAccount, RuntimeClass, Priority and DefaultTolerationSeconds.
pub(super) fn admit(server: &ApiServer, request: &Request, pod: &mut Value) -> Result<(), Status> {
    let account = service_account(server, &request.call.namespace, pod)?;
    apply_service_account(pod, account, &names::suffix(!request.attempt.serial, 5));
    check_runtime_class(server, pod)?;
    let class_name = pod["spec"]["priorityClassName"].text();
    let class = server.list(PRIORITY_CLASSES, "").find(|class| match class_name {
        "" => class["globalDefault"] == true,
        name => class.key().name == name,
    });
    let priority = match (class, class_name) {
        (Some(class), _) => class["value"].as_i64().unwrap_or(0),
        (None, "") => 0,
        (None, name) => {
            return Err(forbidden(pod, &format!("no PriorityClass with name {name} was found")));
        }
    };
    let spec = pod.slot("spec");
    spec.set("priority", priority);
    let policy = class.and_then(|class| class["preemptionPolicy"].as_str());
    spec.set("preemptionPolicy", policy.unwrap_or("PreemptLowerPriority"));
    if let Some(class) = class {
        spec.set("priorityClassName", class.key().name.as_str());
    }
    tolerate_lost_nodes(spec);
    Ok(())
}

/// An update that leaves out what the plugins added gets it back.
pub(super) fn readmit(pod: &mut Value, old: &Value) {
    let spec = pod.slot("spec");
    for field in ["priority", "preemptionPolicy"] {
        if spec[field].is_null() {
            spec.copy_field(field, &old["spec"]);
        }
    }
    tolerate_lost_nodes(spec);
}

fn tolerate_lost_nodes(spec: &mut Value) {
    let mut tolerations = spec["tolerations"].items().to_vec();
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |it: &Value| {
            [taint, ""].contains(&it["key"].text())
                && ["NoExecute", ""].contains(&it["effect"].text())
        };
        if !tolerations.iter().any(covers) {
            tolerations.push(json!({"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}));
        }
    }
    spec.set_items("tolerations", tolerations);
}

fn service_account<'a>(
    server: &'a ApiServer,
    namespace: &str,
    pod: &Value,
) -> Result<&'a Value, Status> {
    let name = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
    match server.get(&Key::new("serviceaccounts", namespace, name)) {
        Some(account) => Ok(account),
        // The real plugin waits for this one, which every cluster is about to create.
        None if name == "default" => Ok(&Value::Null),
        None => {
            let why = format!(
                "error looking up service account {namespace}/{name}: serviceaccount {name:?} not found"
            );
            Err(forbidden(pod, &why))
        }
    }
}

fn check_runtime_class(server: &ApiServer, pod: &Value) -> Result<(), Status> {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str() else { return Ok(()) };
    match server.get(&Key::new("runtimeclasses.node.k8s.io", "", name)) {
        None => Err(forbidden(pod, &format!("pod rejected: RuntimeClass {name:?} not found"))),
        Some(class) if class["overhead"].is_null() && class["scheduling"].is_null() => Ok(()),
        Some(_) => {
            Err(Status::unmodelled(&format!("the effect of the RuntimeClass {name} on pods")))
        }
    }
}

fn forbidden(pod: &Value, why: &str) -> Status {
    let metadata = &pod["metadata"];
    let name = metadata["name"].as_str().unwrap_or(metadata["generateName"].text());
    Status::forbidden(&Key::new("pods", "", name), why)
}

pub(super) fn prepare(pod: &mut Value) {
    let containers =
        pod["spec"]["containers"].items().iter().chain(pod["spec"]["initContainers"].items());
    let bounds = containers.flat_map(|container| {
        let bound = |kind: &str, name: &str| {
            container["resources"][kind][name].as_str().filter(|it| *it != "0")
        };
        ["cpu", "memory"].map(|name| (bound("requests", name), bound("limits", name)))
    });
    let bounds: Vec<_> = bounds.collect();
    let class = if bounds.iter().all(|bound| *bound == (None, None)) {
        "BestEffort"
    } else if bounds.iter().all(|(request, limit)| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    };
    pod.set("status", json!({"phase": "Pending", "qosClass": class}));
}
