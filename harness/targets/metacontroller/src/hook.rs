//! A whole search of one hook, or the replay of one finding.

use crate::cases::HookStrategy;
use crate::input::{Declaration, Manifests};
use crate::run::{HookClient, HookSubject};
use crashloop_core::{Cutoff, Finding, Origin, Outcome, Replay, ReplayError, Search, Trouble};
use crashloop_program::{
    Endpoints, Launch, LaunchError, Role, Supervisor, Unserved, UpstreamError, Upstreams,
};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

const SETTLE_DEFAULT: Duration = Duration::from_secs(1);
/// A longer `--time` allows a longer start.
const START_TIME_MAX: Duration = Duration::from_secs(30);

/// A program that serves the hooks of some manifests.
#[derive(Debug)]
#[non_exhaustive]
pub struct Hook {
    /// How it is started.
    pub launch: Launch,
    /// What it serves.
    pub manifests: Manifests,
    /// How long a finalize hook that asks for a resync is waited for; by default, a second.
    pub settle: Option<Duration>,
    /// Each mock server's name, and the file of its responses.
    pub upstreams: Vec<(String, PathBuf)>,
}

/// Why a hook could not be tested.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HookError {
    /// It could not be started.
    #[error(transparent)]
    Launch(#[from] LaunchError),
    /// It failed before it listened. The message ends with its last output.
    #[error("{0}")]
    Failed(String),
    /// A mock could not be served.
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    /// A finding does not fit it.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// The harness could not go on.
    #[error(transparent)]
    Trouble(#[from] Trouble),
}

impl Hook {
    /// A hook with no mocks.
    pub fn new(launch: Launch, manifests: Manifests) -> Self {
        Self { launch, manifests, settle: None, upstreams: Vec::new() }
    }

    /// Searches on `jobs` copies of the program.
    pub fn search(
        &self,
        search: &Search,
        origin: &Origin,
        jobs: usize,
    ) -> Result<Outcome, HookError> {
        let start_time_max = START_TIME_MAX.max(search.time_max.unwrap_or_default());
        let mut outcome = search.in_parallel(jobs, |search| -> Result<Outcome, HookError> {
            let mut subject = self.start(search.cutoff(), start_time_max)?;
            Ok(search.explore(origin, &mut subject, &mut HookStrategy::new(&self.manifests))?)
        })?;
        search.account_for_calibration(&mut outcome);
        Ok(outcome)
    }

    /// Runs the case of `finding` again, unless `stop` interrupts it.
    pub fn replay(&self, finding: &Finding, stop: &Arc<AtomicBool>) -> Result<Replay, HookError> {
        let mut subject = self.start(Cutoff::on(stop), START_TIME_MAX)?;
        Ok(crashloop_core::replay_until(finding, &mut subject, stop)?)
    }

    /// A program that runs but never listens is given up on, which makes the run inconclusive.
    fn start(&self, cutoff: Cutoff, time_max: Duration) -> Result<HookSubject<'_>, HookError> {
        let upstreams = Arc::new(Upstreams::serve(&self.upstreams)?);
        let mut supervisor =
            Supervisor::new(&self.launch, Role::Server, Endpoints::default(), upstreams, cutoff)?;
        supervisor.start()?;
        let endpoints = self.manifests.declarations.iter().flat_map(Declaration::endpoints);
        let ports = endpoints.map(|endpoint| endpoint.port).collect();
        let mut client = HookClient::new(supervisor, ports, time_max);
        match client.await_start() {
            Ok(()) => {}
            Err(Unserved::Ended(exit)) if !exit.is_success() => {
                let message = format!("{} {exit} before it listened", self.launch.name());
                return Err(HookError::Failed(client.supervisor.with_output(message)));
            }
            Err(cause) => client.give_up(format!("nothing was tested: {cause}")),
        }
        Ok(HookSubject::new(&self.manifests, client, self.settle.unwrap_or(SETTLE_DEFAULT)))
    }
}
