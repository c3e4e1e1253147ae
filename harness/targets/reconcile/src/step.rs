//! What a case is made of: changes that a user makes, and faults.

use std::fmt;

use crashloop_manifest::Mutant;
use serde::{Deserialize, Serialize};

use crate::{Disturbance, Effect, NthCall, ObjectName, Outage};

/// One step. Each stays valid when any others are removed, which lets a case shrink.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    /// Creates the object, or edits it if it exists, as `kubectl apply` does.
    Apply {
        /// A sample, and how it is mutated.
        object: Mutant,
        /// When.
        when: When,
        /// What the step is meant to try.
        #[serde(default, skip_serializing_if = "Intent::is_apply")]
        intent: Intent,
    },
    /// Deletes the object, if it exists.
    Delete {
        /// Which.
        object: ObjectName,
        /// When.
        when: When,
    },
    /// Injects a fault into one request.
    Fault {
        /// The request, counted from the last earlier step that is not a fault.
        on: NthCall,
        /// How.
        effect: Effect,
    },
    /// Keeps the controller from seeing changes.
    Outage {
        /// How.
        of: Outage,
        /// The outage ends when the controller is first idle after this many applies and deletes.
        changes: u32,
        /// When it begins.
        when: When,
    },
    /// Something happens to the controller's objects, its workloads or its release.
    Disturb {
        /// What.
        by: Disturbance,
        /// When.
        when: When,
    },
}

/// What a [`Step::Apply`] is meant to try. It decides what the run is compared with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    /// The object as it is, however odd.
    #[default]
    Apply,
    /// An ordinary edit of a live object. If there is none, nothing happens.
    Edit,
    /// A copy of a sample, beside it or in another namespace.
    Neighbor,
}

impl Intent {
    fn is_apply(&self) -> bool {
        *self == Self::Apply
    }
}

/// When a step is taken. None of these refers to the clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// Once the controller is idle: it has stopped making requests.
    AtRest,
    /// Right after the step before it.
    AtOnce,
    /// While this request is on its way to the server, or once the controller is idle if that comes
    /// first.
    Before(NthCall),
}

impl Step {
    /// Applies `object` once the controller is idle.
    pub fn apply(object: Mutant) -> Self {
        Self::Apply { object, when: When::AtRest, intent: Intent::Apply }
    }

    /// Disturbs the controller once it is idle.
    pub fn disturb(by: Disturbance) -> Self {
        Self::Disturb { by, when: When::AtRest }
    }

    pub(super) fn with_intent(mut self, new: Intent) -> Self {
        if let Self::Apply { intent, .. } = &mut self {
            *intent = new;
        }
        self
    }

    /// What it is meant to try, if it applies an object.
    pub fn intent(&self) -> Intent {
        if let Self::Apply { intent, .. } = self { *intent } else { Intent::Apply }
    }

    /// Deletes `object` once the controller is idle.
    pub fn delete(object: ObjectName) -> Self {
        Self::Delete { object, when: When::AtRest }
    }

    /// Kills the controller once it is idle, and restarts it.
    pub fn restart() -> Self {
        Self::Outage { of: Outage::Down, changes: 0, when: When::AtRest }
    }

    /// The same step at another time. A fault has no time of its own, and stays as it is.
    #[must_use]
    pub fn at(mut self, time: When) -> Self {
        if let Self::Apply { when, .. }
        | Self::Delete { when, .. }
        | Self::Outage { when, .. }
        | Self::Disturb { when, .. } = &mut self
        {
            *when = time;
        }
        self
    }

    /// Whether it applies anything but a sample as it is.
    pub fn is_mutated(&self) -> bool {
        matches!(self, Self::Apply { object, .. } if !object.edits.is_empty())
    }

    /// Whether it is an edit that puts an object back as its sample has it.
    pub(super) fn is_undo(&self) -> bool {
        self.intent() == Intent::Edit && !self.is_mutated()
    }

    pub(super) fn when(&self) -> Option<&When> {
        match self {
            Self::Apply { when, .. }
            | Self::Delete { when, .. }
            | Self::Outage { when, .. }
            | Self::Disturb { when, .. } => Some(when),
            Self::Fault { .. } => None,
        }
    }

    /// The request that this step waits for.
    pub(super) fn awaited(&self) -> Option<&NthCall> {
        match (self, self.when()) {
            (Self::Fault { on: call, .. }, _) | (_, Some(When::Before(call))) => Some(call),
            _ => None,
        }
    }

    /// The object that it applies or deletes.
    #[doc(hidden)]
    pub fn target(&self) -> Option<ObjectName> {
        match self {
            Self::Apply { object, .. } => Some(ObjectName::of(&object.value())),
            Self::Delete { object, .. } => Some(object.clone()),
            Self::Fault { .. } | Self::Outage { .. } | Self::Disturb { .. } => None,
        }
    }
}

/// The first step waits until the controller is idle, and the others follow at once.
pub fn together(steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
    let steps = steps.into_iter().enumerate();
    steps.map(|(at, step)| if at == 0 { step } else { step.at(When::AtOnce) }).collect()
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        let mut simpler = Vec::new();
        if self.when().is_some_and(|when| *when != When::AtRest) {
            simpler.push(self.clone().at(When::AtRest));
        }
        match self {
            // A simpler value, such as "", would no longer be an ordinary one.
            Self::Apply { object, when, intent: intent @ (Intent::Edit | Intent::Neighbor) } => {
                if !object.edits.is_empty() {
                    let object = Mutant::unchanged(object.sample.clone());
                    simpler.push(Self::Apply { object, when: when.clone(), intent: *intent });
                }
            }
            Self::Apply { object, when, intent } => {
                let apply = |object| Self::Apply { object, when: when.clone(), intent: *intent };
                simpler.extend(object.simpler().into_iter().map(apply));
            }
            Self::Fault { on, effect } => {
                let earlier = (1..on.nth.min(8)).map(|nth| on.class.nth(nth));
                simpler.extend(earlier.map(|on| Self::Fault { on, effect: *effect }));
            }
            Self::Outage { of, changes: changes @ 1.., when } => {
                let (of, when) = (of.clone(), when.clone());
                simpler.push(Self::Outage { of, changes: changes - 1, when });
            }
            Self::Outage { .. } | Self::Delete { .. } | Self::Disturb { .. } => {}
        }
        simpler
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply { object, intent, .. } => {
                let verb = if *intent == Intent::Edit { "edit" } else { "apply" };
                write!(f, "{verb} {}", ObjectName::of(&object.value()))?;
                if !object.edits.is_empty() {
                    write!(f, " {object}")?;
                } else if *intent == Intent::Edit {
                    f.write_str(" back to what it was")?;
                }
            }
            Self::Disturb { by, .. } => by.fmt(f)?,
            Self::Delete { object, .. } => write!(f, "delete {object}")?,
            Self::Fault { on, effect } => write!(f, "{on}: {effect}")?,
            Self::Outage { of: Outage::Down, changes: 0, .. } => f.write_str("a restart")?,
            Self::Outage { of, changes: 0, .. } => write!(f, "{of}")?,
            Self::Outage { of, changes: 1, .. } => write!(f, "{of}, over the next change")?,
            Self::Outage { of, changes, .. } => write!(f, "{of}, over the next {changes} changes")?,
        }
        match self.when() {
            Some(When::AtOnce) => f.write_str(", at once"),
            Some(When::Before(call)) => write!(f, ", just before {call}"),
            Some(When::AtRest) | None => Ok(()),
        }
    }
}
