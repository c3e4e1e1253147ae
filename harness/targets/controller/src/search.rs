//! The search: the clean run, and if that holds, all the rest.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crashloop_core::{Origin, Outcome, Search, Shard};
use crashloop_reconcile::FAULT_TAG;

use crate::cases::{Cases, Sort};
use crate::step::Step;
use crate::{Coverage, Error, Survey, lock};

/// Each run takes a start of the process, and a batch needs a few dozen.
const SHRINK_TIME_MAX: Duration = Duration::from_secs(60);
/// While there are failed batches to narrow down, they get one case in this many.
const NARROWING_PERIOD: u64 = 4;

impl Survey {
    /// Runs `search` on up to `jobs` copies of the controller.
    pub fn search(
        &self,
        search: &Search,
        origin: &Origin,
        jobs: usize,
    ) -> Result<(Outcome, Coverage), Error> {
        let jobs = if self.has_own_ports { 1 } else { jobs.max(1) };
        let mut outcome = Outcome::default();
        self.doubts.iter().for_each(|doubt| outcome.doubt(doubt));
        if self.doubts.is_empty() {
            let mut search = search.clone();
            search.shrink_time_max = search.shrink_time_max.max(SHRINK_TIME_MAX);
            let clean = self.search_clean(&search, origin)?;
            let has_failed = !clean.findings.is_empty() || search.is_stopped();
            // Every shard must know that it holds, and one must count it.
            if has_failed || search.shard.holds(0) {
                outcome = clean;
            }
            search.cases_max = search.cases_max.map(|cases| cases.saturating_sub(1));
            if !has_failed {
                outcome.merge(
                    search.in_parallel(jobs, |slice| self.search_rest(slice, origin, jobs))?,
                );
                let has_faulted = outcome.tags.keys().any(|tag| tag.starts_with(FAULT_TAG));
                if !has_faulted && search.shard == Shard::WHOLE {
                    outcome.doubt("the budget ended before any fault was injected");
                }
            }
        }
        self.refusal.iter().for_each(|refusal| outcome.doubt(refusal));
        let mut coverage = std::mem::take(&mut *lock(&self.coverage));
        coverage.mutating /= jobs as u32;
        coverage.faulting /= jobs as u32;
        Ok((outcome, coverage))
    }

    fn search_clean(&self, search: &Search, origin: &Origin) -> Result<Outcome, Error> {
        let mut search = search.clone();
        (search.shard, search.time_max) = (Shard::WHOLE, None);
        let (mut controller, plan) = (self.controller(&search.skip)?, self.plan()?);
        controller.tally.borrow_mut().pending = Some((Sort::Other, Instant::now()));
        let outcome = search.run(origin, &mut controller, |index, _| {
            (index == 0).then(|| Step::case(plan.clean().steps))
        });
        self.retire(controller);
        Ok(outcome?)
    }

    fn search_rest(&self, search: &Search, origin: &Origin, jobs: usize) -> Result<Outcome, Error> {
        let (mut controller, plan) = (self.controller(&search.skip)?, self.plan()?);
        let affordable =
            search.time_max.map_or(usize::MAX, |time| self.cases_in(time * jobs as u32));
        let mut cases =
            Cases::new(&plan, &self.mock_faults, self.setup.starts, search.seed, affordable);
        let tally = Rc::clone(&controller.tally);
        let (mut handed_out, mut drawn, mut planned) = (0, 0, 0);
        let mut unfinished = Vec::new();
        let outcome = search.run(origin, &mut controller, |_, _| {
            let mut tally = tally.borrow_mut();
            // A budget in cases fixes the set of cases, whichever of them fail.
            if std::mem::take(&mut tally.has_failed) && search.cases_max.is_none() {
                cases.narrow();
            }
            handed_out += 1;
            unfinished = cases.unfinished();
            let half = (handed_out % NARROWING_PERIOD == 0).then(|| cases.next_half()).flatten();
            let (sort, case) = half.unwrap_or_else(|| {
                while drawn < search.shard.index + planned * search.shard.count {
                    drawn += 1;
                    cases.next();
                }
                (drawn, planned) = (drawn + 1, planned + 1);
                cases.next()
            });
            tally.pending = Some((sort, Instant::now()));
            Some(case)
        });
        tally.borrow_mut().coverage.unfinished.extend(unfinished);
        self.retire(controller);
        Ok(outcome?)
    }
}
