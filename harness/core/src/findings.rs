//! What one job does with the failures that its cases show.

use crate::confirm::{self, Background, Confirmation, Suspicion};
use crate::finding::Unconfirmed;
use crate::refine::Refiner;
use crate::shared_findings::SharedFindings;
use crate::subject::Cause;
use crate::{
    Attempt, FailedRun, Figure, Finding, Judgement, Origin, Outcome, Planned, Search, Subject,
    Trouble,
};
use std::collections::BTreeSet;
use std::thread::Scope;

/// Counts each result. A new cause is confirmed if it needs that, and then made a finding.
pub(crate) struct Findings<'s, 'e, S: Subject> {
    search: &'e Search,
    origin: &'e Origin,
    pub outcome: Outcome,
    background: Background<'s, 'e, S>,
    shared: SharedFindings,
    /// How many of the shared findings it has taken.
    shared_seen: usize,
    /// Failures whose cause another job is making a finding of.
    waiting: Vec<Failure<S::Step>>,
}

/// A failed run of case `index` that needs no confirmation.
struct Failure<S> {
    index: u64,
    run: FailedRun<S>,
    is_refined: bool,
    /// How many later cases have failed in this way.
    repeats: u64,
}

impl<'s, 'e, S: Subject + 's> Findings<'s, 'e, S> {
    pub fn new(
        search: &'e Search,
        origin: &'e Origin,
        subject: &S,
        scope: &'s Scope<'s, 'e>,
    ) -> Self {
        // For a deterministic subject, the finding must not depend on which job is faster.
        let shared = search.shared_findings.clone().filter(|_| !subject.is_exact());
        Self {
            search,
            origin,
            outcome: Outcome::default(),
            background: Background::new(search, origin, scope),
            shared: shared.unwrap_or_default(),
            shared_seen: 0,
            waiting: Vec::new(),
        }
    }

    /// Takes in the first run of case `index`.
    pub fn take_in(
        &mut self,
        subject: &mut S,
        index: u64,
        planned: &Planned<S::Step>,
        mut attempt: Attempt,
    ) -> Result<(), Trouble> {
        self.tend_waiting(subject)?;
        let mut certain = Vec::new();
        let mut suspicions = Vec::new();
        for run in attempt.failures(&planned.case) {
            if self.outcome.count_again(&run.cause()) {
                continue;
            }
            if run.violation.tentative {
                // The check is counted once the suspicion is confirmed or refuted.
                attempt.withdraw(run.check, &run.violation.signature, &Judgement::Inapplicable);
                suspicions.push(run);
            } else {
                certain.push(run);
            }
        }
        self.outcome.count(&attempt);
        // A case that the cutoff ended early has tried nothing in full.
        if let Some(stage) = planned.stage
            && !self.search.cutoff().has_come()
        {
            self.outcome.count_tried(stage, planned.items);
        }
        for run in certain {
            let is_refined = !planned.is_repeated;
            self.take_failure(subject, Failure { index, run, is_refined, repeats: 0 })?;
        }
        if !suspicions.is_empty() {
            let suspicion = Suspicion {
                index,
                runs: suspicions,
                uncounted_tags: if attempt.has_failed() { None } else { Some(attempt.tags) },
                is_repeated: planned.is_repeated,
            };
            if subject.is_slow_to_confirm() {
                self.background.queue(suspicion);
            } else {
                self.confirm_here(subject, suspicion)?;
            }
        }
        self.take_incidental_failures(subject, index)?;
        self.tend_background(subject)
    }

    /// Whether the search has as many findings as it may. Suspicions that would make up that
    /// number are settled first.
    pub fn are_enough(&mut self, subject: &mut S) -> Result<bool, Trouble> {
        let max = self.search.findings_max;
        if self.outcome.findings.len() + self.background.causes() >= max {
            self.settle_suspicions(subject)?;
        }
        Ok(self.outcome.findings.len() >= max)
    }

    pub fn finish(mut self, subject: &mut S) -> Result<Outcome, Trouble> {
        self.settle_suspicions(subject)?;
        self.take_incidental_failures(subject, self.search.shard.index)?;
        while !self.waiting.is_empty() {
            std::thread::sleep(confirm::POLL);
            self.tend_waiting(subject)?;
        }
        self.outcome.findings.iter_mut().for_each(|finding| finding.seal());
        Ok(self.outcome)
    }

    fn refiner<'a>(&self, subject: &'a mut S) -> Refiner<'a, S>
    where
        'e: 'a,
    {
        Refiner::new(self.search, self.origin, subject, self.search.cutoff(), self.known())
    }

    /// The causes that have a finding.
    fn known(&self) -> BTreeSet<(String, String)> {
        let confirmed = self.outcome.findings.iter().filter(|it| it.unconfirmed.is_none());
        confirmed.map(|it| (it.check.clone(), it.signature.clone())).collect()
    }

    /// Makes a finding of `failure`, unless another job does so.
    fn take_failure(&mut self, subject: &mut S, failure: Failure<S::Step>) -> Result<(), Trouble> {
        let cause = failure.run.cause();
        // It may have shown while another failure of the same case was being shrunk.
        if self.outcome.knows(&cause) {
            return Ok(());
        }
        if let Some(earlier) = self.waiting.iter_mut().find(|it| it.run.cause() == cause) {
            earlier.repeats += 1;
        } else if let Some(_claim) = self.shared.claim(cause) {
            self.make_finding(subject, failure)?;
        } else {
            self.waiting.push(failure);
        }
        Ok(())
    }

    /// Takes the findings of other jobs. If one could not confirm a cause, this job tries its own case.
    fn tend_waiting(&mut self, subject: &mut S) -> Result<(), Trouble> {
        for finding in self.shared.after(self.shared_seen) {
            self.shared_seen += 1;
            self.outcome.add_finding(finding);
        }
        for failure in std::mem::take(&mut self.waiting) {
            if !self.outcome.count_more(&failure.run.cause(), 1 + failure.repeats) {
                self.take_failure(subject, failure)?;
            }
        }
        Ok(())
    }

    fn make_finding(&mut self, subject: &mut S, failure: Failure<S::Step>) -> Result<(), Trouble> {
        let Failure { index, run, is_refined, repeats } = failure;
        if !subject.is_exact() {
            let after = self.search.began.elapsed().as_secs_f64();
            self.search.notes.measured(Figure::new("first violation after", after, "s"));
        }
        let cause = run.cause();
        let mut refiner = self.refiner(subject);
        let findings = if is_refined {
            refiner.findings(index, run)?
        } else {
            vec![refiner.as_found(index, &run)?]
        };
        for mut finding in findings {
            if (finding.check.as_str(), &finding.signature) == (cause.0, &cause.1) {
                finding.count += repeats;
            } else {
                self.outcome.count_check(&finding.check, false);
            }
            self.add_finding(finding);
        }
        Ok(())
    }

    fn add_finding(&mut self, finding: Finding) {
        self.shared.add(&finding);
        self.outcome.add_finding(finding);
    }

    fn take_incidental_failures(&mut self, subject: &mut S, index: u64) -> Result<(), Trouble> {
        while let Some(run) = subject.take_incidental_failure() {
            if !self.search.skips(run.check) && !self.outcome.knows(&run.cause()) {
                self.outcome.count_check(run.check, false);
                self.take_failure(subject, Failure { index, run, is_refined: false, repeats: 0 })?;
            }
        }
        Ok(())
    }

    fn confirm_here(
        &mut self,
        subject: &mut S,
        suspicion: Suspicion<S::Step>,
    ) -> Result<(), Trouble> {
        let refiner = self.refiner(subject).wary(self.background.has_refuted());
        let confirmation = confirm::settle(refiner, &suspicion)?;
        if subject.is_slow_to_confirm() {
            self.background.note_result(&suspicion, &confirmation);
        }
        self.count_confirmation(subject, suspicion, confirmation)
    }

    /// Collects the confirmations that have ended, and starts those that are due.
    fn tend_background(&mut self, subject: &mut S) -> Result<(), Trouble> {
        for (suspicion, confirmation) in self.background.take_ended()? {
            self.count_confirmation(subject, suspicion, confirmation)?;
        }
        self.tend_waiting(subject)?;
        let outcome = &self.outcome;
        for suspicion in self.background.take_moot(|cause| outcome.knows(cause)) {
            self.count_confirmation(subject, suspicion, Confirmation::Failed(Vec::new()))?;
        }
        self.background.start_due(subject, &self.known());
        Ok(())
    }

    fn settle_suspicions(&mut self, subject: &mut S) -> Result<(), Trouble> {
        loop {
            self.tend_background(subject)?;
            if self.outcome.findings.len() >= self.search.findings_max {
                self.background.cancel();
                return Ok(());
            }
            if self.background.is_running() {
                self.background.wait();
            } else if let Some(suspicion) = self.background.take_next() {
                self.confirm_here(subject, suspicion)?;
            } else {
                return Ok(());
            }
        }
    }

    fn count_confirmation(
        &mut self,
        subject: &mut S,
        suspicion: Suspicion<S::Step>,
        confirmation: Confirmation,
    ) -> Result<(), Trouble> {
        let causes: Vec<Cause> = suspicion.runs.iter().map(FailedRun::cause).collect();
        match confirmation {
            Confirmation::Held => {
                for (check, _) in causes {
                    self.outcome.count_check(check, true);
                    self.outcome.count_tag(format!("{check}: a time-out that did not repeat"));
                }
            }
            Confirmation::Failed(findings) => {
                let after = self.search.began.elapsed().as_secs_f64();
                self.search.notes.measured(Figure::new("first violation after", after, "s"));
                if let Some(tags) = &suspicion.uncounted_tags {
                    self.outcome.count_failing(tags);
                }
                // If it has no finding of its own, it failed for a known cause.
                for cause in &causes {
                    if findings.is_empty() && self.outcome.count_again(cause) {
                        self.outcome.count_check(cause.0, false);
                    }
                }
                for finding in findings {
                    self.outcome.count_check(&finding.check, false);
                    self.add_finding(finding);
                }
            }
            Confirmation::Unsettled => {
                for run in &suspicion.runs {
                    let mut finding = self.refiner(subject).as_found(suspicion.index, run)?;
                    finding.unconfirmed = Some(Unconfirmed::Unsettled);
                    self.outcome.add_finding(finding);
                }
            }
        }
        Ok(())
    }
}
