//! The check that every kind of subject shares.

use crate::{Check, CheckInfo, Event, Happening, Impact, Judgement, Violation};

const CAUSES_MAX: usize = 16;

/// Fails on any crash. Crashes with one signature have one cause.
#[derive(Debug, Default)]
pub struct NoCrash {
    active: bool,
    causes: Vec<Violation>,
}

impl NoCrash {
    /// Its name and meaning.
    pub const INFO: CheckInfo = CheckInfo {
        name: "no-crash",
        meaning: "the subject never panics or aborts, even where it recovers",
    };
}

impl<F> Check<F> for NoCrash {
    fn info(&self) -> CheckInfo {
        Self::INFO
    }

    fn observe(&mut self, event: &Event<F>) {
        match &event.what {
            Happening::Fact(_) => self.active = true,
            Happening::Note(_) => {}
            Happening::Crash(crash) => {
                let signature = crash.signature();
                let known = self.causes.iter().any(|cause| cause.signature == signature);
                if !known && self.causes.len() < CAUSES_MAX {
                    let mut violation = Violation::new(signature, crash.to_string());
                    violation.detail = crash.trace.clone();
                    if let Some(diagnosis) = &crash.diagnosis {
                        violation.stable_signature = Some(diagnosis.stable_signature.clone());
                        violation.advice = diagnosis.impact == Impact::LoggedError;
                    }
                    self.causes.push(violation);
                }
            }
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.causes.clone(), self.active, "the subject did nothing")
    }
}
