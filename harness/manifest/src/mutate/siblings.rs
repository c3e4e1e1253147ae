//! The changes to the fields of one object, alone and in pairs.

use serde_json::Value;

use super::lanes::{Lane, lane, weave};
use super::{Edit, Mutator, example};
use crate::path::Path;
use crate::schema::{JsonType, OPEN};

/// The pairs of one object are made from this many of its changes.
const PAIRED_CHANGES_MAX: usize = 32;
/// A sweep has up to this many pairs, and one more for every few places that the kind has.
const PAIRS_MIN: usize = 128;
const PLACES_PER_PAIR: usize = 4;

impl Mutator {
    /// For each field that `parent` has or could have in `document`, its changes, best first.
    pub(super) fn changes_below(&self, document: &Value, parent: &Path) -> Vec<Vec<Edit>> {
        let schema = self.schema().at(parent).unwrap_or(&OPEN);
        let present = parent.children(parent.get(document).unwrap_or(&Value::Null));
        let named = schema.properties().map(|(name, _)| parent.key(name));
        let absent = named.filter(|path| path.get(document).is_none());
        let paths = present.into_iter().map(|(path, _)| path).chain(absent);
        let paths = paths.filter(|path| !self.kept.iter().any(|kept| path.starts_with(kept)));
        paths.map(|path| self.changes_at(document, &path)).collect()
    }

    /// The changes to one place of `document`, best first.
    pub(super) fn changes_at(&self, document: &Value, path: &Path) -> Vec<Edit> {
        let schema = self.schema().at(path).unwrap_or(&OPEN);
        let present = path.get(document);
        let set = |value| Edit::Set { path: path.clone(), value };
        let mut changes: Vec<_> = match present {
            _ if schema.is_unmodelled() => return Vec::new(),
            // The other values of an enum choose other branches of a program.
            Some(_) => {
                let variants = self.variants_at(document, path).into_iter().map(|(_, edit)| edit);
                schema.allowed.iter().cloned().map(set).chain(variants).collect()
            }
            None => {
                let values = [example::nth(schema, 0)].into_iter().chain(example::others(schema));
                values.map(set).collect()
            }
        };
        let holder = path.parent().and_then(|parent| self.schema().at(&parent));
        let is_required = holder.zip(path.last_key()).is_some_and(|(holder, key)| {
            holder.required.iter().any(|it| it == key) && self.is_validated()
        });
        changes.retain(|change| match change {
            Edit::Remove { .. } => !is_required && schema.default.is_none(),
            Edit::Set { path: at, value } if at == path => {
                Some(value) != present && (schema.nullable || !value.is_null())
            }
            Edit::Set { .. } => true,
        });
        changes.dedup();
        changes
    }

    /// Two changes to fields that share a parent, with the kind's own fields first.
    pub(super) fn pairs(&self) -> Lane {
        let sites = self.sites();
        let is_parent = |path: &Path| match path.get(&self.sample) {
            // At the top of an object, and in its metadata, fields have little to do with each other.
            _ if self.server.is_some() && (path.parent().is_none() || is_metadata(path)) => false,
            Some(value) => value.is_object(),
            None => self.schema().at(path).is_some_and(|it| it.properties.len() > 1),
        };
        let present = |is_own| sites.present.iter().filter(move |it| it.is_own == is_own);
        let added = sites.own.iter().filter(|it| self.steps_missing(it) == 1);
        let own = present(true).map(|site| &site.path).chain(added);
        let of = |parents: Vec<&Path>| {
            weave(parents.into_iter().filter(|it| is_parent(it)).map(|parent| {
                let (mutator, parent) = (self.clone(), parent.clone());
                // The top of a spec is where two settings are likeliest to meet.
                let share = if parent.segments().len() <= 1 { 4 } else { 1 };
                (share, lane(move || mutator.pairs_below(&parent)))
            }))
        };
        let all = of(own.collect()).chain(of(present(false).map(|site| &site.path).collect()));
        Box::new(all.take(PAIRS_MIN + (sites.present.len() + sites.absent.len()) / PLACES_PER_PAIR))
    }

    fn pairs_below(&self, parent: &Path) -> impl Iterator<Item = Vec<Edit>> + use<> {
        let mut changes = Vec::new();
        for (field, list) in self.changes_below(&self.sample, parent).into_iter().enumerate() {
            changes.extend(list.into_iter().take(3).enumerate().map(|(position, change)| {
                let schema = self.schema().at(change.path()).unwrap_or(&OPEN);
                let is_switch = !schema.allowed.is_empty() || schema.json_type == JsonType::Boolean;
                let is_absent = change.path().get(&self.sample).is_none();
                let rank =
                    if is_switch { position } else { 1 + 2 * position + usize::from(is_absent) };
                (rank, field, change)
            }));
        }
        changes.sort_by_key(|(rank, ..)| *rank);
        changes.truncate(PAIRED_CHANGES_MAX);
        let positions =
            (0..changes.len()).flat_map(|second| (0..second).map(move |it| (it, second)));
        positions.filter_map(move |(first, second)| {
            let ((_, one_field, one), (_, other_field, other)) =
                (&changes[first], &changes[second]);
            (one_field != other_field).then(|| vec![one.clone(), other.clone()])
        })
    }
}

fn is_metadata(path: &Path) -> bool {
    path.starts_with(&"metadata".into())
}
