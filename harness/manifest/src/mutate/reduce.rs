//! Mutants with less changed, to find which changes matter in few runs.

use serde_json::Value;

use super::lanes::unseen;
use super::tidy::{folded, leaves};
use super::{Edit, Mutant, Mutator};
use crate::path::Path;

/// With fewer changes than this in a part, they may as well be dropped one at a time.
const PART_CHANGES_MIN: usize = 2;
/// With more than this, some larger part can nearly always go, so the others need not be made.
const SINGLE_CHANGES_MAX: usize = 48;

/// An edit by its position, and a place at or inside its path.
type Part = (usize, Path);

impl Mutator {
    /// The admitted mutants with some of the changes of `from`: without each half, quarter and
    /// so on, then without each edit, then without each field inside an edit's value.
    #[doc(hidden)]
    pub fn reductions(&self, from: &Mutant) -> Vec<Mutant> {
        let edits = folded(&self.sample, &from.edits);
        let mut smallest: Vec<Part> = Vec::new();
        let mut inner: Vec<Part> = Vec::new();
        for (index, edit) in edits.iter().enumerate() {
            let (path, value) = match edit {
                Edit::Set { path, value } => (path, value),
                Edit::Remove { path } => (path, &Value::Null),
            };
            smallest.extend(leaves(path, value).into_iter().map(|it| (index, it)));
            inner.extend(inside(path, value).into_iter().map(|it| (index, it)));
        }
        let counts = [2, 4, 8, 16].into_iter().filter(|it| smallest.len() >= it * PART_CHANGES_MIN);
        // The later changes are the less likely ones, so they go first.
        let chunks = counts.flat_map(|count| smallest.chunks(smallest.len().div_ceil(count)).rev());
        let coarse = chunks.map(|dropped| without(&edits, dropped, false));
        let whole = edits.iter().enumerate().map(|(index, edit)| (index, edit.path().clone()));
        let fine = whole
            .chain(inner)
            .take(SINGLE_CHANGES_MAX)
            .map(|dropped| without(&edits, &[dropped], true));
        let admitted = coarse.chain(fine).filter_map(|edits| {
            let mutant = self.tidied(&edits);
            self.admit(mutant.value()).ok().map(|object| (mutant, object))
        });
        admitted.filter(unseen(&[])).map(|(mutant, _)| mutant).collect()
    }
}

/// Every place inside `value`, each before those inside it.
fn inside(path: &Path, value: &Value) -> Vec<Path> {
    let children = path.children(value).into_iter();
    children.flat_map(|(path, child)| [vec![path.clone()], inside(&path, child)].concat()).collect()
}

/// `keeps_emptied` says whether an object or a list stays when all that it held is dropped.
fn without(edits: &[Edit], dropped: &[Part], keeps_emptied: bool) -> Vec<Edit> {
    let rest = edits.iter().enumerate().filter_map(|(index, edit)| {
        let is_dropped = |path: &Path| dropped.iter().any(|it| it.0 == index && it.1 == *path);
        match edit {
            Edit::Remove { path } => (!is_dropped(path)).then(|| edit.clone()),
            Edit::Set { path, value } => pruned(path, value, &is_dropped, keeps_emptied)
                .map(|value| Edit::Set { path: path.clone(), value }),
        }
    });
    rest.collect()
}

fn pruned(
    path: &Path,
    value: &Value,
    is_dropped: &impl Fn(&Path) -> bool,
    keeps_emptied: bool,
) -> Option<Value> {
    let children = path.children(value);
    if children.is_empty() || is_dropped(path) {
        return (!is_dropped(path)).then(|| value.clone());
    }
    let rest = children.iter().filter_map(|(path, child)| {
        Some((path.last_key().unwrap_or_default(), pruned(path, child, is_dropped, keeps_emptied)?))
    });
    let rest: Vec<_> = rest.collect();
    (keeps_emptied || !rest.is_empty()).then(|| match value {
        Value::Array(_) => rest.into_iter().map(|(_, item)| item).collect(),
        _ => rest.into_iter().collect(),
    })
}
