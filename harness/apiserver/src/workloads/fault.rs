//! What can go wrong with a workload.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A way in which workloads are unhealthy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkloadFault {
    /// Containers run, and fail their readiness probes. It spares the Pods of Jobs.
    Unready,
    /// Containers exit with an error each time they start. It spares the Pods of Jobs.
    CrashLoop,
    /// No Node has room for a Pod that is not scheduled yet.
    Unschedulable,
    /// The Pods of Jobs exit with an error.
    JobFails,
    /// The Pods of Jobs run for ever.
    JobHangs,
    /// No volume is provisioned for a claim that is not bound yet.
    ClaimPending,
}

/// Which objects a fault strikes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// Those that exist, and new ones.
    All,
    /// Only Pods from a template that no Pod had when the fault was injected, as after a bad edit.
    NewTemplates,
}

impl fmt::Display for WorkloadFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unready => "Pods are unready",
            Self::CrashLoop => "Pods crash-loop",
            Self::Unschedulable => "Pods are unschedulable",
            Self::JobFails => "Jobs fail",
            Self::JobHangs => "Jobs never end",
            Self::ClaimPending => "claims stay Pending",
        })
    }
}
