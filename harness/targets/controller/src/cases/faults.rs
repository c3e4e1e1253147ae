//! The order of the single faults. There is seldom time for all, so each sort gets its turn early.

use std::collections::{BTreeMap, VecDeque};

use crashloop_core::Choices;
use crashloop_reconcile::{Effect, Outage, Plan, Step};

/// A kill after each write, a failure of each write, and then the other sorts in turn.
pub(super) fn in_order(plan: &Plan, seed: u64) -> VecDeque<Vec<Step>> {
    let mut all = plan.faulted();
    Choices::from_seed(seed).shuffle(&mut all);
    // What a controller misses of a deletion, no later event makes up for.
    all.sort_by_key(|steps| !matches!(steps.last(), Some(Step::Delete { .. })));
    let (mut first, mut others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|steps| urgency(steps).is_some());
    first.sort_by_key(|steps| urgency(steps));
    let mut turns = BTreeMap::new();
    let turns: Vec<u32> = others
        .iter()
        .map(|it| *turns.entry(sort(it)).and_modify(|it| *it += 1).or_default())
        .collect();
    let mut others: Vec<_> = turns.into_iter().zip(others.drain(..)).collect();
    others.sort_by_key(|(turn, _)| *turn);
    first.into_iter().chain(others.into_iter().map(|(_, steps)| steps)).collect()
}

fn urgency(steps: &[Step]) -> Option<u8> {
    steps.iter().find_map(|step| match step {
        Step::Fault { effect: Effect::Kill, .. } => Some(0),
        Step::Fault { effect: Effect::Fail, on } if on.class.is_write() => Some(1),
        _ => None,
    })
}

/// Empty where a step overtakes a call.
fn sort(steps: &[Step]) -> String {
    let sort = steps.iter().rev().find_map(|step| match step {
        Step::Fault { effect, .. } => Some(effect.to_string()),
        Step::Outage { of: Outage::Cut { expiry, .. }, .. } => Some(format!("{expiry:?}")),
        Step::Outage { of: Outage::Lag { .. }, .. } => Some("lag".to_owned()),
        Step::Outage { of, .. } => Some(of.to_string()),
        _ => None,
    });
    sort.unwrap_or_default()
}
