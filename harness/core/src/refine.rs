//! Turns a failed run into a finding: shrinks it, records its timeline, and measures how reliably
//! it replays.

use crate::finding::Unconfirmed;
use crate::shrink::Shrinker;
use crate::{
    Attempt, Case, Cutoff, FailedRun, Finding, Judgement, NoCrash, Origin, Purpose, Reproduction,
    Search, Subject, Trouble,
};
use sha2::{Digest, Sha256};
use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

/// How often a case that does not always fail is run, to state its rate.
const RATE_TRIES_MAX: u32 = 50;
/// A case that fails this often in a row is taken to fail always.
const STEADY_TRIES: u32 = 3;
const CANDIDATE_TRIES_MAX: u32 = 10;
/// A failure is called rare only after this many tries, of which under a tenth showed it.
const RARE_TRIES_MIN: u32 = 5;
/// A case that always fails gets the time of this many runs, which shrinks a hundred steps to two.
const STEADY_RUNS: u32 = 150;
/// An intermittent failure shrinks slowly, and one race can appear as many causes.
const UNSTEADY_TIME_MAX: Duration = Duration::from_secs(10);
const UNSTEADY_TIME_MIN: Duration = Duration::from_millis(500);

/// Runs failed cases again, on one subject.
pub(crate) struct Refiner<'a, S: Subject> {
    search: &'a Search,
    origin: &'a Origin,
    subject: &'a mut S,
    cutoff: Cutoff,
    /// The check and signature of each cause that has a finding, or is about to.
    known: BTreeSet<(String, String)>,
    /// Other failures seen while shrinking one. They are kept because a race may never recur.
    incidental: VecDeque<FailedRun<S::Step>>,
    is_wary: bool,
}

impl<'a, S: Subject> Refiner<'a, S> {
    pub fn new(
        search: &'a Search,
        origin: &'a Origin,
        subject: &'a mut S,
        cutoff: Cutoff,
        known: BTreeSet<(String, String)>,
    ) -> Self {
        Self { search, origin, subject, cutoff, known, incidental: VecDeque::new(), is_wary: false }
    }

    /// A subject that recovers slowly can make a shorter case merely look like the failure. If
    /// `is_wary`, a shrunk case must therefore be confirmed too.
    pub fn wary(self, is_wary: bool) -> Self {
        Self { is_wary, ..self }
    }

    pub fn is_cut_off(&self) -> bool {
        self.cutoff.has_come()
    }

    pub fn knows(&self, run: &FailedRun<S::Step>) -> bool {
        self.known.contains(&(run.check.to_owned(), run.violation.signature.clone()))
    }

    /// One narrated run.
    pub fn attempt(&mut self, case: &Case<S::Step>, purpose: Purpose) -> Result<Attempt, Trouble> {
        let history = self.search.history(self.subject, purpose).narrated();
        Attempt::run(self.subject, case, history)
    }

    /// The finding of a run of case `index`, which is not run again.
    pub fn as_found(&mut self, index: u64, run: &FailedRun<S::Step>) -> Result<Finding, Trouble> {
        let finding = Finding::new(self.origin, self.search.seed, index + 1, run)?;
        self.complete(finding, &run.case)
    }

    /// The finding of a run of case `index`, and those of any other causes that show meanwhile.
    pub fn findings(
        &mut self,
        index: u64,
        run: FailedRun<S::Step>,
    ) -> Result<Vec<Finding>, Trouble> {
        self.note_incidental(run);
        let mut findings = Vec::new();
        while findings.len() < self.search.findings_max
            && let Some(run) = self.incidental.pop_front()
        {
            if !self.subject.is_exact() {
                let FailedRun { check, violation, .. } = &run;
                self.search.notes.progress(format!("{check} fails: {}", violation.summary));
            }
            let mut finding = Finding::new(self.origin, self.search.seed, index + 1, &run)?;
            let shrunk = match self.search.shrink_runs_max {
                0 => run.case,
                _ if self.subject.is_exact() => self.refine_exact(run.case, &mut finding)?,
                _ => self.refine_inexact(run, &mut finding)?,
            };
            findings.push(self.complete(finding, &shrunk)?);
        }
        Ok(findings)
    }

    fn note_incidental(&mut self, run: FailedRun<S::Step>) {
        if self.known.insert((run.check.to_owned(), run.violation.signature.clone())) {
            self.incidental.push_back(run);
        }
    }

    fn complete(&self, mut finding: Finding, case: &Case<S::Step>) -> Result<Finding, Trouble> {
        finding.set_case(case)?;
        finding.exhibits = self.subject.exhibits(case);
        finding.context = self.subject.context(case);
        finding.mask();
        Ok(finding)
    }

    /// A deterministic subject is limited only by the number of runs, so that one seed gives the
    /// same finding on any machine.
    fn refine_exact(
        &mut self,
        case: Case<S::Step>,
        finding: &mut Finding,
    ) -> Result<Case<S::Step>, Trouble> {
        let cutoff = self.cutoff.clone();
        let shrunk = self.shrink(case, finding, 1, &cutoff)?;
        self.measure(&shrunk, finding, &cutoff)?;
        Ok(shrunk)
    }

    fn refine_inexact(
        &mut self,
        run: FailedRun<S::Step>,
        finding: &mut Finding,
    ) -> Result<Case<S::Step>, Trouble> {
        if let Some(part) = self.subject.likely_part(&run)
            && let Some(shrunk) = self.refine_part(part, finding)?
        {
            return Ok(shrunk);
        }
        let mut case = run.case;
        let began = Instant::now();
        self.measure(&case, finding, &self.within(self.unsteady_time() / 4))?;
        if let Reproduction::Rate { reproduced: 0, .. } = finding.reproduction
            && let Some(longer) = self.subject.case_leading_to(&finding.signature)
        {
            let mut traced = finding.clone();
            self.measure(&longer, &mut traced, &self.within(self.unsteady_time() / 4))?;
            if let Reproduction::Rate { reproduced: 1.., .. } = traced.reproduction {
                traced.shrunk_from = longer.steps.len();
                *finding = traced;
                case = longer;
            }
        }
        let Reproduction::Rate { reproduced, tries } = finding.reproduction else {
            return Ok(case);
        };
        let has_crash_to_show = finding.check == NoCrash::INFO.name;
        if tries >= RARE_TRIES_MIN
            && reproduced < 2
            && reproduced * 10 < tries
            && !has_crash_to_show
        {
            finding.unconfirmed = Some(Unconfirmed::Rare);
        }
        if reproduced == 0 {
            return Ok(case);
        }

        let mut time = self.unsteady_time() / 2;
        let mut candidate_tries = (2 * tries).div_ceil(reproduced).min(CANDIDATE_TRIES_MAX);
        if reproduced == tries {
            time = steady_time(began.elapsed() / tries);
            candidate_tries = 1;
        }
        let cutoff = self.within(time);
        let shrunk = self.shrink(case.clone(), finding, candidate_tries, &cutoff)?;
        self.note_if_cut_short(&cutoff, &shrunk, finding);
        if digest(&shrunk) == digest(&case) {
            return Ok(case);
        }
        let Some(refined) = self.finding_of_shrunk(&shrunk, finding)? else { return Ok(case) };
        *finding = refined;
        Ok(shrunk)
    }

    /// Shrinks `part` in place of the whole case. `None` unless it fails every time.
    fn refine_part(
        &mut self,
        part: Case<S::Step>,
        finding: &mut Finding,
    ) -> Result<Option<Case<S::Step>>, Trouble> {
        let attempt = self.run_again(&part, finding, true)?;
        if attempt.violation(&finding.check, &finding.signature).is_none() {
            return Ok(None);
        }
        let cutoff = self.within(steady_time(attempt.took));
        let shrunk = self.shrink(part, finding, 1, &cutoff)?;
        let Some(refined) = self.finding_of_shrunk(&shrunk, finding)? else { return Ok(None) };
        if !matches!(refined.reproduction, Reproduction::Rate { reproduced, tries } if reproduced == tries)
        {
            return Ok(None);
        }
        self.note_if_cut_short(&cutoff, &shrunk, finding);
        *finding = refined;
        Ok(Some(shrunk))
    }

    fn note_if_cut_short(&self, cutoff: &Cutoff, shrunk: &Case<S::Step>, finding: &Finding) {
        if cutoff.has_come() && shrunk.steps.len() > 1 {
            let check = &finding.check;
            self.search.notes.note(format!(
                "there was no time to shrink a {check} finding in full: some steps may not matter"
            ));
        }
    }

    /// `finding` as `shrunk` shows it. `None` if that failed only once by luck, and so is worth less
    /// than the case that it came from.
    fn finding_of_shrunk(
        &mut self,
        shrunk: &Case<S::Step>,
        finding: &Finding,
    ) -> Result<Option<Finding>, Trouble> {
        let mut refined = finding.clone();
        refined.reproduction = Reproduction::Once;
        self.measure(shrunk, &mut refined, &self.within(self.unsteady_time() / 4))?;
        let is_wary = self.is_wary || self.subject.confirms_shrunk_cases();
        if !matches!(refined.reproduction, Reproduction::Rate { reproduced: 1.., .. })
            || is_wary && !self.confirm(shrunk, &mut refined)?
        {
            return Ok(None);
        }
        Ok(Some(refined))
    }

    /// Says whether `case` still fails with long waits. If so, `finding` shows that run.
    fn confirm(&mut self, case: &Case<S::Step>, finding: &mut Finding) -> Result<bool, Trouble> {
        if finding.check == NoCrash::INFO.name {
            return Ok(true);
        }
        let attempt = self.attempt(case, Purpose::Confirm)?;
        let Some(violation) = attempt.violation(&finding.check, &finding.signature) else {
            return Ok(false);
        };
        finding.set_violation(violation, attempt.log.as_deref());
        finding.timeline = attempt.timeline;
        Ok(true)
    }

    fn unsteady_time(&self) -> Duration {
        let share = self.search.time_max.map_or(UNSTEADY_TIME_MAX, |time| time / 6);
        share.clamp(UNSTEADY_TIME_MIN, UNSTEADY_TIME_MAX)
    }

    /// A cutoff after `time`. It leaves a part of what remains until the deadline for other work.
    fn within(&self, time: Duration) -> Cutoff {
        let left = self.cutoff.time_left().map_or(time, |left| left * 3 / 4);
        let time = time.min(left).min(self.search.shrink_time_max);
        self.cutoff.clone().or_at(Some(Instant::now() + time))
    }

    fn shrink(
        &mut self,
        case: Case<S::Step>,
        finding: &Finding,
        tries: u32,
        cutoff: &Cutoff,
    ) -> Result<Case<S::Step>, Trouble> {
        let is_exact = self.subject.is_exact();
        let mut runs_left = self.search.shrink_runs_max;
        // The shrinker comes back to some candidates, and a run of a real program is expensive.
        let mut passed = BTreeSet::new();
        let fails = |candidate: &Case<S::Step>| {
            if runs_left == 0
                || cutoff.has_come()
                || !is_exact && passed.contains(&digest(candidate))
            {
                return Ok(None);
            }
            for _ in 0..tries {
                if runs_left == 0 || cutoff.has_come() {
                    break;
                }
                runs_left -= 1;
                let attempt = self.run_again(candidate, finding, true)?;
                if attempt.violation(&finding.check, &finding.signature).is_some() {
                    return Ok(Some(attempt.schedule));
                }
            }
            if !is_exact {
                passed.insert(digest(candidate));
            }
            Ok(None)
        };
        Shrinker::new(fails).shrink(case)
    }

    /// Runs `case` to see whether it fails as `finding` did.
    fn run_again(
        &mut self,
        case: &Case<S::Step>,
        finding: &Finding,
        is_candidate: bool,
    ) -> Result<Attempt, Trouble> {
        let Finding { check, signature, .. } = finding;
        let purpose = Purpose::Shrink { check: check.clone(), signature: signature.clone() };
        let mut history = self.search.history(self.subject, purpose);
        history.is_candidate = is_candidate;
        if !is_candidate || !self.subject.is_exact() {
            history = history.narrated();
        }
        let attempt = Attempt::run(self.subject, case, history)?;
        if !self.subject.is_exact() && !self.is_cut_off() {
            for run in attempt.failures(case).into_iter().filter(|it| !it.violation.tentative) {
                self.note_incidental(run);
            }
        }
        Ok(attempt)
    }

    /// Measures how reliably `case` fails, and takes the text of `finding` from its latest failure.
    fn measure(
        &mut self,
        case: &Case<S::Step>,
        finding: &mut Finding,
        cutoff: &Cutoff,
    ) -> Result<(), Trouble> {
        let is_exact = self.subject.is_exact();
        let (mut reproduced, mut tries) = (0, 0);
        while tries < RATE_TRIES_MAX {
            // It takes a few tries to tell a steady failure from a rare one, so those are always
            // made.
            let tries_min = match reproduced {
                0 if finding.check != NoCrash::INFO.name => RARE_TRIES_MIN,
                0 => 2,
                _ => 1,
            };
            let is_needed =
                if is_exact { tries < 2 } else { tries < tries_min && !self.is_cut_off() };
            if !is_needed && cutoff.has_come() {
                break;
            }
            let attempt = self.run_again(case, finding, false)?;
            let again = attempt.violation(&finding.check, &finding.signature).cloned();
            let is_untested = attempt.judgements.iter().any(|(check, judgement)| {
                check.name == finding.check && matches!(judgement, Judgement::Untested(_))
            });
            // A run that was cut short tells nothing of the rate.
            if !is_exact && again.is_none() && (is_untested || self.is_cut_off()) {
                break;
            }
            tries += 1;
            let Some(again) = again else { continue };
            reproduced += 1;
            if is_exact && (reproduced, tries) == (2, 2) && attempt.timeline == finding.timeline {
                finding.reproduction = Reproduction::Exact;
                return Ok(());
            }
            finding.set_violation(&again, attempt.log.as_deref());
            finding.timeline = attempt.timeline;
            if (reproduced, tries) == (STEADY_TRIES, STEADY_TRIES) {
                break;
            }
        }
        if tries > 0 {
            finding.reproduction = Reproduction::Rate { reproduced, tries };
        }
        Ok(())
    }
}

/// How long a case that always fails may be shrunk, if one run takes `run_time`.
fn steady_time(run_time: Duration) -> Duration {
    (run_time * STEADY_RUNS).max(UNSTEADY_TIME_MAX)
}

/// Steps need not be comparable, but they can all be saved.
fn digest<S: serde::Serialize>(case: &Case<S>) -> [u8; 32] {
    Sha256::digest(serde_json::to_vec(case).unwrap_or_default()).into()
}
