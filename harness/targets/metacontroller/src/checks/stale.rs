//! What a hook carries over from an earlier state of its parent, or from another parent.
//!
//! Only a value that was there earlier counts. A hook may well end up differently after an edit in
//! other ways, as one that swaps blue for green does.

use crate::answer::Contents;
use crate::object::{is_time, runs_once};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Comparison, Path, diff};
use serde_json::Value;

/// Careful hooks keep these for their data, or as a record.
const RETAINED: [&str; 3] = ["PersistentVolumeClaim", "Secret", "ControllerRevision"];

/// One way in which the children differ from those of a new parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stale {
    pub kind: String,
    pub child: String,
    pub what: Staleness,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Staleness {
    Field(Path),
    Surplus,
    Missing,
}

/// What `live` has from one of `earlier`, where all of `fresh` agree on something else. What they
/// disagree on is random, or comes from a uid.
pub(crate) fn stale(live: &Contents, earlier: &[Contents], fresh: &[Contents]) -> Vec<Stale> {
    let Some(first) = fresh.first() else { return Vec::new() };
    let mut found = Vec::new();
    let mut add = |key: &String, child: &Value, what| {
        found.push(Stale { kind: child["kind"].text().to_owned(), child: key.clone(), what });
    };
    let has_stable_names = |child: &Value| {
        let keys = |all: &Contents| {
            let of_kind = all.iter().filter(|(_, it)| it["kind"] == child["kind"]);
            Vec::from_iter(of_kind.map(|(key, _)| key.clone()))
        };
        fresh.iter().all(|it| keys(it) == keys(first))
    };
    for (key, child) in live {
        let past = Vec::from_iter(earlier.iter().filter_map(|it| it.get(key)));
        let is_idle = |it: &Value| it["spec"]["replicas"] == 0;
        let Some(new) = first.get(key) else {
            let is_retained =
                RETAINED.contains(&child["kind"].text()) || runs_once(child) || is_idle(child);
            if !past.is_empty() && !is_retained && has_stable_names(child) {
                add(key, child, Staleness::Surplus);
            }
            continue;
        };
        // A workload that was scaled away keeps its old template.
        if is_idle(child) && (is_idle(new) || !past.iter().all(|it| is_idle(it))) {
            continue;
        }
        for it in diff(child, new, Comparison::Exact) {
            let is_agreed =
                fresh.iter().all(|all| all.get(key).map(|new| it.path.get(new)) == Some(it.after));
            let is_old = past.iter().any(|old| is_left(it.before, it.path.get(old), it.after));
            if is_agreed && is_old && !it.before.is_some_and(is_time) {
                add(key, child, Staleness::Field(it.path));
            }
        }
    }
    for (key, child) in first.iter().filter(|(key, _)| !live.contains_key(*key)) {
        let was_absent = earlier.last().is_some_and(|it| !it.contains_key(key));
        if was_absent && !runs_once(child) && has_stable_names(child) {
            add(key, child, Staleness::Missing);
        }
    }
    found
}

/// Whether `live` is `old`, or is a list with an item of `old` that `new` lacks.
fn is_left(live: Option<&Value>, old: Option<&Value>, new: Option<&Value>) -> bool {
    let has = |list: Option<&Value>, item| list.is_some_and(|it| it.items().contains(item));
    live == old || live.is_some_and(|it| it.items().iter().any(|it| has(old, it) && !has(new, it)))
}
