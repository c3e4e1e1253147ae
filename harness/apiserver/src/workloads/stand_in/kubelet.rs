//! The life of a Pod. No container runs: each does what a healthy one would, or what a fault says.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::pod_status::{Containers, restarts, status};
use super::scheduler::{Placement, new_node, place};
use super::stage::{Stage, Timer, World, Write};
use crate::workloads::fault::WorkloadFault::{self, *};
use crate::workloads::read::{controller_key, count, has_ended, is_ready, node_of, set_condition};
use crate::workloads::resources::{JOBS, NODES};
use crate::{Key, Object};

/// A crash loop stays at this count, as if its back-off never ended.
const RESTARTS_MAX: i64 = 7;
/// These are for a Job that is allowed to fail for ever, and for a program that makes it anew.
const JOB_RESTARTS_MAX: i64 = 127;
const FAILURES_OF_ONE_JOB_MAX: i64 = 12;
const FAILURES_OF_ALL_JOBS_MAX: usize = 100;
/// The exit code of a process that SIGTERM has ended.
const TERMINATED: u8 = 143;

pub(super) fn next(world: &World, pod: &Object) -> Stage {
    let node = world.objects.get(&Key::new(NODES, "", node_of(pod)));
    let has_started = pod["status"].has("containerStatuses");
    if pod.is_terminating() {
        return Stage::of(stop(world, pod, node));
    }
    if has_ended(pod) || has_foreign_status(pod) || (has_started && world.is_installed(pod)) {
        return Stage::default();
    }
    let placement = match node {
        Some(node) => Placement::Existing(node.clone()),
        // Its Node has been deleted.
        None if has_started => return Stage::of([Write::Delete(pod.clone())]),
        None if !node_of(pod).is_empty() => match new_node(world, pod, &Value::Null) {
            Some(node) => Placement::New(node),
            None => return Stage::default(),
        },
        None if pod["spec"].has("schedulingGates") => {
            let why = "Scheduling is blocked due to non-empty scheduling gates";
            return Stage::of(not_scheduled(world, pod, "SchedulingGated", why));
        }
        None if world.strikes(Unschedulable, pod) => {
            let writes = Vec::from_iter(unschedulable(world, pod, "Insufficient cpu"));
            return Stage { writes, fault: Some(Unschedulable) };
        }
        None => place(world, pod),
    };
    let (node, mut writes): (&Value, _) = match &placement {
        Placement::Existing(node) => (node, Vec::new()),
        Placement::New(node) => (node, vec![Write::Create(node.clone())]),
        Placement::Nowhere(why) => return Stage::of(unschedulable(world, pod, why)),
    };
    if node_of(pod).is_empty() {
        writes.push(Write::Bind(pod.clone(), node["metadata"]["name"].text().into()));
    }
    let (containers, fault) =
        if is_of_job(pod) { next_of_task(world, pod) } else { next_of_server(world, pod) };
    let status = status(world, pod, node, containers);
    if status != pod["status"] {
        writes.push(Write::Status(pod.clone(), status));
    } else {
        writes.extend(become_available(world, pod));
    }
    Stage { writes, fault }
}

fn is_of_job(pod: &Object) -> bool {
    controller_key(pod).is_some_and(|it| it.resource == JOBS)
}

/// For a Pod that is meant to keep running.
fn next_of_server(world: &World, pod: &Object) -> (Containers, Option<WorkloadFault>) {
    if !pod["status"].has("containerStatuses") {
        (Containers::Creating, None)
    } else if pod["spec"]["restartPolicy"] != "Never" && world.strikes(CrashLoop, pod) {
        (crash(pod, RESTARTS_MAX), Some(CrashLoop))
    } else if world.strikes(Unready, pod) {
        (Containers::Running { are_ready: false }, Some(Unready))
    } else {
        (run(pod), None)
    }
}

/// For a Pod of a Job. One that fails does so in one stage, since a Job may take many to give up.
fn next_of_task(world: &World, pod: &Object) -> (Containers, Option<WorkloadFault>) {
    let job: &Value = world.controller_of(pod).map_or(&Value::Null, |job| job);
    let fails = world.strikes(JobFails, pod);
    let may_fail = count(&job["status"]["failed"]) < FAILURES_OF_ONE_JOB_MAX
        && world.memory.job_failures < FAILURES_OF_ALL_JOBS_MAX;
    let is_long = world.has_long_jobs && !job["spec"].has("activeDeadlineSeconds");
    let running = Containers::Running { are_ready: true };
    if fails && pod["spec"]["restartPolicy"] != "Never" {
        (crash(pod, JOB_RESTARTS_MAX), Some(JobFails))
    } else if fails && may_fail {
        (Containers::Exited(1), Some(JobFails))
    } else if !pod["status"].has("containerStatuses") {
        (Containers::Creating, None)
    } else if world.strikes(JobHangs, pod) {
        (running, Some(JobHangs))
    } else if fails || is_long || !is_running(pod) {
        (running, None)
    } else {
        (Containers::Exited(0), None)
    }
}

fn is_running(pod: &Value) -> bool {
    pod["status"]["containerStatuses"][0]["state"].has("running")
}

/// Containers with no probe are ready as soon as they run.
fn run(pod: &Value) -> Containers {
    let mut containers = pod["spec"]["containers"].items().iter();
    let is_probed = containers.any(|it| it.has("readinessProbe") || it.has("startupProbe"));
    Containers::Running { are_ready: is_running(pod) || !is_probed }
}

/// The count doubles, so that few stages reach the thresholds that programs look for.
fn crash(pod: &Value, restarts_max: i64) -> Containers {
    let least = restarts(pod).saturating_add(is_running(pod).into());
    let doubled = restarts(pod).saturating_mul(2).saturating_add(1);
    Containers::Crashing { restarts: doubled.min(restarts_max).max(least) }
}

fn become_available(world: &World, pod: &Object) -> Option<Write> {
    let seconds = count(&world.controller_of(pod)?["spec"]["minReadySeconds"]);
    let is_waiting = seconds > 0 && is_ready(pod) && !world.memory.available.contains(pod.uid());
    is_waiting.then(|| Write::Expire(pod.clone(), Timer::MinReady(seconds)))
}

/// The end of the grace period. A server shuts down cleanly, and a task is cut short.
fn stop(world: &World, pod: &Object, node: Option<&Object>) -> Vec<Write> {
    let mut writes = Vec::new();
    if !has_ended(pod) && !has_foreign_status(pod) {
        let code = if is_running(pod) && !is_of_job(pod) { 0 } else { TERMINATED };
        let last = match node {
            Some(node) => status(world, pod, node, Containers::Exited(code)),
            None => {
                let mut status = pod["status"].clone();
                status.set("phase", "Failed");
                status
            }
        };
        writes.push(Write::Status(pod.clone(), last));
    }
    if count(&pod["metadata"]["deletionGracePeriodSeconds"]) > 0 {
        writes.push(Write::Delete(pod.clone()));
    }
    writes
}

fn unschedulable(world: &World, pod: &Object, why: &str) -> Option<Write> {
    let nodes = world.objects.all(NODES).count();
    not_scheduled(world, pod, "Unschedulable", &format!("0/{nodes} nodes are available: {why}."))
}

fn not_scheduled(world: &World, pod: &Object, reason: &str, message: &str) -> Option<Write> {
    let mut status = pod["status"].clone();
    let condition = json!({
        "type": "PodScheduled", "status": "False", "reason": reason, "message": message,
        "lastProbeTime": null,
    });
    set_condition(&mut status, condition, world.now);
    (status != pod["status"]).then(|| Write::Status(pod.clone(), status))
}

/// Whether someone else has said what state the Pod is in, as a program that plays the kubelet does.
fn has_foreign_status(pod: &Value) -> bool {
    pod["metadata"]["managedFields"].items().iter().any(|entry| {
        let fields = &entry["fieldsV1"]["f:status"];
        let sets_readiness = fields["f:conditions"][r#"k:{"type":"Ready"}"#].has("f:status");
        entry["subresource"] == "status"
            && entry["manager"] != "kubelet"
            && (fields.has("f:phase") || fields.has("f:containerStatuses") || sets_readiness)
    })
}
