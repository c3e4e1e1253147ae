//! What became of a child that someone deleted or edited.

use std::fmt;

use crashloop_apiserver::Key;
use crashloop_manifest::Edit;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ObjectName, Snapshot};

/// What someone did to a child, and how things stood before.
pub(super) struct Tampering {
    pub before: Snapshot,
    /// As end states name it, and as it is really named.
    pub child: ObjectName,
    pub name: ObjectName,
    /// The field and its new value. `None` if the child was deleted.
    pub edit: Option<(String, Edit)>,
}

/// The end of a child that someone deleted or edited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drifted {
    /// The child.
    pub child: ObjectName,
    /// The field that was edited. `None` if the child was deleted.
    pub field: Option<String>,
    /// Whether the controller undid that.
    pub is_repaired: bool,
    /// Whether a status or an Event has told of a problem since.
    pub is_told: bool,
}

impl Tampering {
    pub fn outcome(&self, objects: &[(Key, Value)], end: &Snapshot) -> Drifted {
        let is_repaired = match &self.edit {
            // A value that the controller makes up, such as a token, need not be the same again.
            Some((_, Edit::Set { path, value })) => {
                let mut objects = objects.iter().map(|(_, object)| object);
                let live = objects.find(|object| ObjectName::of(object) == self.name);
                live.is_none_or(|live| path.get(live) != Some(value))
            }
            // The new one may have another name.
            _ => {
                end.living_children(&self.child.kind)
                    >= self.before.living_children(&self.child.kind)
            }
        };
        let owner =
            self.before.objects.get(&self.child.to_string()).and_then(|it| it.owner.as_ref());
        Drifted {
            child: self.child.clone(),
            field: self.edit.as_ref().map(|(field, _)| field.clone()),
            is_repaired,
            is_told: end.complains_of(owner, &self.before),
        }
    }
}

impl fmt::Display for Drifted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { child, field, is_repaired, .. } = self;
        match (field, is_repaired) {
            (None, true) => write!(f, "{child} is back"),
            (None, false) => write!(f, "{child} was deleted, and is never created again"),
            (Some(field), true) => write!(f, "{field} of {child} is put back"),
            (Some(field), false) => {
                write!(f, "{field} of {child} was changed, and is never put back")
            }
        }
    }
}
