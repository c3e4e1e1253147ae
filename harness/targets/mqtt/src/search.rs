//! The two things that the command does with an agent.

use crate::cases::AgentStrategy;
use crate::{Agent, Recorder, Setup};
use crashloop_core::{
    Case, Cutoff, Finding, History, Notes, Origin, Outcome, Replay, ReplayError, Search, Subject,
    Trouble, lock,
};
use crashloop_guidance::{Guidance, Guided};
use crashloop_program::{Environment, calibrate_where_it_works};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

/// Searches `jobs` copies of the agent side by side, which all count into `recorder`.
pub fn search(
    setup: &Setup,
    recorder: &Recorder,
    search: &Search,
    origin: &Origin,
    jobs: usize,
) -> Result<Outcome, Trouble> {
    let guidance = Guidance::new(search, origin, &setup.launch)?;
    let run_clean = |environment: &Environment, job: &Search| {
        let mut agent =
            Agent::new(setup.clone(), environment, recorder, job.notes.clone(), job.cutoff())?;
        let outcome = job.run_one(origin, &mut agent, Case::new(Vec::new()))?;
        Ok::<_, Trouble>((agent, outcome))
    };
    let (first, environment) = calibrate_where_it_works(
        &setup.launch,
        &search.notes,
        &search.cutoff(),
        |environment| {
            let (agent, outcome) = run_clean(environment, search)?;
            let clean_run = agent.clean_run();
            Ok::<_, Trouble>(((agent, outcome), clean_run))
        },
        |(agent, _)| agent.testbed.stop(),
    )?;
    let jobs = if environment.allows_copies(&setup.launch) { jobs } else { 1 };
    let first = Mutex::new(Some(first));
    let mut outcome = search.in_parallel(jobs, |job| {
        let first = lock(&first).take();
        let (mut agent, clean_run) = match first {
            Some(first) => first,
            None => run_clean(&environment.another()?, job)?,
        };
        let mut strategy = Guided::new(AgentStrategy::new(clean_run), &guidance, job);
        job.explore(origin, &mut agent, &mut strategy)
    })?;
    guidance.finish();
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
    let (notes, cutoff) = (Notes::default(), Cutoff::on(stop));
    let new_agent = |environment: &Environment| {
        Agent::new(setup.clone(), environment, &recorder, notes.clone(), cutoff.clone())
    };
    let ((), environment) = calibrate_where_it_works(
        &setup.launch,
        &notes,
        &cutoff,
        |environment| {
            let mut agent = new_agent(environment)?;
            if environment.is_sandboxed() || environment.clock.is_virtual() {
                agent.run(&Case::new(Vec::new()), &mut History::new(Vec::new()))?;
            }
            Ok::<_, Trouble>(((), agent.clean_run()))
        },
        |()| {},
    )?;
    // The finding may be of the calibration itself, so the case gets an agent that has had none.
    let mut agent = new_agent(&environment.another().map_err(Trouble::from)?)?;
    crashloop_core::replay_until(finding, &mut agent, stop)
}
