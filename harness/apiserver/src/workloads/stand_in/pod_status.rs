//! A Pod's status, as a kubelet writes it. What has not changed keeps its time.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::addresses;
use super::stage::World;
use crate::workloads::read::{count, holds, set_condition, status_of};
use crate::{Object, names};

/// What the containers of a Pod are doing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Containers {
    Creating,
    Running { are_ready: bool },
    Crashing { restarts: i64 },
    Exited(u8),
}

pub(super) fn restarts(pod: &Value) -> i64 {
    count(&pod["status"]["containerStatuses"][0]["restartCount"])
}

pub(super) fn status(world: &World, pod: &Object, node: &Value, containers: Containers) -> Value {
    let spec = &pod["spec"];
    let mut status = pod["status"].clone();
    let phase = match containers {
        Containers::Creating => "Pending",
        Containers::Exited(0) => "Succeeded",
        Containers::Exited(_) => "Failed",
        _ => "Running",
    };
    status.set("phase", phase);
    status.set("observedGeneration", pod["metadata"]["generation"].clone());
    status.default_to("startTime", world.now);
    let internal = node["status"]["addresses"].items().iter().find(|it| it["type"] == "InternalIP");
    // A Node of the user's may have an address that is not on this machine.
    let host = internal.map(|it| it["address"].text()).filter(|it| it.starts_with("127."));
    let host = host.unwrap_or("127.0.0.1");
    status.set("hostIP", host);
    status.set("hostIPs", json!([{"ip": host}]));
    if containers != Containers::Creating && !status.has("podIP") {
        let address =
            if spec["hostNetwork"] == true { host.into() } else { addresses::of_pod(world, pod) };
        status.set("podIPs", json!([{"ip": address}]));
        status.set("podIP", address);
    }
    for (list, field) in
        [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")]
    {
        let each = spec[list].items().iter().map(|container| {
            let is_step = list == "initContainers" && container["restartPolicy"] != "Always";
            let doing = match containers {
                Containers::Creating => containers,
                _ if is_step => Containers::Exited(0),
                Containers::Crashing { .. } if list == "initContainers" => {
                    Containers::Running { are_ready: true }
                }
                _ => containers,
            };
            let old =
                pod["status"][field].items().iter().find(|it| it["name"] == container["name"]);
            let mut new = of_container(world, pod, container, old.unwrap_or(&Value::Null), doing);
            if is_step {
                new.set("ready", doing != Containers::Creating);
            }
            new
        });
        let mut each = Vec::from_iter(each);
        if list == "containers" {
            each.sort_by(|a, b| a["name"].text().cmp(b["name"].text()));
        }
        status.set_items(field, each);
    }
    set_conditions(world, pod, containers, &mut status);
    status
}

fn of_container(
    world: &World,
    pod: &Object,
    spec: &Value,
    old: &Value,
    doing: Containers,
) -> Value {
    let (name, image) = (spec["name"].text(), spec["image"].text());
    let is_replaced = old.has("containerID") && old["image"] != image;
    let restarts = match doing {
        Containers::Crashing { restarts } => restarts,
        _ => count(&old["restartCount"]).saturating_add(is_replaced.into()),
    };
    let is_running = matches!(doing, Containers::Running { .. });
    let mut status = json!({
        "name": name, "image": image, "imageID": "", "restartCount": restarts, "started": is_running,
        "ready": doing == Containers::Running { are_ready: true },
        "lastState": old.get("lastState").unwrap_or(&json!({})),
    });
    let key = pod.key();
    let id =
        format!("containerd://{}", hex(&[&key.namespace, &key.name, name, &restarts.to_string()]));
    let started = old["state"]["running"]["startedAt"].as_str().filter(|_| !is_replaced);
    let started = started.unwrap_or(world.now);
    let exit = |code: u8| {
        json!({"terminated": {
            "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": started, "finishedAt": world.now, "containerID": id,
        }})
    };
    let state = match doing {
        Containers::Creating if pod["spec"].has("initContainers") => {
            json!({"waiting": {"reason": "PodInitializing"}})
        }
        Containers::Creating => json!({"waiting": {"reason": "ContainerCreating"}}),
        Containers::Running { .. } => json!({"running": {"startedAt": started}}),
        Containers::Crashing { .. } => {
            if old["restartCount"] != restarts {
                status.set("lastState", exit(1));
            }
            let message = format!(
                "back-off 5m0s restarting failed container={name} pod={}_{}({})",
                key.name,
                key.namespace,
                pod.uid()
            );
            json!({"waiting": {"reason": "CrashLoopBackOff", "message": message}})
        }
        Containers::Exited(_) if old["state"].has("terminated") => old["state"].clone(),
        Containers::Exited(code) => exit(code),
    };
    status.set("state", state);
    if doing != Containers::Creating {
        let untagged = image.split('@').next().unwrap_or(image);
        let repository = untagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let repository = repository.map_or(untagged, |(repository, _)| repository);
        let made_up = || format!("sha256:{}", hex(&[image]));
        let digest = image.split_once('@').map_or_else(made_up, |(_, digest)| digest.into());
        status.set("imageID", format!("{repository}@{digest}"));
        status.set("containerID", id);
    }
    status
}

/// 64 hexadecimal digits that follow from `parts`.
fn hex(parts: &[&str]) -> String {
    let words = std::iter::successors(Some(names::digest(parts)), |it| Some(names::scramble(*it)));
    words.take(4).map(|word| format!("{word:016x}")).collect()
}

fn set_conditions(world: &World, pod: &Value, containers: Containers, status: &mut Value) {
    let spec = &pod["spec"];
    let names = |list: &str| {
        Vec::from_iter(spec[list].items().iter().map(|it| it["name"].text())).join(" ")
    };
    let is_initializing = containers == Containers::Creating && spec.has("initContainers");
    let uninitialized = is_initializing.then(|| {
        let message = format!("containers with incomplete status: [{}]", names("initContainers"));
        ("ContainersNotInitialized", message)
    });
    let unready = match containers {
        Containers::Running { are_ready: true } => None,
        Containers::Exited(0) => Some(("PodCompleted", String::new())),
        Containers::Exited(_) => Some(("PodFailed", String::new())),
        _ => {
            let message = format!("containers with unready status: [{}]", names("containers"));
            Some(("ContainersNotReady", message))
        }
    };
    let mut gates = spec["readinessGates"].items().iter().map(|it| it["conditionType"].text());
    let gated = gates.find(|gate| !holds(pod, gate)).map(|gate| {
        let message = format!("the status of pod readiness gate {gate:?} is not \"True\"");
        ("ReadinessGatesNotReady", message)
    });
    let has_no_sandbox = matches!(containers, Containers::Creating | Containers::Exited(_));
    let conditions = [
        ("PodReadyToStartContainers", has_no_sandbox.then(|| ("", String::new()))),
        ("Initialized", uninitialized),
        ("Ready", unready.clone().or(gated)),
        ("ContainersReady", unready),
        ("PodScheduled", None),
    ];
    let order = conditions.each_ref().map(|(kind, _)| *kind);
    for (kind, why_not) in conditions {
        let mut condition =
            json!({"type": kind, "status": status_of(why_not.is_none()), "lastProbeTime": null});
        let (reason, message) = why_not.unwrap_or_default();
        condition.set("reason", Some(reason).filter(|it| !it.is_empty()));
        condition.set("message", Some(message).filter(|it| !it.is_empty()));
        set_condition(status, condition, world.now);
    }
    // The conditions of others come first.
    let place = |it: &Value| order.iter().position(|kind| it["type"] == *kind);
    status.items_mut("conditions").sort_by_key(place);
}
