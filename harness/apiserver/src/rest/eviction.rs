//! `pods/eviction`: a delete that a PodDisruptionBudget may refuse. Only the budget's status counts.

use bytes::Bytes;
use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;
use http::Response;
use serde_json::{Value, json};

use super::posted::{set_condition, success};
use super::{DeleteOptions, Request};
use crate::fields::Manager;
use crate::status::Cause;
use crate::webhooks::Outcome;
use crate::{ApiServer, Key, Object, Status};

const BUDGETS: &str = "poddisruptionbudgets.policy";
const DISRUPTED_PODS_MAX: usize = 2000;
const RETRY_AFTER_SECONDS: u32 = 10;

impl ApiServer {
    pub(super) fn serve_eviction(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let eviction = self.admit_posted(request, "policy/v1", "Eviction")?;
        if eviction["metadata"]["name"] != request.call.name {
            let why = "name in URL does not match name in Eviction object";
            return Err(Status::bad_request(why).into());
        }
        let mut options = DeleteOptions::of_value(eviction["deleteOptions"].clone())?;
        options.is_dry_run |= request.is_dry_run;
        let (key, now) = (request.key(), request.attempt.timestamp());
        let mut pod = self.get(&key).cloned().ok_or_else(|| Status::not_found(&key))?;
        if let Some(budget) = self.budget_to_charge(&pod)? {
            check_allows(&budget)?;
            if !options.is_dry_run {
                self.charge(&budget, &key.name, &now);
            }
        }
        // As on a real server, the budget stays charged if this fails.
        options.check_preconditions(&pod)?;
        if !options.is_dry_run {
            let mut marked = pod.to_value();
            let condition = json!({
                "type": "DisruptionTarget", "status": "True", "lastProbeTime": null,
                "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting",
            });
            set_condition(marked.slot("status"), condition, &now);
            pod = self.commit(key, marked);
        }
        self.remove(&pod, &options);
        Ok(success())
    }

    /// `None` if the Pod's going costs no budget anything.
    fn budget_to_charge(&self, pod: &Object) -> Result<Option<Object>, Status> {
        let phase = pod["status"]["phase"].text();
        if pod.is_terminating() || matches!(phase, "Pending" | "Succeeded" | "Failed") {
            return Ok(None);
        }
        let covers = |budget: &&Object| {
            let selector = Some(&budget["spec"]["selector"]).filter(|it| !it.is_null());
            selector
                .and_then(LabelSelector::parse)
                .is_some_and(|it| it.matches(&pod["metadata"]["labels"]))
        };
        let mut budgets = self.list(BUDGETS, &pod.key().namespace).filter(covers);
        let Some(budget) = budgets.next() else { return Ok(None) };
        if budgets.next().is_some() {
            return Err(Status::unclassified(
                "This pod has more than one PodDisruptionBudget, which the eviction subresource \
                 does not support.",
            ));
        }
        let mut conditions = pod["status"]["conditions"].items().iter();
        let is_ready = conditions.any(|it| it["type"] == "Ready" && it["status"] == "True");
        let lets_unready_go = budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
            || (1..=count(budget, "currentHealthy")).contains(&count(budget, "desiredHealthy"));
        Ok((is_ready || !lets_unready_go).then(|| budget.clone()))
    }

    fn charge(&mut self, budget: &Object, pod: &str, now: &str) {
        let (mut charged, left) = (budget.to_value(), count(budget, "disruptionsAllowed") - 1);
        let status = charged.slot("status");
        status.set("disruptionsAllowed", left);
        status.slot("disruptedPods").set(pod, now);
        if left == 0 {
            let condition = json!({
                "type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods",
                "message": "", "observedGeneration": status["observedGeneration"],
            });
            set_condition(status, condition, now);
        }
        if let Some(resource) = self.catalog.stored(BUDGETS) {
            let manager = Manager::new(resource, "kube-apiserver", "status", now.to_owned());
            manager.record_update(Some(budget), &mut charged);
        }
        self.commit(budget.key().clone(), charged);
    }
}

fn count(budget: &Value, field: &str) -> i64 {
    budget["status"][field].as_i64().unwrap_or(0)
}

fn check_allows(budget: &Object) -> Result<(), Status> {
    let name = &budget.key().name;
    let refusal = |why: String| {
        let message = "Cannot evict pod as it would violate the pod's disruption budget.";
        let cause =
            Cause::new("DisruptionBudget", "", format!("The disruption budget {name} {why}"));
        Status::new(429, "TooManyRequests", message).caused_by(&[cause])
    };
    if count(budget, "observedGeneration") < budget["metadata"]["generation"].as_i64().unwrap_or(0)
    {
        let why = "is still being processed by the server.".to_owned();
        return Err(refusal(why).retry_after(RETRY_AFTER_SECONDS));
    }
    if budget["status"]["disruptedPods"].entries().count() > DISRUPTED_PODS_MAX {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        return Err(Status::forbidden(&Key::new("poddisruptionbudget.policy", "", name), why));
    }
    let [allowed, wanted, healthy] =
        ["disruptionsAllowed", "desiredHealthy", "currentHealthy"].map(|it| count(budget, it));
    match allowed {
        1.. => Ok(()),
        _ => Err(refusal(format!("needs {wanted} healthy pods and has {healthy} currently"))),
    }
}
