//! Comparing end states.

use std::collections::BTreeSet;
use std::rc::Rc;

use crashloop_core::text::abridge;

use crate::fields::{Field, NEWCOMERS, general};
use crate::nondeterministic::NAME;
use crate::snapshot::Remaining;
use crate::{Difference, Snapshot};

const VALUE_CHARS_MAX: usize = 60;
const DIFFERENCES_MAX: usize = 20;

fn is_masked(masked: &BTreeSet<Field>, kind: &str, path: &str) -> bool {
    !masked.is_empty() && masked.contains(&(kind.to_owned(), general(path)))
}

/// Each object and field of `end` that matches none of `references`. The messages describe the
/// difference from the first reference.
pub(crate) fn differences(
    masked: &BTreeSet<Field>,
    end: &Snapshot,
    references: &[Rc<Snapshot>],
) -> Vec<Difference> {
    let all = || references.iter().map(|it| &**it).chain([end]).flat_map(|it| &it.objects);
    let names: BTreeSet<_> = all().map(|(name, object)| (&object.kind, name)).collect();
    let (mut objects, mut fields) = (Vec::new(), Vec::new());
    let mut counted = BTreeSet::new();
    for (kind, name) in names {
        let twins: Vec<_> = references.iter().filter_map(|it| it.objects.get(name)).collect();
        let is_lasting = twins.len() == references.len() && !twins.iter().any(|it| it.is_newcomer);
        let differ = |how: &str, words| Difference { signature: format!("{kind} {how}"), words };
        match end.objects.get(name) {
            _ if is_masked(masked, kind, NEWCOMERS) && !is_lasting => {}
            _ if is_masked(masked, kind, NAME) && !is_masked(masked, kind, NEWCOMERS) => {
                // Objects with nondeterministic names can only be counted, once for each kind.
                let is_first = counted.insert(kind);
                if is_first {
                    objects.extend(miscount(kind, end, references));
                }
            }
            None if twins.len() == references.len() => objects
                .push(differ("missing", format!("{name} is missing, but exists with no faults"))),
            Some(_) if twins.is_empty() => {
                objects.push(differ("extra", format!("{name} exists, but does not with no faults")))
            }
            Some(object) => {
                let words = differing_fields(masked, name, object, &twins);
                fields.extend(words.into_iter().map(|words| differ("differs", words)));
            }
            None => {}
        }
    }
    objects.into_iter().chain(fields).take(DIFFERENCES_MAX).collect()
}

fn differing_fields(
    masked: &BTreeSet<Field>,
    name: &str,
    object: &Remaining,
    twins: &[&Remaining],
) -> Vec<String> {
    let paths: BTreeSet<_> = object.fields.keys().chain(twins[0].fields.keys()).collect();
    let shown = |object: &Remaining, path| match object.fields.get(path) {
        Some(value) => format!("{:?}", abridge(value, VALUE_CHARS_MAX)),
        None => "absent".to_owned(),
    };
    let differing = paths.into_iter().filter(|path| {
        twins.iter().all(|twin| twin.fields.get(*path) != object.fields.get(*path))
            && !is_masked(masked, &object.kind, path)
    });
    let words = differing.map(|path| {
        let (is, should) = (shown(object, path), shown(twins[0], path));
        format!("{path} of {name} is {is}, but {should} with no faults")
    });
    words.collect()
}

fn miscount(kind: &str, end: &Snapshot, references: &[Rc<Snapshot>]) -> Option<Difference> {
    let count = |state: &Snapshot| state.objects.values().filter(|it| it.kind == kind).count();
    let (is, should) = (count(end), count(references.first()?));
    references.iter().all(|reference| count(reference) != is).then(|| Difference {
        signature: format!("{kind} count"),
        words: format!("objects of kind {kind} number {is}, but {should} with no faults"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(config_maps: &[(&str, bool)]) -> Snapshot {
        let objects = config_maps.iter().map(|&(name, is_newcomer)| {
            let (kind, fields) = ("ConfigMap".to_owned(), Default::default());
            (
                name.to_owned(),
                Remaining { kind, fields, is_ownerless: false, is_handled: true, is_newcomer },
            )
        });
        Snapshot { objects: objects.collect(), ..Snapshot::default() }
    }

    #[test]
    fn hourly_objects_are_not_compared_and_hide_no_missing_child_of_their_kind() {
        let masked = [("ConfigMap".to_owned(), NEWCOMERS.to_owned())].into();
        let fault_free = [Rc::new(state(&[("page", false), ("backup-1", true)]))];
        assert_eq!(
            differences(&masked, &state(&[("page", true), ("backup-2", true)]), &fault_free),
            []
        );
        let found = differences(&masked, &state(&[("backup-2", true)]), &fault_free);
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| &*it.words)),
            ["page is missing, but exists with no faults"]
        );
    }
}
