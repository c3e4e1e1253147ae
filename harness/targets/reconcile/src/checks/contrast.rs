//! The checks that judge a run beside another one, which lacks what is being tried.
//!
//! They apply only where the controller has something to compare, such as children or a status. If
//! it has, a case of the first round exercises them.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::{Aspect, Difference, Fact};

pub const NO_SURPLUS: CheckInfo = CheckInfo {
    name: "no-surplus",
    meaning: "while a watch lags, the controller creates and deletes no more children than otherwise",
};
pub const HONEST_STATUS: CheckInfo = CheckInfo {
    name: "honest-status",
    meaning: "a status shows unhealthy workloads and failed Jobs, and its observedGeneration catches up",
};
pub const EDIT_EQUALS_CREATE: CheckInfo = CheckInfo {
    name: "edit-equals-create",
    meaning: "after an edit, the children are as they are when that spec is created fresh",
};
pub const NO_CROSSTALK: CheckInfo = CheckInfo {
    name: "no-crosstalk",
    meaning: "of two objects, each gets what it gets alone, and deleting one leaves the other whole",
};

impl Aspect {
    pub(crate) fn info(self) -> CheckInfo {
        match self {
            Self::Surplus => NO_SURPLUS,
            Self::Health | Self::FailedJob | Self::Generation => HONEST_STATUS,
            Self::Edit => EDIT_EQUALS_CREATE,
            Self::Neighbor => NO_CROSSTALK,
        }
    }

    fn usual_fix(self) -> &'static str {
        match self {
            Self::Surplus => {
                "give children fixed names, delete by uid, or wait until the cache shows the last write"
            }
            Self::Health => {
                "watch the workloads, and derive readiness from their observedGeneration, \
                 updatedReplicas and readyReplicas"
            }
            Self::FailedJob => "look at the Job's Failed condition too, and put it in the status",
            Self::Generation => {
                "copy metadata.generation into the status at the end of a reconcile"
            }
            Self::Edit => {
                "build each child from the spec alone, and replace the fields that you own instead \
                 of merging into them. Refuse an edit that cannot be applied, in the CRD or the status"
            }
            Self::Neighbor => {
                "put the object's namespace and name into the names of its children, into label \
                 selectors and into the keys of caches"
            }
        }
    }
}

pub struct Contrast {
    info: CheckInfo,
    is_compared: bool,
    /// Why a comparison was not made.
    obstacle: Option<String>,
    violations: Vec<Violation>,
}

impl Contrast {
    pub fn new(info: CheckInfo) -> Self {
        Self { info, is_compared: false, obstacle: None, violations: Vec::new() }
    }
}

impl Check<Fact> for Contrast {
    fn info(&self) -> CheckInfo {
        self.info
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Contrasted(aspect, differences)) if aspect.info() == self.info => {
                self.is_compared = true;
                self.violations.extend(violation(*aspect, differences));
            }
            Some(Fact::NotContrasted(aspect, why)) if aspect.info() == self.info => {
                self.obstacle = Some(why.clone());
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if !self.violations.is_empty() {
            Judgement::Violated(self.violations.clone())
        } else if self.is_compared {
            Judgement::Held
        } else {
            self.obstacle.clone().map_or(Judgement::Inapplicable, Judgement::Unexercised)
        }
    }
}

fn violation(aspect: Aspect, differences: &[Difference]) -> Option<Violation> {
    let (first, others) = differences.split_first()?;
    let mut lines = Vec::from_iter(others.iter().map(|other| other.words.clone()));
    lines.push(format!("The usual fix: {}.", aspect.usual_fix()));
    let violation = Violation::new(&first.signature, &first.words).with_detail(lines.join("\n"));
    // A surplus Job or Pod does its work twice. The others go against convention only.
    Some(if aspect == Aspect::Surplus { violation } else { violation.advice() })
}
