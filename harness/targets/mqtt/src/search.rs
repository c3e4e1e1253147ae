//! The two things that the command does with an agent.

use crate::background::Background;
use crate::cases::AgentStrategy;
use crate::checks::{NONE_LOST, drop_explained, is_occasional_advice};
use crate::{Agent, Recorder, Setup};
use crashloop_core::{
    Case, CheckTally, Cutoff, Finding, History, Notes, Origin, Outcome, Replay, ReplayError,
    Search, Subject, Trouble, cancellable, lock,
};
use crashloop_guidance::{Guidance, Guided};
use crashloop_program::{Environment, calibrate_where_it_works};
use std::sync::atomic::{AtomicBool, Ordering};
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
    let (mut first, environment) = calibrate_where_it_works(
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
    let cancel = Arc::default();
    let search_of_copies = cancellable(search, &cancel);
    let mut background = None;
    if first.1.findings.len() < search.findings_max {
        // Its broker is not served while the copies are tried.
        first.0.testbed.stop();
        background = Background::prepare(&first.0, &environment, &search_of_copies)?;
    }
    let has_slow_stages = background.is_none();
    let first = Mutex::new(Some(first));
    let run_job = |job: &Search| {
        let first = lock(&first).take();
        let (mut agent, clean_run) = match first {
            Some(first) => first,
            None => run_clean(&environment.another()?, job)?,
        };
        let mut strategy =
            Guided::new(AgentStrategy::new(clean_run, has_slow_stages), &guidance, job);
        job.explore(origin, &mut agent, &mut strategy)
    };
    let mut outcome = std::thread::scope(|scope| {
        let start = |stage: Background| scope.spawn(|| stage.run(&search_of_copies, origin));
        let threads: Vec<_> = background.into_iter().flatten().map(start).collect();
        let outcome = search.in_parallel(jobs, run_job);
        let wants_more = outcome.as_ref().is_ok_and(|it| it.findings.len() < search.findings_max);
        if !wants_more {
            cancel.store(true, Ordering::Relaxed);
        } else if threads.iter().any(|thread| !thread.is_finished()) {
            search.notes.progress("waiting for the slow cases that are under way");
        }
        let mut outcome = outcome?;
        for thread in threads {
            match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(mut of_copy) => {
                    // Once there are enough findings, a copy adds only those that it confirmed.
                    of_copy.findings.retain(|it| wants_more || it.is_confirmed());
                    outcome.merge(of_copy);
                }
                Err(trouble) if wants_more => {
                    outcome.doubt(format!("on a copy of the agent: {trouble}"));
                }
                Err(_) => {}
            }
        }
        Ok::<_, Trouble>(outcome)
    })?;
    drop_explained(&mut outcome.findings);
    if search.time_max.is_some() {
        note_unjudged(&mut outcome, search, !has_slow_stages);
    }
    guidance.finish();
    search.account_for_calibration(&mut outcome);
    Ok(outcome)
}

/// Advice that no case could judge is named, and does not keep a run from passing. Nor does
/// `none-lost`, unless a copy was there to try it first of all.
fn note_unjudged(outcome: &mut Outcome, search: &Search, had_copies: bool) {
    let is_whole = search.shard.count == 1;
    let is_optional = |check: &str| {
        is_occasional_advice(check) || check == NONE_LOST.info.name && !(had_copies && is_whole)
    };
    let is_unjudged = |it: &mut CheckTally| it.unexercised.is_some() && is_optional(&it.name);
    for check in outcome.checks.extract_if(.., is_unjudged) {
        // Another shard may have judged it.
        if let Some(reason) = check.unexercised.filter(|_| is_whole) {
            search.notes.note(format!("{} was not judged: {reason}", check.name));
        }
    }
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
