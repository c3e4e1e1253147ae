//! The checks on an agent.

mod duties;
mod echoes;
mod provenance;
#[cfg(test)]
mod tests;
mod unique_events;
mod well_formed;
mod whole_events;

use crate::Fact;
use crashloop_core::{Check, CheckInfo, NoCrash, Violation};
use duties::Duties;
use provenance::Provenance;
use std::cell::RefCell;
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use unique_events::{Ledger, UniqueEvents};
use well_formed::WellFormed;
use whole_events::WholeEvents;

/// What the checks remember for as long as one process of the agent lives, which is many cases.
#[derive(Default)]
pub(crate) struct Memory {
    pub inputs: Provenance,
    events: Ledger,
}

/// The checks on an agent, as they are listed.
pub fn checks() -> Vec<CheckInfo> {
    all(&Rc::default()).iter().map(|check| check.info()).collect()
}

pub(crate) fn all(memory: &Rc<RefCell<Memory>>) -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::new(NoCrash::default()),
        Box::new(Duties::before_a_reset()),
        Box::new(WellFormed::default()),
        Box::new(WholeEvents::new(memory.clone())),
        Box::new(UniqueEvents::new(memory.clone())),
        Box::new(Duties::after_a_reset()),
    ]
}

/// Keeps the first violation of each cause.
fn add(causes: &mut Vec<Violation>, signature: &str, make: impl FnOnce(&str) -> Violation) {
    if causes.iter().all(|known| known.signature != signature) {
        causes.push(make(signature));
    }
}

fn digest(of: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(of)
}
