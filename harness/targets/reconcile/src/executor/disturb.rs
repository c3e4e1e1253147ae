//! Carrying out a [`Disturbance`]. One whose object is not there does nothing.

use crashloop_apiserver::{Call, Reach};
use crashloop_core::Trouble;
use crashloop_manifest::{Edit, nearby_values};
use serde_json::{Value, json};

use super::StepExecutor;
use crate::drift::Tampering;
use crate::locate::locate;
use crate::state::{Active, FAULT};
use crate::user::{is_terminating, merge_patch};
use crate::{Disturbance, Fact, ObjectName, Outage, Step};

impl StepExecutor<'_> {
    pub async fn disturb(&mut self, step: usize, by: &Disturbance) -> Result<(), Trouble> {
        let proxy = self.proxy;
        // A controller can react before we have the response, and that must follow in the history.
        proxy.state().held_requests = Some(Vec::new());
        let words = match by {
            Disturbance::Drift { child, field } => self.drift(child, field.as_deref()).await?,
            Disturbance::Lack { object, field } => self.strip(step, object, field).await?,
            Disturbance::PodLoss { nth, is_eviction } => self.lose_pod(*nth, *is_eviction).await,
            Disturbance::Unhealthy { fault, reach, .. } => proxy.workloads.as_ref().map(|it| {
                it.inject(*fault, *reach);
                String::new()
            }),
            Disturbance::Upgrade => {
                self.awaits_upgrade = false;
                proxy.announce(|state| state.doom(false));
                Some(String::new())
            }
        };
        if let Some(details) = words {
            proxy.fired(step, by.sort(), format!("{by}{details}"));
            if by.is_lasting() {
                proxy.record(FAULT, Fact::Lasting);
            }
        }
        proxy.release_held_requests();
        self.tend().await;
        Ok(())
    }

    async fn drift(
        &mut self,
        child: &ObjectName,
        field: Option<&str>,
    ) -> Result<Option<String>, Trouble> {
        let objects = self.user.list_all().await?;
        let before = self.snapshot(&objects).await;
        let Some(live) = self.find(&objects, child) else { return Ok(None) };
        let (name, path) = (ObjectName::of(live), self.user.path(&ObjectName::of(live)));
        let Some(field) = field else {
            let options = json!({"propagationPolicy": "Background"});
            if self.user.send_as_other(Call::new("DELETE", &path, &options)).await.is_none() {
                return Ok(None);
            }
            self.tampering = Some(Tampering { before, child: child.clone(), name, edit: None });
            return Ok(Some(String::new()));
        };
        let Some(place) = locate(live, field) else { return Ok(None) };
        for value in nearby_values(place.get(live).unwrap_or(&Value::Null)) {
            let edit = Edit::Set { path: place.clone(), value };
            if self.edit(live, &edit).await {
                let edit = Some((field.to_owned(), edit));
                self.tampering = Some(Tampering { before, child: child.clone(), name, edit });
                return Ok(Some(String::new()));
            }
        }
        Ok(None)
    }

    /// The controller stays down until it would next be at rest, so several fields can go at once.
    async fn strip(
        &mut self,
        step: usize,
        object: &ObjectName,
        field: &str,
    ) -> Result<Option<String>, Trouble> {
        self.proxy.announce(|state| {
            if !state.suffers(|outage| *outage == Outage::Down) {
                state.outages.push(Active { step, outage: Some(Outage::Down), changes_left: 0 });
                state.doom(false);
            }
        });
        self.tend().await;
        let objects = self.user.list_all().await?;
        let Some(live) = self.find(&objects, object) else { return Ok(None) };
        let Some(path) = locate(live, field) else { return Ok(None) };
        Ok(self.edit(live, &Edit::Remove { path }).await.then(String::new))
    }

    /// False if the server refuses it, or keeps the field as it was.
    async fn edit(&self, live: &Value, edit: &Edit) -> bool {
        let mut edited = live.clone();
        edit.apply(&mut edited);
        let (path, patch) = (self.user.path(&ObjectName::of(live)), merge_patch(live, &edited));
        let subresources: &[&str] =
            if patch.get("status").is_some() { &["/status", ""] } else { &[""] };
        for subresource in subresources {
            let call = Call::new("PATCH", &format!("{path}{subresource}"), &patch);
            let stored = self.user.send_as_other(call).await;
            if stored.is_some_and(|stored| edit.path().get(&stored) != edit.path().get(live)) {
                return true;
            }
        }
        false
    }

    fn find<'a>(
        &self,
        objects: &'a [(crashloop_apiserver::Key, Value)],
        wanted: &ObjectName,
    ) -> Option<&'a Value> {
        let (prefix, rank) = wanted.name.rsplit_once('*').unwrap_or(("", "1"));
        let state = self.proxy.state();
        let written = objects.iter().filter(|(key, _)| state.write_log.entries.contains_key(key));
        let mut matching = written.map(|(_, object)| object).filter(|object| {
            let name = ObjectName::of(object);
            let is_named = match prefix {
                "" => name.name == wanted.name,
                prefix => object["metadata"]["generateName"] == prefix,
            };
            is_named
                && (name.kind, name.namespace) == (wanted.kind.clone(), wanted.namespace.clone())
                && !is_terminating(object)
        });
        matching.nth(rank.parse::<usize>().ok()?.checked_sub(1)?)
    }

    async fn lose_pod(&self, nth: u32, is_eviction: bool) -> Option<String> {
        let mut pods = self.user.own_pods().await;
        pods.retain(|pod| pod["status"]["phase"] == "Running" && !is_terminating(pod));
        let name = ObjectName::of(pods.get((nth as usize).checked_sub(1)?)?);
        let path = self.user.path(&name);
        let call = if is_eviction {
            let metadata = json!({"name": name.name, "namespace": name.namespace});
            let eviction =
                json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata});
            Call::new("POST", &format!("{path}/eviction"), &eviction)
        } else {
            Call::new("DELETE", &path, &Value::Null)
        };
        self.user.send_as_other(call).await.map(|_| format!(": {name}"))
    }

    /// Ends the faults of workloads that heal. True if that gives the cluster anything to do.
    pub fn heal_workloads(&mut self) -> bool {
        let proxy = self.proxy;
        let Some(workloads) = &proxy.workloads else { return false };
        if std::mem::replace(&mut self.has_healed_workloads, true) {
            return false;
        }
        // The template need not be the old one again, and a StatefulSet does not replace a broken Pod
        // by itself. So a bad edit is cured as soon as the controller has passed the undo on.
        let is_undone = proxy.steps.last().is_some_and(Step::is_undo)
            && proxy.state().write_log.has_changed_workload;
        let is_fault = |step: &&Step| !matches!(step, Step::Apply { .. } | Step::Delete { .. });
        let is_only_fault = proxy.steps.iter().filter(is_fault).count() == 1;
        for step in &proxy.steps {
            let Step::Disturb { by: by @ Disturbance::Unhealthy { fault, reach, heals }, .. } =
                step
            else {
                continue;
            };
            if is_only_fault && !workloads.has_struck(*fault) {
                proxy.record(FAULT, Fact::NoEndState("the fault struck no workload".to_owned()));
            }
            if *heals || *reach == Reach::NewTemplates && is_undone {
                workloads.heal(*fault);
                proxy.record(FAULT, Fact::Resumed(by.sort()));
            }
        }
        workloads.has_work()
    }
}
