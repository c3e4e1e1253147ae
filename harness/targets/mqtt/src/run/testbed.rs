//! An agent's process with its broker and its mocks, which last from case to case.

use super::behaviour::Watch;
use super::metrics::Metrics;
use super::process::Process;
use crate::checks::silence_time;
use crate::cluster::AgentCluster;
use crate::fault_broker::FaultBroker;
use crate::{Recorder, Setup};
use crashloop_core::{Cutoff, Notes, Trouble};
use crashloop_program::net::Certificates;
use crashloop_program::{Clock, Endpoints, Environment, Role, Supervisor, Upstreams};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// For starting a process, and for the reconnect after it has noticed a silence.
const RECONNECT_TIME: Duration = Duration::from_secs(20);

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
    pub cluster: Option<AgentCluster>,
    /// How long a search may wait for the agent to notice a silent connection, if that is limited.
    pub silence_time_max: Option<Duration>,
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
        setup: Setup,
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
        let mut launch = setup.launch.clone();
        let port = launch.port.take();
        let on_port = port.map(|port| format!(" on port {port}")).unwrap_or_default();
        let no_broker = |cause| Trouble::new(format!("start the broker{on_port}"), cause);
        let broker = FaultBroker::open(environment, port.unwrap_or(0), tls).map_err(no_broker)?;
        let upstreams = Upstreams::serve(&setup.upstreams, environment)
            .map_err(|cause| Trouble::new("start a mock", cause))?;
        let cluster = (!setup.objects.is_empty())
            .then(|| AgentCluster::start(&setup.objects, &upstreams, environment))
            .transpose()?;
        let endpoints = Endpoints {
            api: cluster.as_ref().map(AgentCluster::access),
            environment: environment.clone(),
            certificates: Some(certificates),
            broker_port: Some(broker.port().map_err(no_broker)?),
            ..Endpoints::default()
        };
        let supervisor =
            Supervisor::new(&launch, Role::Client, endpoints, Arc::new(upstreams), cutoff)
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
            cluster,
            silence_time_max: None,
        })
    }

    /// Kills the process, so that the next step that needs one starts another.
    pub fn stop(&mut self) {
        self.supervisor.stop();
        self.process.is_running = false;
    }

    /// A virtual clock keeps the real pace while the agent has a connection to the outside.
    pub fn skips_waits(&self) -> bool {
        self.clock.is_virtual() && self.clock.held_by().is_none()
    }

    /// Whether a search has the time for a silent connection with this keep-alive. If not, the user
    /// is told.
    pub fn can_wait_out_silence(&self, keep_alive: Duration) -> bool {
        let needed = silence_time(keep_alive) + RECONNECT_TIME;
        if self.skips_waits() || self.silence_time_max.is_none_or(|max| needed <= max) {
            return true;
        }
        self.notes.note(format!(
            "a silent connection was not tried: with a keep-alive of {} s, that needs --time {}s",
            keep_alive.as_secs(),
            needed.as_secs()
        ));
        false
    }

    /// The topic filters of the clients that are connected.
    pub fn filters(&self) -> Vec<String> {
        self.broker.subscriptions().map(|it| it.filter.clone()).collect()
    }
}
