//! The cluster that every case begins with, and one run of a case on it.

mod controller;

use std::collections::BTreeMap;
use std::time::Duration;

use crashloop_apiserver::{
    ApiServer, Installation, InvariantRecord, LeftOut, advance_workloads, run_workloads,
};
use crashloop_core::{Case, Event};
use crashloop_manifest::{Kind, Secrets};
use crashloop_reconcile::{Fact, ObjectName, Plan, Settings, Step, Timeouts, Wait};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Simulation};

pub(crate) use controller::Controller;

/// Clusters that differ in their uids and versions, so that whatever is derived from those varies.
const SERVERS: usize = 3;

/// One run to make.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub case: Case<Step>,
    pub wait: Wait,
    pub is_narrated: bool,
    /// False for a finding from a cluster in which workloads only got a status.
    pub runs_workloads: bool,
}

impl Job {
    pub fn seed(&self) -> u64 {
        self.case.schedule.seed.unwrap_or(0)
    }
}

/// The output of a run.
#[derive(Serialize, Deserialize)]
pub(crate) enum Output {
    Event(Event<Fact>),
    /// A Secret that the controller wrote, and whose values it may print.
    Secret(Value),
    /// How far the invariants in CEL could be evaluated.
    Invariants(InvariantRecord),
    Doubt(String),
    Trouble(String),
}

pub(crate) struct World<'a> {
    pub simulation: &'a Simulation,
    pub secrets: Secrets,
    kinds: Vec<Kind>,
    /// Each as it is, and with workloads that run.
    servers: Vec<[ApiServer; 2]>,
}

impl<'a> World<'a> {
    pub fn new(simulation: &'a Simulation) -> Result<Self, Error> {
        if let Some(error) = &simulation.error {
            return Err(error.clone());
        }
        let mut secrets = Secrets::default();
        secrets.learn(simulation.given.iter().chain(&simulation.samples));
        // Uids follow the order of installation, and saved findings depend on them. Of two objects
        // with one name the later counts, as with `kubectl apply`.
        let by_name: BTreeMap<_, _> =
            simulation.given.iter().map(|it| (ObjectName::of(it), it)).collect();
        let given: Vec<Value> = by_name.into_values().cloned().collect();
        let mut kinds = Vec::new();
        for crd in given.iter().filter(|it| it["kind"] == "CustomResourceDefinition") {
            kinds.extend(Kind::from_crd(crd).map_err(Error::input)?);
        }
        let mut server = install(&given, &simulation.samples)?;
        let servers = (0..SERVERS).map(|_| {
            let filler = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "filler-"}});
            let filler = server.create(&filler).map_err(Error::trouble)?;
            server.delete(filler.key()).map_err(Error::trouble)?;
            let mut living = server.clone();
            run_workloads(&mut living);
            Ok([server.clone(), living])
        });
        Ok(Self { simulation, secrets, kinds, servers: servers.collect::<Result<_, _>>()? })
    }

    pub fn plan(&self) -> Result<Plan, Error> {
        if self.simulation.samples.is_empty() {
            return Err(Error::input(
                "there is no sample: add one with `sample`, `yaml` or `files`",
            ));
        }
        Plan::new(&self.kinds, self.simulation.samples.clone()).map_err(Error::input)
    }

    /// Compiles the schemas' patterns and rules, which each fork would otherwise do again.
    pub fn warm_up(&self) {
        let mut server = self.server(0, true);
        self.simulation.samples.iter().for_each(|sample| drop(server.create(sample)));
        while advance_workloads(&mut server) {}
    }

    pub fn server(&self, seed: u64, runs_workloads: bool) -> ApiServer {
        self.servers[(seed % SERVERS as u64) as usize][usize::from(runs_workloads)].clone()
    }

    pub fn settings(&self, wait: Wait) -> Settings {
        let seconds = Duration::from_secs;
        let minutes = Duration::from_mins;
        let (quiet, quiet_when_busy, busy_calls) = match wait {
            Wait::Short => (seconds(40), seconds(10), 20),
            Wait::Long => (minutes(65), minutes(11), 200),
        };
        let timeouts = Timeouts {
            allows_periodic_changes: false,
            age: Duration::ZERO,
            start_max: minutes(2),
            restart: seconds(1),
            rest: seconds(1),
            rest_after_failure: seconds(11),
            step_max: seconds(30),
            quiet,
            quiet_when_busy,
            busy_calls,
            settle_max: 3 * quiet,
        };
        let ignored = self.simulation.ignored.clone();
        Settings { kinds: self.kinds.clone(), ignored, timeouts, latency: true }
    }
}

fn install(given: &[Value], samples: &[Value]) -> Result<ApiServer, Error> {
    // Every namespace in use exists from the start, even one that is itself a sample.
    let mut samples = samples.to_vec();
    samples.retain(|sample| sample["kind"] != "Namespace");
    let installation = Installation::new(given, &samples);
    for LeftOut { index, refusal } in installation.left_out {
        if let Some(refusal) = refusal {
            let kind = &given[index]["kind"];
            let name = &given[index]["metadata"]["name"];
            let message = format!("the API server refuses the given {kind} {name}: {refusal}");
            return Err(Error::input(message));
        }
    }
    Ok(installation.server)
}
