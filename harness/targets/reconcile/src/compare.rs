//! Comparing end states.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crashloop_core::text::abridge;

use crate::fields::{Masks, NEWCOMERS, general, is_indexed};
use crate::nondeterministic::NAME;
use crate::snapshot::Remaining;
use crate::{Difference, Snapshot};

const VALUE_CHARS_MAX: usize = 60;
const DIFFERENCES_MAX: usize = 20;

/// One object or field of an end state that matches none of the runs that it is compared with.
pub(crate) struct Mismatch<'a> {
    pub name: &'a str,
    /// As the end state has it, or else as the first of those runs has.
    pub object: &'a Remaining,
    pub how: How<'a>,
}

pub(crate) enum How<'a> {
    Missing,
    Extra,
    /// Objects with nondeterministic names can only be counted.
    Count {
        is: usize,
        should: usize,
    },
    Field {
        path: &'a str,
        is: Option<&'a str>,
        should: Option<&'a str>,
    },
}

impl Mismatch<'_> {
    pub fn signature(&self) -> String {
        let how = match self.how {
            How::Missing => "missing",
            How::Extra => "extra",
            How::Count { .. } => "count",
            How::Field { .. } => "differs",
        };
        format!("{} {how}", self.object.kind)
    }

    /// The server picks a pull policy from the first image's tag, and keeps it when the image changes.
    fn may_be_kept_default(&self) -> bool {
        let is_default = |value: Option<&str>| matches!(value, Some("Always" | "IfNotPresent"));
        let How::Field { path, is, should } = self.how else { return false };
        path.ends_with(".imagePullPolicy") && is_default(is) && is_default(should)
    }

    /// `otherwise` describes the other runs, as in "with no faults".
    fn words(&self, otherwise: &str) -> String {
        let Self { name, object, .. } = self;
        let shown = |value: Option<&str>| match value {
            Some(value) => format!("{:?}", abridge(value, VALUE_CHARS_MAX)),
            None => "absent".to_owned(),
        };
        match self.how {
            How::Missing => format!("{name} is missing, but exists {otherwise}"),
            How::Extra => format!("{name} exists, but does not {otherwise}"),
            How::Count { is, should } => {
                format!("objects of kind {} number {is}, but {should} {otherwise}", object.kind)
            }
            How::Field { path, is, should } => {
                format!("{path} of {name} is {}, but {} {otherwise}", shown(is), shown(should))
            }
        }
    }
}

fn is_masked(masked: &Masks, kind: &str, path: &str) -> bool {
    !masked.is_empty() && masked.contains(&(kind.to_owned(), general(path)))
}

/// How `end` differs from runs with no faults.
pub(crate) fn differences(
    masked: &Masks,
    end: &Snapshot,
    references: &[Rc<Snapshot>],
) -> Vec<Difference> {
    shown(mismatches(masked, end, references), Mismatch::signature, "with no faults")
}

/// The first few of `mismatches`, for a reader.
pub(crate) fn shown<'a>(
    mismatches: Vec<Mismatch<'a>>,
    signature: impl Fn(&Mismatch<'a>) -> String,
    otherwise: &str,
) -> Vec<Difference> {
    let first = mismatches.iter().take(DIFFERENCES_MAX);
    first.map(|it| Difference { signature: signature(it), words: it.words(otherwise) }).collect()
}

/// Each object, and then each field, of `end` that matches none of `references`. The expected values
/// are those of the first reference.
pub(crate) fn mismatches<'a>(
    masked: &Masks,
    end: &'a Snapshot,
    references: &'a [Rc<Snapshot>],
) -> Vec<Mismatch<'a>> {
    let mut found = mismatches_with_pull_policies(masked, end, references);
    found.retain(|it| !it.may_be_kept_default());
    found
}

/// As [`mismatches`], where a pull policy that differs cannot be a default left by an earlier image.
pub(crate) fn mismatches_with_pull_policies<'a>(
    masked: &Masks,
    end: &'a Snapshot,
    references: &'a [Rc<Snapshot>],
) -> Vec<Mismatch<'a>> {
    // Of equal keys the last one stays, so the end state has the last word.
    let all = references.iter().rev().map(|it| &**it).chain([end]).flat_map(|it| &it.objects);
    let mut names = BTreeMap::new();
    names.extend(all.map(|(name, object)| ((&object.kind, name), object)));
    let (mut objects, mut fields) = (Vec::new(), Vec::new());
    let mut counted = BTreeSet::new();
    for ((kind, name), object) in names {
        let twins: Vec<_> = references.iter().filter_map(|it| it.objects.get(name)).collect();
        let is_lasting = twins.len() == references.len() && !twins.iter().any(|it| it.is_newcomer);
        let mismatch = |how| Mismatch { name, object, how };
        match end.objects.get(name) {
            _ if is_masked(masked, kind, NEWCOMERS) && !is_lasting => {}
            _ if is_masked(masked, kind, NAME) && !is_masked(masked, kind, NEWCOMERS) => {
                let is_first = counted.insert(kind);
                if is_first {
                    objects.extend(miscount(kind, end, references).map(mismatch));
                }
            }
            None if twins.len() == references.len() => objects.push(mismatch(How::Missing)),
            Some(_) if twins.is_empty() => objects.push(mismatch(How::Extra)),
            Some(object) => {
                fields.extend(differing_fields(masked, object, &twins).into_iter().map(mismatch));
            }
            None => {}
        }
    }
    objects.extend(fields);
    objects
}

fn differing_fields<'a>(
    masked: &Masks,
    object: &'a Remaining,
    twins: &[&'a Remaining],
) -> Vec<How<'a>> {
    let paths: BTreeSet<_> = object.fields.keys().chain(twins[0].fields.keys()).collect();
    let value = |object: &'a Remaining, path| object.fields.get(path).map(String::as_str);
    let differing = paths.into_iter().filter(|path| {
        twins.iter().all(|twin| twin.fields.get(*path) != object.fields.get(*path))
            && !is_masked(masked, &object.kind, path)
            && !twins.iter().any(|twin| is_reordered(object, twin, path))
    });
    differing
        .map(|path| How::Field { path, is: value(object, path), should: value(twins[0], path) })
        .collect()
}

/// Whether a list has the same values in another order, as one built from a Go map does. That often
/// stays the same for several runs, so it cannot be learnt.
fn is_reordered(object: &Remaining, twin: &Remaining, path: &str) -> bool {
    let Some((list, _)) = path.split_once('[') else { return false };
    let field = general(path);
    let values = |object: &Remaining| {
        let within = object.fields.iter().filter(|(it, _)| it.starts_with(list));
        let mut values = Vec::from_iter(
            within.filter(|(it, _)| general(it) == field).map(|(_, value)| value.clone()),
        );
        values.sort();
        values
    };
    is_indexed(path) && values(object) == values(twin)
}

fn miscount<'a>(kind: &str, end: &Snapshot, references: &[Rc<Snapshot>]) -> Option<How<'a>> {
    let count = |state: &Snapshot| state.objects.values().filter(|it| it.kind == kind).count();
    let (is, should) = (count(end), count(references.first()?));
    references.iter().all(|reference| count(reference) != is).then_some(How::Count { is, should })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(config_maps: &[(&str, bool)]) -> Snapshot {
        let objects = config_maps.iter().map(|&(name, is_newcomer)| {
            let kind = "ConfigMap".to_owned();
            (name.to_owned(), Remaining { kind, is_newcomer, ..Remaining::default() })
        });
        Snapshot { objects: objects.collect(), ..Snapshot::default() }
    }

    #[test]
    fn the_order_of_a_list_is_no_difference_but_its_items_are() {
        let service = |ports: [&str; 2]| {
            let fields =
                ports.iter().zip(0..).map(|(it, at)| (format!("ports[{at}].name"), it.to_string()));
            let service = Remaining { fields: fields.collect(), ..Remaining::default() };
            Snapshot { objects: [("web".to_owned(), service)].into(), ..Snapshot::default() }
        };
        let count = |ports| {
            differences(&Masks::new(), &service(ports), &[Rc::new(service(["a", "b"]))]).len()
        };
        assert_eq!([count(["b", "a"]), count(["b", "b"])], [0, 1]);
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
