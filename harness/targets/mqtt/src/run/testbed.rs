//! An agent's process with its broker and its mocks, which last from case to case.

use super::behaviour::Watch;
use super::metrics::Metrics;
use super::process::Process;
use crate::fault_broker::FaultBroker;
use crate::{Recorder, Setup};
use crashloop_core::{Cutoff, Notes, Trouble};
use crashloop_program::net::Certificates;
use crashloop_program::{Clock, Endpoints, Environment, Role, Supervisor, Upstreams};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Testbed {
    pub setup: Setup,
    pub supervisor: Supervisor,
    pub clock: Clock,
    pub broker: FaultBroker,
    pub process: Process,
    pub metrics: Metrics,
    pub notes: Notes,
    pub observed: Observed,
    pub watch: Watch,
}

/// What any process of the agent has been seen to do.
#[derive(Default)]
pub(crate) struct Observed {
    pub has_connected: bool,
    /// The mocks that have had a request.
    pub upstreams: BTreeSet<String>,
    pub reconnect_time_max: Duration,
    /// How many messages it publishes, if it stops after some number.
    pub publishes_max: Option<u64>,
}

impl Testbed {
    /// Starts the broker and the mocks, but not yet the agent.
    pub fn new(
        mut setup: Setup,
        environment: &Environment,
        recorder: &Recorder,
        notes: Notes,
        cutoff: Cutoff,
    ) -> Result<Self, Trouble> {
        let certificates =
            Certificates::generate(&[]).map_err(|cause| Trouble::new("start the broker", cause))?;
        let mut tls = setup.tls.then(|| certificates.server_config());
        if let Some(config) = &mut tls {
            config.alpn_protocols.clear();
        }
        // A fixed port is the broker's, since the agent is the client.
        let port = setup.launch.port.take();
        let on_port = port.map(|port| format!(" on port {port}")).unwrap_or_default();
        let no_broker = |cause| Trouble::new(format!("start the broker{on_port}"), cause);
        let broker = FaultBroker::open(environment, port.unwrap_or(0), tls).map_err(no_broker)?;
        let upstreams = Upstreams::serve(&setup.upstreams, environment)
            .map_err(|cause| Trouble::new("start a mock", cause))?;
        let endpoints = Endpoints {
            environment: environment.clone(),
            certificates: Some(certificates),
            broker_port: Some(broker.port().map_err(no_broker)?),
            ..Endpoints::default()
        };
        let supervisor =
            Supervisor::new(&setup.launch, Role::Client, endpoints, Arc::new(upstreams), cutoff)
                .map_err(|cause| Trouble::new("start the agent", cause))?;
        Ok(Self {
            watch: Watch::new(&setup.launch.coverage),
            setup,
            supervisor,
            clock: environment.clock.clone(),
            broker,
            process: Process::default(),
            metrics: Metrics::new(recorder),
            notes,
            observed: Observed::default(),
        })
    }

    /// Kills the process, so that the next step that needs one starts another.
    pub fn stop(&mut self) {
        self.supervisor.stop();
        self.process.is_running = false;
    }

    /// The topic filters of the clients that are connected.
    pub fn filters(&self) -> Vec<String> {
        self.broker.subscriptions().map(|it| it.filter.clone()).collect()
    }
}
