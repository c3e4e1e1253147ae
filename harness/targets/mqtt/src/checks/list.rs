//! All of the checks, in the order of a report.

use super::expectations::Expectations;
use super::unique_events::UniqueEvents;
use super::well_formed::WellFormed;
use super::whole_events::WholeEvents;
use crate::Fact;
use crashloop_core::{Check, CheckInfo, NoCrash};

/// The checks on an agent, as they are listed.
pub fn checks() -> Vec<CheckInfo> {
    all().iter().map(|check| check.info()).collect()
}

pub(crate) fn all() -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::new(NoCrash::default()),
        Box::new(Expectations::before_a_reset()),
        Box::new(WellFormed::default()),
        Box::new(WholeEvents::default()),
        Box::new(UniqueEvents::default()),
        Box::new(Expectations::after_a_reset()),
    ]
}
