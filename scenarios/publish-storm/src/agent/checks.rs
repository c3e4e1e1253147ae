//! What the hub is owed for each spec event.

use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};
use serde_json::Value;
use std::fmt;

/// One spec event, and all that came of it.
#[derive(Clone, Debug)]
pub(super) struct Handled {
    pub has_manifest: bool,
    /// The data of the status event that the hub got back.
    pub answer: Option<Value>,
    /// Whether its manifest is in the cluster, if it is one that a healthy API server accepts.
    pub is_stored: Option<bool>,
    pub last_log: String,
}

impl fmt::Display for Handled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.answer {
            Some(answer) => write!(f, "gets the status {answer}"),
            None => f.write_str("gets no status"),
        }
    }
}

pub(super) fn checks() -> Vec<Box<dyn Check<Handled>>> {
    vec![Box::<NoCrash>::default(), Box::<Answered>::default(), Box::<Applied>::default()]
}

#[derive(Default)]
struct Answered {
    tested: bool,
    fault: Option<Violation>,
}

impl Check<Handled> for Answered {
    fn info(&self) -> CheckInfo {
        let meaning =
            "every spec event gets a status, which names the manifest key if that is missing";
        CheckInfo { name: "specs-answered", meaning }
    }

    fn observe(&mut self, event: &Event<Handled>) {
        let Some(Handled { has_manifest, answer, last_log, .. }) = event.fact() else { return };
        self.tested = true;
        let names_the_key =
            |it: &Value| it["message"].as_str().is_some_and(|it| it.contains("\"manifest\""));
        let fault = match (answer, has_manifest) {
            (None, false) => "a spec event with no manifest is dropped",
            (None, true) => "a spec event with a bad manifest is dropped",
            (Some(answer), false) if !names_the_key(answer) => {
                "a status does not name the missing key"
            }
            (Some(_), _) => return,
        };
        self.fault.get_or_insert(Violation::new(fault, format!("{fault}: {last_log}")));
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.fault.clone(), self.tested, "no spec event was sent")
    }
}

#[derive(Default)]
struct Applied {
    tested: bool,
    lost: Option<Violation>,
}

impl Check<Handled> for Applied {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "specs-applied", meaning: "every valid manifest reaches the cluster" }
    }

    fn observe(&mut self, event: &Event<Handled>) {
        let Some(Handled { is_stored: Some(is_stored), last_log, .. }) = event.fact() else {
            return;
        };
        self.tested = true;
        if !is_stored {
            self.lost
                .get_or_insert(Violation::new("lost", format!("a manifest is lost: {last_log}")));
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.lost.clone(), self.tested, "no manifest was valid")
    }
}
