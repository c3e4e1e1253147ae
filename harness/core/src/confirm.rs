//! Confirms or refutes tentative violations, in the background if that is slow.
//!
//! A tentative violation depends on a wait, and a correct subject may merely have been slow. Its
//! case is run again with as much time as a correct subject needs.

use crate::refine::Refiner;
use crate::subject::Cause;
use crate::{FailedRun, Finding, Origin, Purpose, Search, Subject, Trouble};
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

/// Each job keeps up to this many further copies of the subject waiting.
const COPIES_MAX: usize = 4;
/// An inconclusive run decides nothing, so it is tried up to this many times.
const TRIES_MAX: usize = 3;
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// The tentative violations of one case.
#[derive(Clone)]
pub(crate) struct Suspicion<S> {
    pub index: u64,
    pub runs: Vec<FailedRun<S>>,
    /// The tags of its case, unless that has been counted as failing.
    pub uncounted_tags: Option<BTreeSet<String>>,
    pub is_repeated: bool,
}

impl<S> Suspicion<S> {
    fn cause(&self) -> Cause {
        self.runs[0].cause()
    }
}

pub(crate) enum Confirmation {
    /// Given more time, the subject recovered.
    Held,
    /// It failed again. These are the findings of the causes that were not known.
    Failed(Vec<Finding>),
    /// The cutoff came, or no run could be judged.
    Unsettled,
}

/// Runs the case of `suspicion` again, and makes findings of what still fails.
pub(crate) fn settle<S: Subject>(
    mut refiner: Refiner<S>,
    suspicion: &Suspicion<S::Step>,
) -> Result<Confirmation, Trouble> {
    let first = &suspicion.runs[0];
    for _ in 0..TRIES_MAX {
        if refiner.is_cut_off() {
            break;
        }
        let attempt = refiner.attempt(&first.case, Purpose::Confirm)?;
        let mut failures = attempt.failures(&first.case);
        // What is tentative in this run counts only if the first run showed it too.
        failures.retain(|run| {
            !run.violation.tentative || suspicion.runs.iter().any(|it| it.cause() == run.cause())
        });
        if refiner.is_cut_off() || failures.is_empty() && !attempt.doubts.is_empty() {
            continue;
        }
        if failures.is_empty() {
            return Ok(Confirmation::Held);
        }
        let mut findings = Vec::new();
        for run in failures {
            if refiner.knows(&run) {
                continue;
            }
            if suspicion.is_repeated {
                findings.push(refiner.as_found(suspicion.index, &run)?);
            } else {
                findings.extend(refiner.findings(suspicion.index, run)?);
            }
        }
        return Ok(Confirmation::Failed(findings));
    }
    Ok(Confirmation::Unsettled)
}

/// The slow confirmations of one job: those that wait for their turn, and those under way.
pub(crate) struct Background<'s, 'e, S: Subject> {
    search: &'e Search,
    origin: &'e Origin,
    scope: &'s Scope<'s, 'e>,
    queued: VecDeque<Suspicion<S::Step>>,
    running: Vec<Running<'s, S::Step>>,
    /// Causes that went away with a longer wait at least once.
    refuted: BTreeSet<Cause>,
}

struct Running<'s, S> {
    suspicion: Suspicion<S>,
    thread: ScopedJoinHandle<'s, Result<Confirmation, Trouble>>,
    _cancel: CancelOnDrop,
}

/// The scope waits for its threads, so a thread whose result is no longer wanted must be cancelled.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

type Ended<S> = Vec<(Suspicion<S>, Confirmation)>;

impl<'s, 'e, S: Subject + 's> Background<'s, 'e, S> {
    pub fn new(search: &'e Search, origin: &'e Origin, scope: &'s Scope<'s, 'e>) -> Self {
        let (queued, running) = (VecDeque::new(), Vec::new());
        Self { search, origin, scope, queued, running, refuted: BTreeSet::new() }
    }

    pub fn queue(&mut self, suspicion: Suspicion<S::Step>) {
        if self.pending().all(|known| known.cause() != suspicion.cause()) {
            let FailedRun { check, violation, .. } = &suspicion.runs[0];
            let summary = &violation.summary;
            self.search.notes.progress(format!("{check} is suspect, to be confirmed: {summary}"));
        }
        self.queued.push_back(suspicion);
    }

    /// How many different causes are suspected.
    pub fn causes(&self) -> usize {
        self.pending().map(Suspicion::cause).collect::<BTreeSet<_>>().len()
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Whether any suspected violation has gone away after a long wait.
    pub fn has_refuted(&self) -> bool {
        !self.refuted.is_empty()
    }

    pub fn note_result(&mut self, suspicion: &Suspicion<S::Step>, confirmation: &Confirmation) {
        if matches!(confirmation, Confirmation::Held) {
            self.refuted.insert(suspicion.cause());
        }
    }

    /// Starts a copy of `subject` for each suspicion that is due, if it can be copied.
    pub fn start_due(&mut self, subject: &S, known: &BTreeSet<(String, String)>) {
        while self.running.len() < COPIES_MAX && !self.search.cutoff().has_come() {
            // One confirmation usually decides a cause. If it does not, each case needs its own.
            let is_due = |it: &Suspicion<S::Step>| {
                self.refuted.contains(&it.cause())
                    || self.running.iter().all(|other| other.suspicion.cause() != it.cause())
            };
            let Some(position) = self.queued.iter().position(is_due) else { return };
            let Some(copier) = subject.copier() else { return };
            let Some(suspicion) = self.queued.remove(position) else { return };
            let cancel = Arc::new(AtomicBool::new(false));
            let cutoff = self.search.cutoff().or_on(&cancel);
            let (search, origin, is_wary) = (self.search, self.origin, self.has_refuted());
            let (its_suspicion, known) = (suspicion.clone(), known.clone());
            let thread = self.scope.spawn(move || {
                let mut copy = copier(cutoff.clone())?;
                let refiner = Refiner::new(search, origin, &mut copy, cutoff, known);
                settle(refiner.wary(is_wary), &its_suspicion)
            });
            self.running.push(Running { suspicion, thread, _cancel: CancelOnDrop(cancel) });
        }
    }

    pub fn take_ended(&mut self) -> Result<Ended<S::Step>, Trouble> {
        let finished: Vec<_> = self.running.extract_if(.., |it| it.thread.is_finished()).collect();
        let mut ended = Vec::new();
        for Running { suspicion, thread, .. } in finished {
            let confirmation =
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.note_result(&suspicion, &confirmation);
            ended.push((suspicion, confirmation));
        }
        Ok(ended)
    }

    /// Takes out the suspicions whose cause has been confirmed by another case.
    pub fn take_moot(&mut self, is_known: impl Fn(&Cause) -> bool) -> Vec<Suspicion<S::Step>> {
        let is_moot = |it: &Suspicion<S::Step>| it.runs.iter().all(|run| is_known(&run.cause()));
        let running = self.running.extract_if(.., |it| is_moot(&it.suspicion));
        let mut moot: Vec<_> = running.map(|it| it.suspicion).collect();
        for suspicion in std::mem::take(&mut self.queued) {
            if is_moot(&suspicion) {
                moot.push(suspicion);
            } else {
                self.queued.push_back(suspicion);
            }
        }
        moot
    }

    /// The next one to confirm without a copy. A cause that has not had its turn comes first.
    pub fn take_next(&mut self) -> Option<Suspicion<S::Step>> {
        let fresh = self.queued.iter().position(|it| !self.refuted.contains(&it.cause()));
        self.queued.remove(fresh.unwrap_or(0))
    }

    /// Waits until one of those under way has ended.
    pub fn wait(&self) {
        while !self.running.iter().any(|it| it.thread.is_finished()) {
            std::thread::sleep(POLL);
        }
    }

    pub fn cancel(&mut self) {
        self.queued.clear();
        self.running.clear();
    }

    fn pending(&self) -> impl Iterator<Item = &Suspicion<S::Step>> {
        self.queued.iter().chain(self.running.iter().map(|it| &it.suspicion))
    }
}
