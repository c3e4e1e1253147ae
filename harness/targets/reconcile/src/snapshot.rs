//! An end state, in a form that can be compared with that of another run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ObjectName;
use crate::fields::{Field, general, is_indexed};
use crate::health::Unhealthy;
use crate::told::Told;
use crate::write_log::Turnover;

/// The objects that the user or the controller wrote, and that remain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// By a name that is the same in every run.
    pub(super) objects: BTreeMap<String, Remaining>,
    /// The fields that were still changing in the second half of the last wait.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) moving: BTreeSet<Field>,
    /// What the controller created and deleted on the way, by the plural of each resource.
    pub(super) turnover: BTreeMap<String, Turnover>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Remaining {
    pub kind: String,
    pub fields: BTreeMap<String, String>,
    /// The controller created it, and gave it no owner.
    pub is_ownerless: bool,
    /// The controller wrote to it, or to an object that it owns.
    pub is_handled: bool,
    /// The controller created it after the last step, of its own accord.
    #[serde(default)]
    pub is_newcomer: bool,
    pub is_users: bool,
    /// The controller created it, and not as part of its startup.
    pub is_child: bool,
    pub is_terminating: bool,
    /// For a child, the user's object that it belongs to, if that can be told.
    pub owner: Option<String>,
    pub unhealthy: Option<Unhealthy>,
    /// The rest is known only of the user's objects. This says that the controller wrote the status.
    pub has_own_status: bool,
    pub told: Told,
    /// `None` if its status has no `observedGeneration`.
    pub is_generation_observed: Option<bool>,
    /// A write to it or to one of its children stands refused.
    pub has_refused_write: bool,
}

impl Remaining {
    pub fn name(&self) -> ObjectName {
        let [api_version, namespace, name] = ["apiVersion", "metadata.namespace", "metadata.name"]
            .map(|path| self.fields.get(path).cloned().unwrap_or_default());
        ObjectName { api_version, kind: self.kind.clone(), namespace, name }
    }

    /// Whether its name, a label or an annotation names `parent`.
    pub fn names(&self, parent: &str) -> bool {
        self.fields.iter().any(|(path, value)| {
            if path.starts_with("metadata.labels.") || path.starts_with("metadata.annotations.") {
                return value.rsplit('/').next() == Some(parent);
            }
            let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
            path == "metadata.name"
                && value.match_indices(parent).any(|(start, _)| {
                    is_edge(value[..start].chars().next_back())
                        && is_edge(value[start + parent.len()..].chars().next())
                })
        })
    }
}

impl Snapshot {
    /// The first object or field in which two end states differ.
    pub fn first_difference(&self, other: &Self) -> Option<String> {
        [(self, other), (other, self)].into_iter().find_map(|(one, other)| {
            one.objects.iter().find_map(|(name, object)| {
                let Some(twin) = other.objects.get(name) else { return Some(name.clone()) };
                let mut fields = object.fields.iter();
                let (path, _) = fields.find(|(path, it)| twin.fields.get(*path) != Some(it))?;
                Some(format!("{path} of {name}"))
            })
        })
    }

    /// Each field of each object, with its values. A field in a list has one for each item, and they
    /// are sorted, since a list that is built from a Go map comes in any order.
    pub fn fields(&self) -> BTreeMap<String, Vec<&str>> {
        let mut fields: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for (name, object) in &self.objects {
            for (path, value) in &object.fields {
                let path = if is_indexed(path) { general(path) } else { path.clone() };
                fields.entry(format!("{path} of {name}")).or_default().push(value);
            }
        }
        fields.values_mut().for_each(|values| values.sort_unstable());
        fields
    }

    /// The user's object of the name `owner`. For a child whose owner is not known, all of them.
    pub(super) fn users_objects<'a>(
        &'a self,
        owner: Option<&'a String>,
    ) -> impl Iterator<Item = (&'a String, &'a Remaining)> {
        self.objects
            .iter()
            .filter(move |(name, it)| it.is_users && owner.is_none_or(|it| it == *name))
    }

    /// Whether the user is told of trouble with `owner` that `usual` does not tell of.
    pub(super) fn complains_of(&self, owner: Option<&String>, usual: &Self) -> bool {
        self.users_objects(owner).any(|(name, object)| {
            usual.objects.get(name).is_some_and(|usual| object.told.has_new_complaint(&usual.told))
        })
    }

    /// Whether the field at `path` is the count of replicas, and an autoscaler sets it.
    pub(super) fn is_autoscaled(&self, child: &Remaining, path: &str) -> bool {
        let name = child.fields.get("metadata.name");
        path == "spec.replicas"
            && self.objects.values().any(|it| it.fields.get("spec.scaleTargetRef.name") == name)
    }

    pub(super) fn living_children(&self, kind: &str) -> usize {
        self.objects
            .values()
            .filter(|it| it.is_child && it.kind == kind && !it.is_terminating)
            .count()
    }

    /// Whether the controller handled the object, if that remains.
    pub(super) fn has_handled(&self, name: &ObjectName) -> Option<bool> {
        self.objects.get(&name.to_string()).map(|object| object.is_handled)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(fields: &[(&str, &str)]) -> Snapshot {
        let fields = fields.iter().map(|&(path, value)| (path.into(), value.into())).collect();
        let objects = [("Service web".to_owned(), Remaining { fields, ..Remaining::default() })];
        Snapshot { objects: objects.into(), ..Snapshot::default() }
    }

    #[test]
    fn fields_keep_the_items_of_a_list_and_the_names_of_conditions_but_no_order() {
        let ports = |first, second| state(&[("ports[0].port", first), ("ports[1].port", second)]);
        assert_eq!(ports("80", "443").fields(), ports("443", "80").fields());
        assert_ne!(ports("80", "443").fields(), ports("80", "80").fields());

        let conditions = |ready, failed| {
            state(&[("conditions[Ready].status", ready), ("conditions[Failed].status", failed)])
        };
        assert_ne!(conditions("True", "False").fields(), conditions("False", "True").fields());
    }
}
