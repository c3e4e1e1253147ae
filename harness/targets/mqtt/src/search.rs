//! The two things that the command does with an agent.

use crate::cases::AgentStrategy;
use crate::{Agent, Recorder, Setup};
use crashloop_core::{
    Cutoff, Finding, Notes, Origin, Outcome, Replay, ReplayError, Search, Trouble,
};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Searches `jobs` copies of the agent side by side, which all count into `recorder`.
pub fn search(
    setup: &Setup,
    recorder: &Recorder,
    search: &Search,
    origin: &Origin,
    jobs: usize,
) -> Result<Outcome, Trouble> {
    let mut outcome = search.in_parallel(jobs, |job| {
        let mut agent = Agent::new(setup.clone(), recorder, job.notes.clone(), job.cutoff())?;
        job.explore(origin, &mut agent, &mut AgentStrategy::new(origin))
    })?;
    search.account_for_calibration(&mut outcome);
    Ok(outcome)
}

/// Runs the case of `finding` again, unless `stop` interrupts it.
pub fn replay(
    finding: &Finding,
    setup: &Setup,
    stop: &Arc<AtomicBool>,
) -> Result<Replay, ReplayError> {
    let recorder = Recorder::start(&[]);
    let mut agent = Agent::new(setup.clone(), &recorder, Notes::default(), Cutoff::on(stop))?;
    crashloop_core::replay_until(finding, &mut agent, stop)
}
