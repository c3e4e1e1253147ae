//! Signs that a real controller manager has yet to react. It does not say so itself.

use crashloop_manifest::json::Json;

use super::mirror::Mirror;
use crate::Object;
use crate::resource::NAMESPACES;
use crate::workloads::read::{
    controller_key, count, has_ended, holds, is_active, is_controlled_by, is_finished, is_ready,
};
use crate::workloads::resources::*;
use crate::workloads::stand_in::Objects;

/// Whether a controller is about to write `object`, or something that it owns.
pub(super) fn is_lagging(mirror: &Mirror, object: &Object) -> bool {
    let (resource, status) = (object.key().resource.as_str(), &object["status"]);
    if controller_key(object).is_some_and(|owner| !mirror.contains_key(&owner)) {
        return !object.is_terminating();
    }
    let owned = |resource| mirror.all(resource).filter(|it| is_controlled_by(it, object));
    let pods = |holds: fn(&Object) -> bool| owned(PODS).filter(|pod| holds(pod)).count() as i64;
    let differs = |field: &str, actual: i64| count(&status[field]) != actual;
    let is_unseen = differs("observedGeneration", count(&object["metadata"]["generation"]));
    let is_serving: fn(&Object) -> bool = |pod| is_active(pod) && is_ready(pod);
    match resource {
        NAMESPACES if object.is_terminating() => {
            let is_held = holds(object, "NamespaceFinalizersRemaining")
                || mirror.all(PODS).any(|pod| pod.key().namespace == object.key().name);
            !status.has("conditions") || !is_held
        }
        DEPLOYMENTS => {
            let total = |field| owned(REPLICA_SETS).map(|it| count(&it["status"][field])).sum();
            let counts = ["replicas", "readyReplicas", "availableReplicas"];
            is_unseen || counts.into_iter().any(|field| differs(field, total(field)))
        }
        REPLICA_SETS | REPLICATION_CONTROLLERS => {
            let is_scaling = differs("replicas", count(&object["spec"]["replicas"]))
                && !holds(object, "ReplicaFailure")
                && !object.is_terminating();
            is_unseen
                || is_scaling
                || differs("replicas", pods(is_active))
                || differs("readyReplicas", pods(is_serving))
        }
        STATEFUL_SETS => {
            is_unseen
                || differs("replicas", pods(|_| true))
                || differs("readyReplicas", pods(|pod| is_ready(pod)))
        }
        DAEMON_SETS => {
            let ready = count(&status["numberReady"]);
            let is_surging = pods(|_| true) > count(&status["desiredNumberScheduled"]);
            is_unseen
                || pods(|_| true) < count(&status["desiredNumberScheduled"])
                || !(is_surging || ready == pods(|pod| is_ready(pod)))
        }
        JOBS if !is_finished(object) && object["spec"]["managedBy"].is_null() => {
            let stopping = pods(|pod| pod.is_terminating() && !has_ended(pod));
            let is_idle = object["spec"]["suspend"] == true || object["spec"]["parallelism"] == 0;
            !status.has("ready")
                || !status["uncountedTerminatedPods"].is_zero()
                || differs("active", pods(is_active))
                || differs("ready", pods(is_serving))
                || differs("terminating", stopping)
                || (pods(is_active) + stopping == 0 && !is_idle && !object.is_terminating())
        }
        BUDGETS => is_unseen && !status.has("conditions"),
        _ => false,
    }
}
