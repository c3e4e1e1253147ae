//! Merges several lists of things to try, so that a long one does not starve the others.

use std::collections::{BTreeSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Edit, Mutant};

/// Changes to make together. Whether the server admits them is decided later.
pub(super) type Plan = Vec<Edit>;

/// Plans of one sort, best first, each made when it is asked for.
pub(super) type Lane = Box<dyn Iterator<Item = Plan> + Send + Sync>;

/// A lane that costs nothing until its first plan is asked for.
pub(super) fn lane<I>(make: impl FnOnce() -> I + Send + Sync + 'static) -> Lane
where
    I: IntoIterator<Item = Plan, IntoIter: Send + Sync> + 'static,
{
    Box::new(std::iter::once_with(make).flatten())
}

/// From each lane in turn as many plans as its share, until all have ended.
pub(super) fn weave(lanes: impl IntoIterator<Item = (usize, Lane)>) -> Lane {
    let mut lanes: VecDeque<_> = lanes.into_iter().collect();
    let mut taken = 0;
    Box::new(std::iter::from_fn(move || {
        loop {
            let (share, lane) = lanes.front_mut()?;
            if taken == *share {
                lanes.rotate_left(1);
            } else if let Some(plan) = lane.next() {
                taken += 1;
                return Some(plan);
            } else {
                lanes.pop_front();
            }
            taken = 0;
        }
    }))
}

/// The first change of each list, then the second of each, and so on.
pub(super) fn in_turn(lists: impl IntoIterator<Item = Vec<Edit>>) -> Lane {
    weave(lists.into_iter().map(|list| (1, lane(|| list.into_iter().map(|edit| vec![edit])))))
}

/// Each row with each column, those nearest to the start of both first.
pub(super) fn diagonal(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows + columns).flat_map(move |sum| {
        ((sum + 1).saturating_sub(columns)..rows.min(sum + 1)).map(move |row| (row, sum - row))
    })
}

/// A filter that lets each object through once, and none of those that are `known`.
pub(super) fn unseen(known: &[&Value]) -> impl FnMut(&(Mutant, Value)) -> bool + use<> {
    let mut seen: BTreeSet<_> = known.iter().map(|object| fingerprint(object)).collect();
    move |(_, object)| seen.insert(fingerprint(object))
}

pub(super) fn fingerprint(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
