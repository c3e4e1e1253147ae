//! What the clean run shows of a controller's children.

use std::collections::BTreeSet;

use crate::snapshot::Remaining;
use crate::{Fact, ObjectName, Run, Snapshot};

/// A shorter text could be in a child by chance.
const TEXT_CHARS_MIN: usize = 3;

pub(super) struct CleanRun<'a> {
    pub end: &'a Snapshot,
    pub is_elected: bool,
    /// The resources that it watches.
    pub watched: BTreeSet<&'a str>,
    /// Those that it lists or watches in all namespaces.
    pub read_everywhere: BTreeSet<&'a str>,
}

impl<'a> CleanRun<'a> {
    /// `None` unless it settled.
    pub fn of(run: &'a Run) -> Option<Self> {
        let watches = run.calls().filter(|call| call.class.verb == "watch");
        let everywhere = run
            .calls()
            .filter(|call| call.class.is_list_or_watch() && !call.words.contains(" in "));
        Some(Self {
            read_everywhere: everywhere.map(|call| call.class.resource.as_str()).collect(),
            end: run.settled()?,
            is_elected: run.facts().any(|fact| *fact == Fact::Elected),
            watched: watches.map(|call| call.class.resource.as_str()).collect(),
        })
    }

    pub fn children(&self) -> impl Iterator<Item = (ObjectName, &'a Remaining)> + use<'a> {
        let children = self.end.objects.values().filter(|it| it.is_child && !it.is_newcomer);
        children.map(|child| (child.name(), child))
    }

    pub fn has_child(&self, kinds: &[&str]) -> bool {
        self.children().any(|(name, _)| kinds.contains(&name.kind.as_str()))
    }

    /// Whether the controller wrote to the user's object of this name, or made a child for it.
    pub fn handles(&self, name: &ObjectName) -> bool {
        self.end.has_handled(name) == Some(true)
    }

    /// The fields of children in which `value` appears, each with the child's kind.
    pub fn reached_by(&self, value: &str) -> Vec<(&'a str, &'a str)> {
        let fields = self.children().flat_map(|(_, child)| {
            child.fields.iter().map(|(path, it)| (child.kind.as_str(), path.as_str(), it))
        });
        let reached = fields.filter(|(_, path, it)| !is_identity(path) && holds(it, value));
        reached.map(|(kind, path, _)| (kind, path)).collect()
    }
}

/// Whether the value of a child's field may have come from `source`.
pub(super) fn holds(value: &str, source: &str) -> bool {
    value == source || source.len() >= TEXT_CHARS_MIN && value.contains(source)
}

fn is_identity(path: &str) -> bool {
    matches!(path, "apiVersion" | "kind" | "metadata.name" | "metadata.namespace")
        || path.starts_with("metadata.ownerReferences")
}
