//! A whole run: cold starts, then requests, within one budget.

use crate::coverage::{Coverage, Covered};
use crate::manifests::Manifests;
use crate::plan::Plan;
use crate::rig::{COLD_START, Rig};
use crate::step::Step;
use crashloop_core::text::count;
use crashloop_core::{
    Case, Finding, Origin, Outcome, Replay, ReplayError, Reproduction, Search, Shard, Trouble,
};
use crashloop_program::{Cutoff, Launch};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

const STARTS_DEFAULT: u64 = 8;
/// How long a subject may take to listen, unless the budget says otherwise.
const START_TIME_MAX: Duration = Duration::from_secs(30);
/// What a case or a finding that is under way may add to the budget.
const GRACE: Duration = Duration::from_secs(2);
const SHRINK_TIME_MAX: Duration = Duration::from_secs(6);
/// Without a budget in time, the search ends after this many.
const TIME_OUTS_MAX: u32 = 8;

/// How the subject is started, and what it gets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// Its command.
    pub launch: Launch,
    /// How many cold starts to make beside the budget in cases; by default, a handful within it.
    pub starts: Option<u32>,
    /// Whether those come on top of the budget in time, and not out of it.
    pub starts_are_extra: bool,
    /// How long a path may take to answer once the port is open.
    pub settle: Option<Duration>,
    /// Whether its API server is a real one.
    pub real_cluster: bool,
    /// The name and the file of each mock.
    pub upstreams: Vec<(String, PathBuf)>,
    /// How many copies run side by side.
    pub jobs: usize,
    /// Set it to interrupt a replay.
    pub stop: Arc<AtomicBool>,
}

impl Setup {
    /// One copy, with the embedded API server.
    pub fn new(launch: Launch) -> Self {
        Self {
            launch,
            starts: None,
            starts_are_extra: false,
            settle: None,
            real_cluster: false,
            upstreams: Vec::new(),
            jobs: 1,
            stop: Arc::default(),
        }
    }
}

/// What a run found, and what it tried.
#[derive(Debug)]
#[non_exhaustive]
pub struct Explored {
    /// The findings, and how each check fared.
    pub outcome: Outcome,
    /// What was and was not tested, one line each.
    pub notes: Vec<String>,
    /// How many requests the cases sent.
    pub requests: u64,
    /// How many cold starts were cases.
    pub cold_starts: u64,
}

struct Run<'a> {
    manifests: &'a Manifests,
    setup: &'a Setup,
    origin: &'a Origin,
    coverage: &'a Coverage,
    began: Instant,
    starts: Mutex<Outcome>,
    strays: Mutex<Outcome>,
}

/// Searches the subject that `setup` starts.
pub fn explore(
    manifests: &Manifests,
    setup: &Setup,
    search: &Search,
    origin: &Origin,
) -> Result<Explored, Trouble> {
    let (coverage, began) = (&Coverage::default(), Instant::now());
    let (starts, strays) = Default::default();
    let run = Run { manifests, setup, origin, coverage, began, starts, strays };
    let first = run.rig(search)?;
    let fixed_port = first.0.fixed_port().filter(|_| setup.jobs > 1);
    let note =
        fixed_port.map(|port| format!("one job only: the subject opens port {port} by itself"));
    coverage.lock().notes.extend(note);
    let jobs = if fixed_port.is_some() || first.0.unserved().is_some() { 1 } else { setup.jobs };
    let first = Mutex::new(Some(first));
    let outcome = search.in_parallel(jobs, |slice| {
        let taken = lock(&first).take();
        let (mut rig, cutoff) = taken.map_or_else(|| run.rig(slice), Ok)?;
        let outcome = run.job(slice, &mut rig, &cutoff);
        rig.finish();
        outcome
    })?;
    Ok(run.sum_up(outcome, search))
}

/// Runs the case of `finding` on the subject that `setup` starts.
pub fn replay(finding: &Finding, setup: &Setup) -> Result<Replay, ReplayError> {
    let manifests = Manifests::of_finding(finding, setup.real_cluster)
        .map_err(|cause| Trouble::new("read the manifests in the finding", cause))?;
    let coverage = Coverage::default();
    let patience = setup.settle.unwrap_or_default().max(START_TIME_MAX);
    let mut rig = Rig::new(&manifests, setup, &coverage, &Cutoff::on(&setup.stop), patience)?;
    crashloop_core::replay_until(finding, &mut rig, &setup.stop)
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Run<'a> {
    fn rig(&self, search: &Search) -> Result<(Rig<'a>, Cutoff), Trouble> {
        let cutoff = Cutoff::on(&search.stop);
        cutoff.set_deadline(search.time_max.map(|time| self.began + time + GRACE));
        let patience = search.time_max.unwrap_or(START_TIME_MAX);
        let patience = patience.max(self.setup.settle.unwrap_or_default());
        Ok((Rig::new(self.manifests, self.setup, self.coverage, &cutoff, patience)?, cutoff))
    }

    fn job(&self, search: &Search, rig: &mut Rig, cutoff: &Cutoff) -> Result<Outcome, Trouble> {
        let mut outcome = Outcome::default();
        if let Some(reason) = rig.unserved() {
            outcome.doubt(reason);
        } else {
            let few = search.cases_max.map_or(STARTS_DEFAULT, |all| (all / 8).min(STARTS_DEFAULT));
            let starts = self.setup.starts.map_or(few, u64::from);
            let end = self.cold_starts(search, starts, rig, cutoff)?;
            if rig.has_listened() {
                let mut search = search.clone();
                let spent = if self.setup.starts.is_some() { 0 } else { starts };
                search.cases_max = search.cases_max.map(|all| all - spent);
                search.time_max = end.map(|end| end.saturating_duration_since(Instant::now()));
                search.shrink_time_max = search.shrink_time_max.min(SHRINK_TIME_MAX);
                outcome = self.requests(&search, rig)?;
                self.trace_late_crashes(&search, rig, cutoff, &mut outcome)?;
            }
        }
        let strays = rig.hand_in_strays() as u64;
        let mut once = as_found(search, strays);
        (once.shard, once.stop, once.progress) =
            (Shard::WHOLE, Default::default(), Default::default());
        let strays = once.run(self.origin, rig, |_, _| Some(Case::new(vec![Step::Start])))?;
        lock(&self.strays).merge(strays);
        Ok(outcome)
    }

    /// Returns when the budget in time ends.
    fn cold_starts(
        &self,
        search: &Search,
        starts: u64,
        rig: &mut Rig,
        cutoff: &Cutoff,
    ) -> Result<Option<Instant>, Trouble> {
        let mut cold = as_found(search, starts);
        let is_extra = self.setup.starts_are_extra && self.setup.starts.is_some();
        let quarters = if self.setup.starts.is_some() { 3 } else { 1 };
        let share = search.time_max.filter(|_| !is_extra).map(|time| time * quarters / 4);
        // However slow the first start was, it leaves room for one that is a case.
        let left = |share: Duration| share.saturating_sub(self.began.elapsed()).max(share / 8);
        cold.time_max = share.map(left);
        if is_extra {
            cutoff.set_deadline(None);
        }
        let outcome = cold.run(self.origin, rig, |_, _| Some(Case::new(vec![Step::Start])))?;
        lock(&self.starts).merge(outcome);
        let end =
            search.time_max.map(|time| if is_extra { Instant::now() } else { self.began } + time);
        cutoff.set_deadline(end.map(|end| end + GRACE));
        Ok(end)
    }

    fn requests(&self, search: &Search, rig: &mut Rig) -> Result<Outcome, Trouble> {
        let mut plan = Plan::new(self.manifests, &rig.unconverted, rig.faults());
        let outcome = search.run(self.origin, rig, |index, choices| {
            let Covered { time_outs, is_down, .. } = *self.coverage.lock();
            let is_stuck = search.time_max.is_none() && time_outs >= TIME_OUTS_MAX;
            plan.case(index, choices).filter(|_| !is_stuck && !is_down)
        })?;
        let mut covered = self.coverage.lock();
        if search.time_max.is_none() && covered.time_outs >= TIME_OUTS_MAX {
            covered.doubts.insert(format!("the search ended after {TIME_OUTS_MAX} time-outs"));
        }
        covered.notes.insert(match plan.has_swept() {
            true => "every single change to each sample was tried, then random ones".to_owned(),
            false => {
                "the search ended before every single change to each sample was tried".to_owned()
            }
        });
        Ok(outcome)
    }

    /// A crash that its own case does not bring back came of an earlier one: late, or by way of
    /// something that the subject remembers. So the steps before it are tried as one case.
    fn trace_late_crashes(
        &self,
        search: &Search,
        rig: &mut Rig,
        cutoff: &Cutoff,
        outcome: &mut Outcome,
    ) -> Result<(), Trouble> {
        let is_stray =
            |it: &&mut Finding| matches!(it.reproduction, Reproduction::Rate { reproduced: 0, .. });
        let mut again = search.clone();
        (again.shard, again.cases_max, again.time_max) = (Shard::WHOLE, Some(1), None);
        again.progress = Default::default();
        let end = Instant::now() + SHRINK_TIME_MAX;
        for finding in outcome.findings.iter_mut().filter(is_stray) {
            let Some(steps) = rig.suspects.remove(&finding.signature) else { continue };
            cutoff.set_deadline(search.time_max.map(|_| end));
            let case = Case::new([steps, vec![Step::Wait]].concat());
            let found = again.run(self.origin, rig, |_, _| Some(case.clone()))?.findings;
            if let Some(traced) = found.into_iter().find(|it| it.has_cause_of(finding)) {
                *finding = traced;
            }
        }
        Ok(())
    }

    fn sum_up(&self, requests: Outcome, search: &Search) -> Explored {
        let mut outcome = std::mem::take(&mut *lock(&self.starts));
        let mut covered = self.coverage.lock();
        let cold_starts = outcome.tags.get(COLD_START).map_or(0, |tally| tally.cases);
        let all = count(cold_starts, "cold start");
        let mut notes = Vec::new();
        for finding in &mut outcome.findings {
            finding.rate_over(cold_starts as u32);
            notes.push(format!(
                "{} fails in {} of {all}: {}",
                finding.check, finding.count, finding.summary
            ));
        }
        if notes.is_empty() && cold_starts > 0 {
            let rate = (300.0 / cold_starts as f64).min(100.0);
            notes.push(format!(
                "{all} held, which rules out a rate above {rate:.1}% (at 95%); --starts makes more"
            ));
        }
        if cold_starts < self.setup.starts.unwrap_or(0).into()
            && search.time_max.is_some()
            && cold_starts > 0
            && !search.is_stopped()
        {
            notes.push(format!("--time left room for only {all}"));
        }
        if let early @ 1.. = covered.early_probes {
            notes.push(format!(
                "in {early} of {all}, /readyz passed before every path answered; \
                 with --ready /readyz that is a finding"
            ));
        }
        outcome.cut_short = false;
        outcome.merge(requests);
        for mut stray in std::mem::take(&mut lock(&self.strays).findings) {
            if !outcome.findings.iter().any(|known| known.has_cause_of(&stray)) {
                stray.rate_over(covered.boots);
                let tally = outcome.checks.iter_mut().find(|it| it.name == stray.check);
                tally
                    .into_iter()
                    .for_each(|it| (it.violated, it.untested) = (it.violated + 1, None));
                outcome.findings.push(stray);
            }
        }
        if outcome.total.cases > cold_starts {
            covered.sum_up(self.manifests, search.shard == Shard::WHOLE);
        }
        covered.doubts.iter().for_each(|doubt| outcome.doubt(doubt));
        notes.extend(covered.notes.iter().cloned());
        Explored { outcome, notes, requests: covered.requests, cold_starts }
    }
}

/// A search of so many cases, whose failures are reported as they come: a start cannot shrink, and
/// its rate is that of the search itself.
fn as_found(search: &Search, cases: u64) -> Search {
    let mut search = search.clone();
    (search.cases_max, search.time_max, search.shrink_runs_max) = (Some(cases), None, 0);
    search
}
