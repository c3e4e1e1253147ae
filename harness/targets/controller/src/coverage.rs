//! What a search got through.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crashloop_reconcile::Changed;

use crate::cases::Sort;

/// What was tried, and what was not.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// Mutated objects that the API server stored.
    pub mutated: u64,
    /// Those that it or a webhook refused.
    pub refused: u64,
    /// Spent on both, by the average job.
    pub(crate) mutating: Duration,
    /// Cases with one fault.
    pub fault_plans: u64,
    /// Spent on those, by the average job.
    pub(crate) faulting: Duration,
    /// Altered replies of upstreams.
    pub mock_faults: u64,
    /// When a check first failed.
    pub first_failure: Option<Instant>,
    /// The sorts of case of which some were left when the budget ended.
    pub unfinished: BTreeSet<&'static str>,
    /// The fields that differ between runs with no faults, and so are not compared.
    pub varying: BTreeSet<String>,
}

impl Coverage {
    /// Mutated objects a minute, while they were being tried.
    pub fn mutation_rate(&self) -> f64 {
        60.0 * self.mutated as f64 / self.mutating.as_secs_f64()
    }

    /// Fault plans a minute, while they were being tried.
    pub fn fault_rate(&self) -> f64 {
        60.0 * self.fault_plans as f64 / self.faulting.as_secs_f64()
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.mutated += other.mutated;
        self.refused += other.refused;
        self.mutating += other.mutating;
        self.fault_plans += other.fault_plans;
        self.faulting += other.faulting;
        self.mock_faults += other.mock_faults;
        self.first_failure = self.first_failure.into_iter().chain(other.first_failure).min();
        self.unfinished.extend(other.unfinished);
        self.varying.extend(other.varying);
    }
}

/// Counts the first run of each case, and none of those that shrink a finding.
#[derive(Default)]
pub(crate) struct Tally {
    pub coverage: Coverage,
    pub has_failed: bool,
    /// The case that has been handed out, until it has run.
    pub pending: Option<(Sort, Instant)>,
}

impl Tally {
    pub fn ran(&mut self, changes: &[Changed], has_failed: bool) {
        let Some((sort, began)) = self.pending.take() else { return };
        self.has_failed = has_failed;
        let coverage = &mut self.coverage;
        coverage.first_failure = coverage.first_failure.or(has_failed.then(Instant::now));
        match sort {
            Sort::Mutations => {
                for change in changes.iter().filter(|change| change.mutation.is_some()) {
                    *(if change.refusal.is_none() {
                        &mut coverage.mutated
                    } else {
                        &mut coverage.refused
                    }) += 1;
                }
                coverage.mutating += began.elapsed();
            }
            Sort::Faults => {
                coverage.fault_plans += 1;
                coverage.faulting += began.elapsed();
            }
            Sort::Twists => coverage.mock_faults += 1,
            Sort::Other => {}
        }
    }
}
