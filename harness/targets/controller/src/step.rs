//! What a case is made of.

use std::fmt;
use std::time::Duration;

use crashloop_core::Case;
use crashloop_program::MockFault;
use crashloop_reconcile::{self as reconcile, Disturbance};
use serde::{Deserialize, Serialize};

/// A shorter wait than this is not worth finding.
const AGE_SECONDS_MIN: u64 = 60;
const AGE_MAX: Duration = Duration::from_secs(366 * 24 * 3600);

/// One case, split by what its steps act on.
pub(crate) struct Split {
    /// The steps that act on the cluster.
    pub case: Case<reconcile::Step>,
    /// The last of its mock faults.
    pub mock_fault: Option<MockFault>,
    pub age: Duration,
    pub has_long_jobs: bool,
}

impl Split {
    pub fn has_upgrade(&self) -> bool {
        self.case
            .steps
            .iter()
            .any(|it| matches!(it, reconcile::Step::Disturb { by: Disturbance::Upgrade, .. }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Step {
    /// A mock's response is altered from the start of the case.
    Upstream(Box<MockFault>),
    /// The objects are left alone for so many seconds at the end of the case.
    Age(u64),
    /// No Job of the case comes to an end.
    LongJobs,
    #[serde(untagged)]
    Cluster(reconcile::Step),
}

impl Step {
    pub fn case(steps: impl IntoIterator<Item = reconcile::Step>) -> Case<Self> {
        Case::new(steps.into_iter().map(Self::Cluster).collect())
    }

    pub fn split(case: &Case<Self>) -> Split {
        let (mut steps, mut mock_fault, mut age) = (Vec::new(), None, Duration::ZERO);
        for step in case.steps.iter().cloned() {
            match step {
                Self::Upstream(last) => mock_fault = Some(*last),
                Self::Age(seconds) => age = Duration::from_secs(seconds).min(AGE_MAX),
                Self::LongJobs => {}
                Self::Cluster(step) => steps.push(step),
            }
        }
        let has_long_jobs = case.steps.iter().any(|step| matches!(step, Self::LongJobs));
        Split { case: Case::new(steps), mock_fault, age, has_long_jobs }
    }
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Upstream(it) => {
                it.simpler().into_iter().map(|it| Self::Upstream(it.into())).collect()
            }
            Self::Age(seconds) => {
                let shorter = [seconds / 8, seconds / 2].into_iter();
                shorter.filter(|it| *it >= AGE_SECONDS_MIN).map(Self::Age).collect()
            }
            Self::LongJobs => Vec::new(),
            Self::Cluster(it) => it.simpler().into_iter().map(Self::Cluster).collect(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upstream(mock_fault) => mock_fault.fmt(f),
            Self::Age(seconds) => {
                write!(f, "wait for {}", humantime::format_duration(Duration::from_secs(*seconds)))
            }
            Self::LongJobs => f.write_str("Jobs keep running"),
            Self::Cluster(step) => step.fmt(f),
        }
    }
}
