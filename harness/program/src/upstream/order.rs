//! Which changes to a response come first.
//!
//! A response has hundreds, and a slow program gets only a few dozen. Code walks into a response from
//! its root, and breaks more often on a part that is not there than on an odd value.

use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Mutant, Mutator, Path, Segment};
use serde_json::Value;

const MUTANTS_MAX: usize = 2000;
/// The rank of a request that fails: after the shape of the root, and before its values.
pub(super) const OUTAGE_RANK: usize = 2;
/// One item of a list is usually read by the same code as the next.
const LATER_ITEM_DELAY: usize = 3;

/// The changes to `body` that are worth a case.
pub(super) fn mutants(body: Value) -> Vec<Mutant> {
    let mutator = Mutator::json(body);
    let mut mutants: Vec<Mutant> = mutator.sweep().take(MUTANTS_MAX).map(|(it, _)| it).collect();
    // The sweep of a large body is cut off before it comes to these.
    if let Some(Mutant { sample, .. }) = mutants.get(MUTANTS_MAX - 1).cloned() {
        let mut items = Vec::new();
        collect_first_items(&Path::default(), &sample, &mut items);
        for path in items {
            let edits = vec![Edit::Set { path, value: Value::Null }];
            if mutants.iter().all(|it| it.edits != edits) {
                mutants.push(Mutant { sample: sample.clone(), edits });
            }
        }
    }
    mutants
}

/// Lower ranks come first. Each key on the way to the change adds one.
pub(super) fn rank(mutant: &Mutant) -> usize {
    let rank_of = |edit: &Edit| {
        let places = edit.path().segments().iter().map(|segment| match segment {
            Segment::Key(_) => 1,
            Segment::Index(0) => 0,
            Segment::Index(_) => LATER_ITEM_DELAY,
        });
        places.sum::<usize>() + delay(edit, &mutant.sample)
    };
    mutant.edits.iter().map(rank_of).sum()
}

pub(super) fn is_null_item(edit: &Edit) -> bool {
    matches!(edit, Edit::Set { path, value: Value::Null }
        if matches!(path.segments().last(), Some(Segment::Index(_))))
}

/// How far `edit` comes after the removal of a field at the same depth.
fn delay(edit: &Edit, body: &Value) -> usize {
    let Edit::Set { path, value } = edit else { return 0 };
    let is_emptied =
        value.is_zero() && path.get(body).is_none_or(|old| old.type_name() == value.type_name());
    match value {
        _ if is_null_item(edit) => 0,
        // Go reads a null as it does an absent field, so it often repeats that one's result.
        Value::Null if !path.segments().is_empty() => 1,
        Value::Array(_) | Value::Object(_) if is_emptied => 1,
        _ if is_emptied => 2,
        _ => 4,
    }
}

/// The first item of each list, and of the lists inside those.
fn collect_first_items(at: &Path, value: &Value, items: &mut Vec<Path>) {
    if let Some(first) = value.items().first() {
        items.push(at.index(0));
        collect_first_items(&at.index(0), first, items);
    }
    value.entries().for_each(|(key, value)| collect_first_items(&at.key(key), value, items));
}
