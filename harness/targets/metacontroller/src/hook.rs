//! A whole search of one hook, or the replay of one finding.

use crate::caller::Caller;
use crate::input::{Declaration, Manifests};
use crate::object::Object;
use crate::plan::{Plan, Target};
use crate::trial::Trial;
use crashloop_core::{Finding, Origin, Outcome, Replay, ReplayError, Search, Trouble};
use crashloop_program::{
    Cutoff, Endpoints, Launch, LaunchError, Program, Unserved, UpstreamError, Upstreams,
};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

const SETTLE_DEFAULT: Duration = Duration::from_secs(1);
const START_TIME_MAX: Duration = Duration::from_secs(30);
/// How long a case that began within the budget may go on after it.
const OVERTIME_MAX: Duration = Duration::from_secs(2);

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
    /// Each mock server's name, and the file of its replies.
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

    /// Starts a copy of the program and searches it. `tell` hears what was left untested.
    pub fn search(
        &self,
        search: &Search,
        origin: &Origin,
        tell: impl Fn(String),
    ) -> Result<Outcome, HookError> {
        let (started, cutoff) = (Instant::now(), Cutoff::on(&search.stop));
        cutoff.set_deadline(search.time_max.map(|time| started + time + OVERTIME_MAX));
        let mut trial = self.start(cutoff, search.time_max.unwrap_or_default())?;
        let mut outcome = Outcome::default();
        let mut targets = Vec::new();
        let mut is_hopeless = true;
        for (position, parent) in &self.manifests.parents {
            let declaration = &self.manifests.declarations[*position];
            let mut target = Target::new(declaration, parent);
            let trace = trial.rehearse(&[target.create()])?;
            let (name, title) = (declaration.name(), parent.sample().title());
            let refusal = trace.refusal.as_ref().filter(|_| !trace.has_accepted_reply);
            if let Some(refusal) = refusal {
                outcome.doubt(format!("{name} declines the sample {title}, with {refusal}"));
            }
            if declaration.customize.is_some()
                && trace.has_accepted_reply
                && trace.related.is_empty()
            {
                tell(format!("{name} finds nothing related to {title}; give such objects with -f"));
            }
            is_hopeless &= refusal.is_some() || trace.has_timed_out;
            target.learn(&trace, &self.manifests, trial.caller.upstreams.faults());
            targets.push(target);
        }

        if !trial.caller.is_over() {
            let mut search = search.clone();
            search.time_max = search.time_max.map(|time| time.saturating_sub(started.elapsed()));
            if is_hopeless {
                // The plain cases are run whatever the time, since nothing else will be.
                search.time_max = None;
                search.cases_max = Some(targets.len() as u64);
            }
            let (mut plan, doubt) = (Plan::new(&targets), trial.caller.doubt.clone());
            outcome.merge(search.run(origin, &mut trial, |index, choices| {
                plan.case(index, choices).filter(|_| doubt.get().is_none())
            })?);
            if !plan.is_swept() {
                tell("the search ended before every single variation had been tried".to_owned());
            }
        }
        match trial.caller.doubt.get() {
            _ if search.is_stopped() => outcome.doubt("the search was interrupted"),
            Some(doubt) => outcome.doubt(doubt),
            None => {}
        }
        Ok(outcome)
    }

    /// Runs the case of `finding` again, unless `stop` interrupts it.
    pub fn replay(&self, finding: &Finding, stop: &Arc<AtomicBool>) -> Result<Replay, HookError> {
        let mut trial = self.start(Cutoff::on(stop), Duration::ZERO)?;
        Ok(crashloop_core::replay_until(finding, &mut trial, stop)?)
    }

    /// If the program runs but never listens, the trial's caller holds that doubt.
    fn start(&self, cutoff: Cutoff, budget: Duration) -> Result<Trial<'_>, HookError> {
        let upstreams = Upstreams::serve(&self.upstreams)?;
        let endpoints = Endpoints { upstreams: upstreams.urls(), ..Endpoints::default() };
        let mut program = Program::prepare(&self.launch, &endpoints)?;
        program.cut_off_at(cutoff);
        let endpoints = self.manifests.declarations.iter().flat_map(Declaration::endpoints);
        let ports = endpoints.map(|endpoint| endpoint.port).collect();
        let mut caller = Caller::new(program, upstreams, ports, START_TIME_MAX.max(budget));
        match caller.start()? {
            Ok(()) => {}
            Err(Unserved::Ended(exit)) if !exit.is_success() => {
                let words = format!("{} {exit} before it listened", self.launch.name());
                return Err(HookError::Failed(caller.with_output(words)));
            }
            Err(cause) => {
                caller.give_up(caller.with_output(format!("nothing was tested: {cause}")))
            }
        }
        Ok(Trial::new(&self.manifests, caller, self.settle.unwrap_or(SETTLE_DEFAULT)))
    }
}
