//! The end of a run: waiting for the controller to settle, and recording what it left.

use crashloop_core::Trouble;
use serde_json::Value;

use crate::capture::Capture;
use crate::executor::StepExecutor;
use crate::name::refers_to;
use crate::overrun::is_overrun;
use crate::state::{JUDGE, Life, State};
use crate::told::Told;
use crate::user::is_terminating;
use crate::{Disturbance, Fact, ObjectName, Snapshot, Step};
use crashloop_apiserver::Key;
use crashloop_manifest::json::Json;

impl StepExecutor<'_> {
    pub async fn settle(&mut self) -> Result<(), Trouble> {
        let proxy = self.proxy;
        if !self.has_settled().await {
            return Ok(());
        }
        let mut objects = self.user.list_all().await?;
        let snapshot = self.snapshot(&objects).await;
        let drifted = self.tampering.as_ref().map(|it| it.outcome(&objects, &snapshot));
        proxy.record(JUDGE, Fact::Settled(snapshot));
        drifted.into_iter().for_each(|drifted| proxy.record(JUDGE, Fact::Drifted(drifted)));
        if !proxy.state().allows_refusals {
            let refused = proxy.state().refusals.at_end(&objects);
            refused.into_iter().for_each(|refused| proxy.record(JUDGE, Fact::Refused(refused)));
        }
        if self.stuck(&objects).is_empty() {
            return Ok(());
        }
        // A finalizer may legitimately wait for objects that use this one, so delete those too.
        let names = objects.iter().filter(|(_, object)| !is_terminating(object));
        let others: Vec<_> = names.map(|(_, object)| ObjectName::of(object)).collect();
        let mut has_deleted = false;
        for name in others.iter().filter(|name| self.user.applied.contains_key(name)) {
            has_deleted |= self.user.delete(name).await?.is_ok();
        }
        if has_deleted {
            proxy.state().traffic.recount(proxy.host.now());
            if !self.has_settled().await {
                return Ok(());
            }
            objects = self.user.list_all().await?;
        }
        self.stuck(&objects).into_iter().for_each(|fact| proxy.record(JUDGE, fact));
        Ok(())
    }

    pub async fn snapshot(&self, objects: &[(Key, Value)]) -> Snapshot {
        let pods = self.user.own_pods().await;
        let state = self.proxy.state();
        let capture = Capture {
            write_log: &state.write_log,
            refusals: &state.refusals,
            settings: &self.proxy.settings,
            has_workloads: self.proxy.workloads.is_some(),
        };
        capture.snapshot(objects, &pods)
    }

    async fn has_settled(&mut self) -> bool {
        let proxy = self.proxy;
        let timeouts = &proxy.settings.timeouts;
        let began = proxy.host.now();
        let limit = began + timeouts.settle_max;
        proxy.state().write_log.moving.after =
            Some(began + timeouts.age.max(timeouts.settle_max) / 2);
        if !timeouts.age.is_zero() {
            self.wait_and_advance(|state, now| {
                let is_of_use = !is_overrun(state) && !state.has_crashed && proxy.host.can_age();
                if is_of_use { began + timeouts.age } else { now }
            })
            .await;
        }
        let is_restless = |state: &State| {
            is_overrun(state)
                || !timeouts.allows_periodic_changes && state.traffic.last_change > limit
        };
        self.wait_and_advance(|state, now| {
            let mut settled_at = state.traffic.settled_at(timeouts);
            if timeouts.allows_periodic_changes {
                settled_at = settled_at.min(limit).max(state.traffic.pauses_at);
            }
            match state.life {
                _ if is_restless(state) => now,
                Life::Starting => settled_at.max(state.since + timeouts.start_max),
                // A slow request may yet change something, and a busy controller is given less
                // time.
                _ if state.traffic.in_flight > 0 && now < settled_at + timeouts.step_max => {
                    now + timeouts.rest
                }
                _ => settled_at.min(now + timeouts.quiet_when_busy),
            }
        })
        .await;
        let state = proxy.state();
        if self.is_over || state.traffic.is_hot {
            return false;
        }
        if is_restless(&state) {
            let fact = if state.traffic.creations > 1 && proxy.steps.iter().any(Step::is_mutated) {
                Fact::CutOff("it is still creating objects, as a mutated count may ask".to_owned())
            } else if proxy.steps.iter().any(is_lasting_ill_health) {
                Fact::CutOff("it is still retrying a workload that stays unhealthy".to_owned())
            } else {
                Fact::Restless { last: state.traffic.last_change_words.clone() }
            };
            proxy.record(JUDGE, fact);
        }
        !is_restless(&state)
    }

    /// The user's objects that are held by a finalizer which the user did not set.
    fn stuck(&self, objects: &[(Key, Value)]) -> Vec<Fact> {
        let stuck = objects.iter().filter(|(_, it)| is_terminating(it)).filter_map(|(_, live)| {
            let object = ObjectName::of(live);
            let own = &self.user.applied.get(&object)?["metadata"]["finalizers"];
            let finalizers = live["metadata"]["finalizers"].items().iter().map(Json::text);
            let finalizer =
                finalizers.filter(|it| !is_built_in(it)).find(|it| !own.has_item(it))?;
            if self.explains_its_wait(live) {
                return None;
            }
            Some(Fact::Stuck { object, finalizer: finalizer.to_owned() })
        });
        stuck.collect()
    }

    /// Whether the user deleted what the object needs before the object itself, and is told of a failure.
    fn explains_its_wait(&self, live: &Value) -> bool {
        let name = ObjectName::of(live);
        let deleted = self.proxy.steps.iter().filter(|step| matches!(step, Step::Delete { .. }));
        let mut earlier = deleted.filter_map(Step::target).take_while(|it| *it != name);
        let is_needed = |it: ObjectName| {
            it.kind == "Namespace" && it.name == name.namespace
                || refers_to(&live["spec"], &it.name)
        };
        if self.proxy.workloads.is_none() || !earlier.any(is_needed) {
            return false;
        }
        let state = self.proxy.state();
        let warnings = state.write_log.warnings.get(&[name.kind, name.namespace, name.name]);
        !Told::of(live, warnings).failures.is_empty()
    }
}

fn is_lasting_ill_health(step: &Step) -> bool {
    matches!(step, Step::Disturb { by: Disturbance::Unhealthy { heals: false, .. }, .. })
}

/// Whether the finalizer belongs to a control plane component, which may not be running.
fn is_built_in(finalizer: &str) -> bool {
    matches!(finalizer, "orphan" | "foregroundDeletion" | "kubernetes")
        || finalizer.starts_with("kubernetes.io/")
}
