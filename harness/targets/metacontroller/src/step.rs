//! What a case does to a parent, its children and the objects around it.

use crate::object::title_of;
use crashloop_apiserver::{Phase, Reach, WorkloadFault};
use crashloop_manifest::{Edit, Mutant};
use crashloop_program::MockFault;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A step that has nothing to act on does nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    /// Creates the parent, or edits it if it is there. `controller` is a declaration's kind and name.
    Apply { controller: String, parent: Mutant },
    /// Deletes the parent.
    Delete { foreground: bool },
    /// `nth` counts round the children of that kind.
    Child { kind: String, nth: usize, change: Change },
    /// Replaces an object that a customize hook can select.
    Related(Mutant),
    /// Deletes the one with this identity.
    Unrelate(String),
    /// Changes a mock's response, until the case's faults are healed.
    Upstream(MockFault),
    /// The next step gets one sync, and no time to settle.
    Hurry,
    /// Starts a fault of the workloads. It lasts until it is healed, or the parent is deleted.
    Strike { fault: WorkloadFault, reach: Reach },
    /// Ends the faults of the workloads.
    Heal,
    /// Evicts a Pod of one of the workloads.
    Evict,
    /// Takes fields out of the parent's status, as a restore or an earlier release leaves it.
    Status(Vec<Edit>),
    /// Compares the children with those of a new parent with the same spec.
    Compare,
    /// Creates a second parent, and deletes it again.
    Neighbour(Mutant),
    /// Deletes the parent's namespace.
    DeleteNamespace,
}

/// What happens to a child, without the hook asking for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Change {
    Enters(Phase),
    Vanishes,
    /// It is deleted, and a finalizer or a grace period keeps it for a while.
    Lingers,
    Edited(Vec<Edit>),
    /// An object like it, with another name and no owner, is adopted.
    GainsTwin,
}

impl Step {
    pub fn mutant(&self) -> Option<&Mutant> {
        match self {
            Self::Apply { parent: mutant, .. }
            | Self::Related(mutant)
            | Self::Neighbour(mutant) => Some(mutant),
            _ => None,
        }
    }
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Apply { controller, parent } => {
                let apply = |parent| Self::Apply { controller: controller.clone(), parent };
                parent.simpler().into_iter().map(apply).collect()
            }
            Self::Delete { foreground: true } => vec![Self::Delete { foreground: false }],
            Self::Child { kind, nth: 1.., change } => {
                vec![Self::Child { kind: kind.clone(), nth: 0, change: change.clone() }]
            }
            Self::Related(object) => object.simpler().into_iter().map(Self::Related).collect(),
            Self::DeleteNamespace => vec![Self::Delete { foreground: false }],
            Self::Upstream(mock_fault) => {
                mock_fault.simpler().into_iter().map(Self::Upstream).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply { parent: object, .. } | Self::Related(object) => {
                write!(f, "apply {}", title_of(&object.sample))?;
                if object.edits.is_empty() { Ok(()) } else { write!(f, " {object}") }
            }
            Self::Delete { foreground: false } => f.write_str("delete the parent"),
            Self::Delete { foreground: true } => f.write_str("delete the parent in the foreground"),
            Self::Child { kind, nth, change } => write!(f, "{kind} number {} {change}", nth + 1),
            Self::Unrelate(identity) => write!(f, "delete {identity}"),
            Self::Upstream(mock_fault) => mock_fault.fmt(f),
            Self::Hurry => f.write_str("give the next step only one sync"),
            Self::Strike { fault, reach: Reach::All } => fault.fmt(f),
            Self::Strike { fault, reach: Reach::NewTemplates } => {
                write!(f, "after the next edit, new {fault}")
            }
            Self::Heal => f.write_str("the workloads recover"),
            Self::Evict => f.write_str("evict a Pod"),
            Self::Status(edits) => write!(f, "the parent is left {}", in_words(edits)),
            Self::Compare => f.write_str("compare with a new parent"),
            Self::Neighbour(parent) => write!(f, "add a second parent, {parent}"),
            Self::DeleteNamespace => f.write_str("delete the parent's namespace"),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enters(phase) => phase.fmt(f),
            Self::Vanishes => f.write_str("is deleted"),
            Self::Lingers => f.write_str("is terminating"),
            Self::Edited(edits) => write!(f, "is left {}", in_words(edits)),
            Self::GainsTwin => f.write_str("gets a twin, which the parent adopts"),
        }
    }
}

fn in_words(edits: &[Edit]) -> String {
    Vec::from_iter(edits.iter().map(Edit::to_string)).join(", ")
}
