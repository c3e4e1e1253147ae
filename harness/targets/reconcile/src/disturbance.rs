//! What happens to a controller's objects, its workloads or its release, through no act of the user.

use std::fmt;

use crashloop_apiserver::{Reach, WorkloadFault};
use serde::{Deserialize, Serialize};

use crate::ObjectName;

/// A step that is neither a change by the user nor a fault of the API.
///
/// A child with a generated name is named by its prefix and its rank, as in `web-*1`. A field is
/// named as end states name it, as in `spec.ports[0].port`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum Disturbance {
    /// Someone deletes a child, or gives one of its fields another value.
    Drift { child: ObjectName, field: Option<String> },
    /// The controller is stopped, and next starts on an object that lacks an optional field.
    Lack { object: ObjectName, field: String },
    /// Workloads are unhealthy. Unless that `heals`, they still are when the case ends.
    Unhealthy { fault: WorkloadFault, reach: Reach, heals: bool },
    /// One running Pod of the controller's workloads is lost. They are counted in order, from 1.
    PodLoss { nth: u32, is_eviction: bool },
    /// The previous release has run until now, and the present one takes its place.
    Upgrade,
}

impl Disturbance {
    /// Its kind, for counting.
    pub(super) fn sort(&self) -> String {
        match self {
            Self::Drift { field: None, .. } => "someone deletes a child".to_owned(),
            Self::Drift { .. } => "someone edits a child".to_owned(),
            Self::Lack { .. } => "an object lacks an optional field".to_owned(),
            Self::Unhealthy { reach: Reach::NewTemplates, .. } => "a rollout sticks".to_owned(),
            Self::Unhealthy { fault, .. } => fault.to_string(),
            Self::PodLoss { is_eviction: true, .. } => "a Pod is evicted".to_owned(),
            Self::PodLoss { .. } => "a Pod is deleted".to_owned(),
            Self::Upgrade => "an upgrade".to_owned(),
        }
    }

    /// Whether nobody but the controller will put it right.
    pub(super) fn is_lasting(&self) -> bool {
        match self {
            Self::Drift { .. } | Self::Lack { .. } => true,
            // A Job that has failed stays so.
            Self::Unhealthy { fault, heals, .. } => !heals || *fault == WorkloadFault::JobFails,
            Self::PodLoss { .. } | Self::Upgrade => false,
        }
    }
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drift { child, field: None } => write!(f, "someone deletes {child}"),
            Self::Drift { child, field: Some(field) } => {
                write!(f, "someone changes {field} of {child}")
            }
            Self::Lack { object, field } => write!(f, "a restart on {object} without {field}"),
            Self::Unhealthy { fault, reach, heals } => {
                let which = if *reach == Reach::All { "" } else { "after the next edit, new " };
                write!(f, "{which}{fault}{}", if *heals { " for a while" } else { "" })
            }
            Self::PodLoss { nth, is_eviction: true } => write!(f, "Pod number {nth} is evicted"),
            Self::PodLoss { nth, .. } => write!(f, "Pod number {nth} is deleted"),
            Self::Upgrade => f.write_str("an upgrade from the previous release"),
        }
    }
}
