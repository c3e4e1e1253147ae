//! What a case is made of.

use std::fmt;

use crashloop_core::Case;
use crashloop_program::MockFault;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
    /// A mock's response is altered from the start of the case.
    Upstream(Box<MockFault>),
    #[serde(untagged)]
    Cluster(crashloop_reconcile::Step),
}

impl Step {
    pub fn case(steps: impl IntoIterator<Item = crashloop_reconcile::Step>) -> Case<Self> {
        Case::new(steps.into_iter().map(Self::Cluster).collect())
    }

    /// The steps of `case` that act on the cluster, and the last of its mock faults.
    pub fn split(case: &Case<Self>) -> (Case<crashloop_reconcile::Step>, Option<MockFault>) {
        let (mut steps, mut mock_fault) = (Vec::new(), None);
        for step in case.steps.iter().cloned() {
            match step {
                Self::Upstream(last) => mock_fault = Some(*last),
                Self::Cluster(step) => steps.push(step),
            }
        }
        (Case::new(steps), mock_fault)
    }
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Upstream(it) => {
                it.simpler().into_iter().map(|it| Self::Upstream(it.into())).collect()
            }
            Self::Cluster(it) => it.simpler().into_iter().map(Self::Cluster).collect(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upstream(mock_fault) => mock_fault.fmt(f),
            Self::Cluster(step) => step.fmt(f),
        }
    }
}
