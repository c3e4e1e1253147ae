//! What the jobs of a search tell each other, so that only one of them shrinks each cause.

use crate::subject::Cause;
use crate::{Finding, lock};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// Clones share their content.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedFindings(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    /// One for each cause, with a count of 0, since each job counts its own cases.
    confirmed: Vec<Finding>,
    /// The causes that a job is making a finding of.
    claimed: BTreeSet<Cause>,
}

/// While it lasts, other jobs leave its cause alone.
pub(crate) struct Claim {
    shared: SharedFindings,
    cause: Cause,
}

impl SharedFindings {
    /// `None` if another job has a finding of `cause`, or is making one.
    pub fn claim(&self, cause: Cause) -> Option<Claim> {
        let mut state = lock(&self.0);
        let has_cause = |it: &Finding| it.check == cause.0 && it.signature == cause.1;
        if state.confirmed.iter().any(has_cause) || !state.claimed.insert(cause.clone()) {
            return None;
        }
        Some(Claim { shared: self.clone(), cause })
    }

    /// An unconfirmed finding is not passed on, since another job's case may be a better one.
    pub fn add(&self, finding: &Finding) {
        let confirmed = &mut lock(&self.0).confirmed;
        if finding.unconfirmed.is_none() && !confirmed.iter().any(|it| it.has_cause_of(finding)) {
            confirmed.push(Finding { count: 0, ..finding.clone() });
        }
    }

    /// The confirmed findings, without the first `seen`.
    pub fn after(&self, seen: usize) -> Vec<Finding> {
        lock(&self.0).confirmed[seen..].to_vec()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.shared.0).claimed.remove(&self.cause);
    }
}
