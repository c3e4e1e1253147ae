//! What a case is made of: changes that a user makes, and faults.

use std::fmt;

use crashloop_manifest::Mutant;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Effect, NthCall, Outage};
use crashloop_manifest::json::Json;

const NAME_SHOWN_MAX: usize = 50;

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

/// Names an object as a manifest does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs)]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    /// The name of `object`.
    pub fn of(object: &Value) -> Self {
        Self {
            api_version: object["apiVersion"].text().into(),
            kind: object["kind"].text().into(),
            namespace: object["metadata"]["namespace"].text().into(),
            name: object["metadata"]["name"].text().into(),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = short_name(&self.name);
        match self.namespace.as_str() {
            "" => write!(f, "{} {name}", self.kind),
            namespace => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

/// A long name with each long run of one character written as `p{249}`. Distinct names stay distinct.
pub(super) fn short_name(name: &str) -> String {
    if name.len() <= NAME_SHOWN_MAX {
        return name.to_owned();
    }
    let characters: Vec<char> = name.chars().collect();
    let runs = characters.chunk_by(char::eq).map(|run| match run.len() {
        ..10 => run.iter().collect(),
        length => format!("{}{{{length}}}", run[0]),
    });
    runs.collect()
}

impl Step {
    /// Applies `object` once the controller is idle.
    pub fn apply(object: Mutant) -> Self {
        Self::Apply { object, when: When::AtRest }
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
        if let Self::Apply { when, .. } | Self::Delete { when, .. } | Self::Outage { when, .. } =
            &mut self
        {
            *when = time;
        }
        self
    }

    /// Whether it applies anything but a sample as it is.
    pub fn is_mutated(&self) -> bool {
        matches!(self, Self::Apply { object, .. } if !object.edits.is_empty())
    }

    pub(super) fn when(&self) -> Option<&When> {
        match self {
            Self::Apply { when, .. } | Self::Delete { when, .. } | Self::Outage { when, .. } => {
                Some(when)
            }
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
    pub(super) fn target(&self) -> Option<ObjectName> {
        match self {
            Self::Apply { object, .. } => Some(ObjectName::of(&object.value())),
            Self::Delete { object, .. } => Some(object.clone()),
            Self::Fault { .. } | Self::Outage { .. } => None,
        }
    }
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        let mut simpler = Vec::new();
        if self.when().is_some_and(|when| *when != When::AtRest) {
            simpler.push(self.clone().at(When::AtRest));
        }
        match self {
            Self::Apply { object, when } => {
                let apply = |object| Self::Apply { object, when: when.clone() };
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
            Self::Outage { .. } | Self::Delete { .. } => {}
        }
        simpler
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply { object, .. } => {
                write!(f, "apply {}", ObjectName::of(&object.value()))?;
                if !object.edits.is_empty() {
                    write!(f, " {object}")?;
                }
            }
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
