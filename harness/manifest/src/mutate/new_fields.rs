//! Samples with several of the fields that they lack. Much of a program runs only if a field is set.

use std::collections::BTreeSet;

use serde_json::Value;

use super::base::Base;
use super::lanes::{Plan, unseen};
use super::ordinary::is_spec;
use super::{Edit, Mutant, Mutator, example};
use crate::path::Path;
use crate::schema::OPEN;

/// With more, a field that the program refuses would hide too many others.
const FIELDS_AT_ONCE_MAX: usize = 4;

impl Mutator {
    /// Between them, these set each of the kind's own fields once. Each has a few that share a
    /// parent, and those nearest to the root come first.
    #[doc(hidden)]
    pub fn with_new_fields(&self) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let base = Base::new(self, &[]);
        let set = |path: &&Path| Edit::Set {
            path: Path::clone(path),
            value: example::nth(self.schema().at(path).unwrap_or(&OPEN), 0),
        };
        let mut plans: Vec<Plan> = Vec::new();
        for siblings in self.innermost_fields().chunk_by(|a, b| a.parent() == b.parent()) {
            let groups = siblings.chunks(FIELDS_AT_ONCE_MAX);
            plans.extend(groups.map(|group| group.iter().map(set).collect()));
        }
        plans
            .into_iter()
            .filter_map(move |plan| base.attempt(plan))
            .filter(unseen(&[&self.arrived]))
    }

    /// The fields that the sample lacks, without those that have such fields inside.
    fn innermost_fields(&self) -> Vec<&Path> {
        // The others are items of a list, or entries of a map.
        let is_named = |path: &Path| {
            let holder = path.parent().and_then(|parent| self.schema().at(&parent));
            holder.is_some_and(|it| it.properties().any(|(name, _)| path.last_key() == Some(name)))
        };
        // An embedded type, such as an affinity, counts as one field.
        let embedded = BTreeSet::from_iter(&self.sites().embedded);
        let is_inside_embedded =
            |path: &Path| path.parent().is_some_and(|it| embedded.contains(&it));
        let mut fields = Vec::from_iter(&self.sites().absent);
        fields.retain(|path| is_spec(path) && !is_inside_embedded(path) && is_named(path));
        let around = |path: &&Path| std::iter::successors(path.parent(), Path::parent);
        let holders: BTreeSet<Path> = fields.iter().flat_map(around).collect();
        fields.retain(|path| !holders.contains(path));
        fields
    }
}
