//! The status of a PodDisruptionBudget, by which evictions are allowed or refused.

use std::collections::BTreeMap;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::workloads::read::{
    controller_key, controller_of, count, is_ready, labels, scaled, selector, set_condition,
    status_of,
};
use crate::workloads::resources::{DEPLOYMENTS, PODS, REPLICA_SETS};
use crate::{ApiServer, Object};

impl ApiServer {
    pub(super) fn sync_budget(&mut self, budget: &Object) {
        let selector = selector(&budget["spec"]["selector"]);
        let pods = self.list(PODS, &budget.key().namespace);
        let pods = pods.filter(|pod| selector.as_ref().is_some_and(|it| it.matches(labels(pod))));
        let pods = Vec::from_iter(pods);
        let mut status = budget["status"].clone();
        let (allowed, reason, message) = match self.demand(&budget["spec"], &pods) {
            Ok((expected, desired)) => {
                // A Pod whose eviction was allowed counts as gone, until it is seen to be going.
                let mut disrupted = Value::Null;
                let mut healthy = 0;
                for pod in pods.iter().filter(|pod| !pod.is_terminating()) {
                    match status["disruptedPods"].get(&pod.key().name) {
                        Some(time) => disrupted.set(&pod.key().name, time.clone()),
                        None => healthy += i64::from(is_ready(pod)),
                    }
                }
                status.set("disruptedPods", disrupted);
                status.set("expectedPods", expected);
                status.set("desiredHealthy", desired);
                status.set("currentHealthy", healthy);
                status.set("observedGeneration", budget["metadata"]["generation"].clone());
                let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };
                let reason = if allowed > 0 { "SufficientPods" } else { "InsufficientPods" };
                (allowed, reason, String::new())
            }
            Err(why) => (0, "SyncFailed", why),
        };
        status.set("disruptionsAllowed", allowed);
        let mut condition = json!({
            "type": "DisruptionAllowed", "status": status_of(allowed > 0), "reason": reason,
            "message": message,
        });
        condition.copy_field("observedGeneration", &status);
        set_condition(&mut status, condition, &self.now());
        self.put_status(budget, status);
    }

    /// Gives up waiting for the deletion of the Pods whose eviction was allowed.
    pub(in crate::workloads) fn forget_disruptions(&mut self, budget: &Object) {
        let mut status = budget["status"].clone();
        status.remove("disruptedPods");
        self.put_status(budget, status);
    }

    /// How many Pods are expected, and how many of them must be healthy.
    fn demand(&self, spec: &Value, pods: &[&Object]) -> Result<(i64, i64), String> {
        let (least, most_down) = (&spec["minAvailable"], &spec["maxUnavailable"]);
        if least.is_number() {
            return Ok((pods.len() as i64, count(least)));
        }
        if least.is_null() && most_down.is_null() {
            return Ok((0, 0));
        }
        let mut scales = BTreeMap::new();
        for pod in pods.iter().filter(|pod| controller_of(pod).is_some()) {
            let (uid, scale) = self.scale_behind(pod)?;
            scales.insert(uid, scale);
        }
        let expected = scales.values().sum::<i64>().min(i32::MAX.into());
        let desired = match least {
            Value::Null => (expected - scaled(most_down, expected, true)).max(0),
            _ => scaled(least, expected, true),
        };
        Ok((expected, desired))
    }

    /// The uid and the replicas of the workload that a Pod belongs to.
    fn scale_behind(&self, pod: &Object) -> Result<(&str, i64), String> {
        let none = || format!("found no controllers for pod {:?}", pod.key().name);
        let reference = controller_of(pod).ok_or_else(none)?;
        let owner = self.owner_key(pod.key(), reference).and_then(|key| self.get(&key));
        let owner = owner.filter(|it| reference["uid"] == it.uid()).ok_or_else(none)?;
        let above = controller_key(owner).filter(|_| owner.key().resource == REPLICA_SETS);
        let deployment =
            above.filter(|key| key.resource == DEPLOYMENTS).and_then(|it| self.get(&it));
        let owner = deployment.unwrap_or(owner);
        let resource = &owner.key().resource;
        let scale = self.catalog.stored(resource).and_then(|it| it.kind.scale.as_ref());
        let scale =
            scale.ok_or_else(|| format!("{resource} does not implement the scale subresource"))?;
        let replicas = scale.spec_replicas.get(owner).map_or(0, count);
        Ok((owner.uid(), replicas.clamp(0, i32::MAX.into())))
    }
}
