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
                let mut violation = Violation::new(crash.signature(), crash.to_string());
                violation.detail = crash.trace.clone();
                if let Some(diagnosis) = &crash.diagnosis {
                    violation.stable_signature = Some(diagnosis.stable_signature.clone());
                    violation.advice = diagnosis.impact == Impact::LoggedError;
                }
                match self.causes.iter().position(|it| it.signature == violation.signature) {
                    // A framework may log a panic and then raise it again.
                    Some(known) if Impact::of(crash) == Some(Impact::Died) => {
                        self.causes[known] = violation
                    }
                    None if self.causes.len() < CAUSES_MAX => self.causes.push(violation),
                    _ => {}
                }
            }
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.causes.clone(), self.active, "the subject did nothing")
    }
}
