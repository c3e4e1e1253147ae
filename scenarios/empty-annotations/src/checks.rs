//! What the owner of a binding is owed.

use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};
use serde_json::Value;
use std::fmt;

#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// A binding whose instance exists, as it stands at the end of the case.
    Binding { name: String, is_ready: bool, annotations_given: Value, annotations: Value },
    /// An instance was provisioned by the end of the case.
    Provisioned(String),
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binding { name, is_ready: true, .. } => write!(f, "Binding {name} ends Ready"),
            Self::Binding { name, .. } => write!(f, "Binding {name} is still not Ready"),
            Self::Provisioned(name) => write!(f, "Instance {name} ends Ready"),
        }
    }
}

pub(crate) fn checks() -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::<NoCrash>::default(),
        Box::<BindingsReady>::default(),
        Box::<AnnotationsKept>::default(),
    ]
}

#[derive(Default)]
struct BindingsReady {
    tested: bool,
    stuck: Option<Violation>,
}

impl Check<Fact> for BindingsReady {
    fn info(&self) -> CheckInfo {
        let meaning = "every binding of an instance that exists is Ready within the hour";
        CheckInfo { name: "bindings-ready", meaning }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(fact @ Fact::Binding { is_ready, .. }) = event.fact() else { return };
        self.tested = true;
        if !is_ready {
            self.stuck.get_or_insert(Violation::new("stuck", fact.to_string()));
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.stuck.clone(), self.tested, "no binding had an instance")
    }
}

#[derive(Default)]
struct AnnotationsKept {
    tested: bool,
    lost: Option<Violation>,
}

impl Check<Fact> for AnnotationsKept {
    fn info(&self) -> CheckInfo {
        let meaning = "a binding keeps the annotations that its owner gave it";
        CheckInfo { name: "annotations-kept", meaning }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(Fact::Binding { name, annotations_given, annotations, .. }) = event.fact() else {
            return;
        };
        self.tested = true;
        let given = annotations_given.as_object().into_iter().flatten();
        let mut own = given.filter(|(key, _)| *key != "reconciliationTriggered");
        if let Some((key, _)) = own.find(|(key, value)| annotations[key.as_str()] != **value) {
            let summary = format!("Binding {name} has lost its annotation {key}");
            self.lost.get_or_insert(Violation::new("lost", summary));
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.lost.clone(), self.tested, "no binding had an instance")
    }
}
