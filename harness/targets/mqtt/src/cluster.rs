//! The API server of an agent that also talks to Kubernetes.

use crashloop_apiserver::{
    Answer, Api, ApiServer, Call, Cluster, Installation, Loopback, complete_cluster,
    disable_webhooks, is_side_effect, noting_failures, on_program_clock,
};
use crashloop_core::{Trouble, lock};
use crashloop_manifest::Document;
use crashloop_program::{ApiAccess, Environment, FailureLog, Upstreams};
use futures::FutureExt;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// How many revisions a watch may lag.
const HISTORY_MAX: u64 = 10_000;

/// What the agent has created. Leases, events and reviews do not count.
#[derive(Default)]
struct Created {
    count: u64,
    resources: BTreeSet<String>,
}

pub(crate) struct AgentCluster {
    loopback: Loopback,
    model: Cluster,
    /// With only the user's objects.
    initial: ApiServer,
    created: Arc<Mutex<Created>>,
}

/// The objects of `documents`, or the place of the first that the API server refuses, and why.
pub fn installable(documents: &[Document]) -> Result<Vec<Value>, String> {
    let objects: Vec<Value> = documents.iter().map(|it| it.value.clone()).collect();
    for left_out in install(objects.clone()).left_out {
        if let Some(refusal) = left_out.refusal {
            let place = documents[left_out.index].place();
            return Err(format!("{place}: the API server refuses this object: {refusal}"));
        }
    }
    Ok(objects)
}

fn install(mut objects: Vec<Value>) -> Installation {
    // Nothing here serves them.
    objects.iter_mut().for_each(disable_webhooks);
    Installation::new(&objects, &[])
}

impl AgentCluster {
    pub fn start(
        objects: &[Value],
        upstreams: &Upstreams,
        environment: &Environment,
    ) -> Result<Self, Trouble> {
        let mut objects = objects.to_vec();
        objects.iter_mut().for_each(|object| upstreams.fill(object));
        let model = on_program_clock(Cluster::new(install(objects).server), &environment.clock);
        let created = Arc::default();
        let api = watched(model.clone(), Arc::clone(&created), upstreams.failures().clone());
        let loopback = Loopback::serve_in(environment, api)
            .map_err(|cause| Trouble::new("start the API server", cause))?;
        let ca_pem = loopback.access().ca_pem.unwrap_or_default();
        let initial = model.with(|server| {
            complete_cluster(server, &ca_pem);
            server.clone()
        });
        Ok(Self { loopback, model, initial, created })
    }

    pub fn access(&self) -> ApiAccess {
        self.loopback.access()
    }

    /// Undoes all that earlier processes have written, so that a case means the same in a replay.
    pub fn clear(&self) {
        self.model.with(|server| server.clone_from(&self.initial));
        *lock(&self.created) = Created::default();
    }

    /// How many objects have been created since it was cleared.
    pub fn creations(&self) -> u64 {
        lock(&self.created).count
    }

    /// The resources in which objects have been created since this was last asked.
    pub fn take_created(&self) -> BTreeSet<String> {
        self.model.with(|server| server.compact(server.revision().saturating_sub(HISTORY_MAX)));
        std::mem::take(&mut lock(&self.created).resources)
    }

    /// What the agent has asked for that the model does not do.
    pub fn unmodelled(&self) -> BTreeSet<String> {
        self.model.with(|server| server.unmodelled().clone())
    }
}

/// `api`, with what it creates added to `created`, and its errors to `failures`.
fn watched(api: Cluster, created: Arc<Mutex<Created>>, failures: FailureLog) -> impl Api {
    move |call: Call| {
        let is_counted = is_side_effect(&call);
        let (resource, created, failures) =
            (call.resource.clone(), created.clone(), failures.clone());
        let noted = move |answer| {
            if is_counted && matches!(&answer, Answer::Done(response) if response.status() == 201) {
                let mut created = lock(&created);
                created.count += 1;
                created.resources.insert(resource);
            }
            noting_failures(answer, failures)
        };
        api.send(call).map(noted).boxed()
    }
}
