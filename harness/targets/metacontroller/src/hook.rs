//! A whole search of one hook, or the replay of one finding.

use crate::calibrate::{Profile, calibrate, clean_run};
use crate::cases::HookStrategy;
use crate::checks::INVARIANT;
use crate::input::{Declaration, Manifests};
use crate::run::{HookClient, HookSubject};
use crashloop_apiserver::InvariantRecord;
use crashloop_core::{
    Cutoff, Finding, Origin, Outcome, Replay, ReplayError, Search, Trouble, lock,
};
use crashloop_guidance::{Guidance, Guided};
use crashloop_program::{
    Endpoints, Environment, Launch, LaunchError, Role, Supervisor, Unserved, UpstreamError,
    Upstreams, calibrate_where_it_works,
};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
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

type Calibrated<'a> = (HookSubject<'a>, Vec<Profile<'a>>);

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
        let guidance = Guidance::new(search, origin, &self.launch)?;
        let (first, environment) = self.calibrated(search)?;
        let jobs = if environment.allows_copies(&self.launch) { jobs } else { 1 };
        let first = Mutex::new(Some(first));
        let invariants = Mutex::new(InvariantRecord::default());
        let mut outcome = search.in_parallel(jobs, |search| -> Result<Outcome, HookError> {
            let first = lock(&first).take();
            let (mut subject, profiles) = match first {
                Some(first) => first,
                None => self.calibrate_in(&environment.another()?, search)?,
            };
            let mut strategy = Guided::new(HookStrategy::new(profiles), &guidance, search);
            let outcome = search.explore(origin, &mut subject, &mut strategy)?;
            lock(&invariants).merge(std::mem::take(&mut subject.invariants));
            Ok(outcome)
        })?;
        if !search.skips(INVARIANT.info.name) {
            let invariants = lock(&invariants);
            invariants.doubts().iter().for_each(|doubt| outcome.doubt(doubt));
            invariants.notes().into_iter().for_each(|note| search.notes.note(note));
        }
        guidance.finish();
        search.account_for_calibration(&mut outcome);
        Ok(outcome)
    }

    /// Runs the case of `finding` again, unless `stop` interrupts it.
    pub fn replay(&self, finding: &Finding, stop: &Arc<AtomicBool>) -> Result<Replay, HookError> {
        // A replay has no budget, and nobody reads its notes.
        let mut settings = Search::new(finding.seed);
        settings.stop = Arc::clone(stop);
        let (calibrated, environment) = self.calibrated(&settings)?;
        // The case gets a process that has seen nothing else.
        drop(calibrated);
        let environment = environment.another()?;
        let mut subject = self.start(&environment, Cutoff::on(stop), START_TIME_MAX)?;
        Ok(crashloop_core::replay_until(finding, &mut subject, stop)?)
    }

    /// The first copy of the program, and the environment that suits it.
    fn calibrated(&self, search: &Search) -> Result<(Calibrated<'_>, Environment), HookError> {
        calibrate_where_it_works(
            &self.launch,
            &search.notes,
            &search.cutoff(),
            |environment| {
                let (subject, profiles) = self.calibrate_in(environment, search)?;
                let clean_run = clean_run(&subject, &profiles)
                    .with_crashes(subject.client.supervisor.crashes_so_far());
                Ok(((subject, profiles), clean_run))
            },
            |(subject, _)| subject.client.supervisor.stop(),
        )
    }

    fn calibrate_in(
        &self,
        environment: &Environment,
        search: &Search,
    ) -> Result<Calibrated<'_>, HookError> {
        let start_time_max = START_TIME_MAX.max(search.time_max.unwrap_or_default());
        let mut subject = self.start(environment, search.cutoff(), start_time_max)?;
        let profiles = calibrate(&self.manifests, &mut subject, search)?;
        Ok((subject, profiles))
    }

    /// A program that runs but never listens is given up on, which makes the run inconclusive.
    fn start(
        &self,
        environment: &Environment,
        cutoff: Cutoff,
        time_max: Duration,
    ) -> Result<HookSubject<'_>, HookError> {
        let upstreams = Arc::new(Upstreams::serve(&self.upstreams, environment)?);
        let endpoints = Endpoints { environment: environment.clone(), ..Endpoints::default() };
        let mut supervisor =
            Supervisor::new(&self.launch, Role::Server, endpoints, upstreams, cutoff)?;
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
        let finalize_wait = self.settle.unwrap_or(SETTLE_DEFAULT);
        Ok(HookSubject::new(&self.manifests, client, finalize_wait, &self.launch.coverage))
    }
}
