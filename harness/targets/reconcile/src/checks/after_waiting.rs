//! Shared by the end-state checks, whose verdict is reliable only if the run waited long enough.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

/// A check whose violations are tentative after short waits, and are ignored when no particular end
/// state is expected.
pub struct AfterWaiting<C> {
    check: C,
    /// Its judgement of an empty history.
    blank: Judgement,
    has_short_waits: bool,
    has_no_end_state: bool,
    /// What the controller could not reach, which may be why it did not finish.
    unreached: Option<String>,
}

impl<C: Check<Fact> + 'static> AfterWaiting<C> {
    pub fn boxed(check: C) -> Box<dyn Check<Fact>> {
        let blank = check.judge();
        Box::new(Self {
            check,
            blank,
            has_short_waits: false,
            has_no_end_state: false,
            unreached: None,
        })
    }
}

impl<C: Check<Fact>> Check<Fact> for AfterWaiting<C> {
    fn info(&self) -> CheckInfo {
        self.check.info()
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::ShortWaits) => self.has_short_waits = true,
            Some(Fact::NoEndState(_)) => self.has_no_end_state = true,
            Some(fact @ Fact::Unreached(_)) => self.unreached = Some(fact.to_string()),
            _ => self.check.observe(event),
        }
    }

    fn judge(&self) -> Judgement {
        if self.has_no_end_state {
            return self.blank.clone();
        }
        match (self.check.judge(), &self.unreached) {
            (Judgement::Violated(_) | Judgement::Unexercised(_), Some(reason)) => {
                Judgement::Unexercised(reason.clone())
            }
            (Judgement::Violated(violations), None) if self.has_short_waits => {
                Judgement::Violated(violations.into_iter().map(Violation::tentative).collect())
            }
            (judgement, _) => judgement,
        }
    }
}

/// For a check that only some cases exercise. `needs` says what those are.
pub fn if_exercised(violation: Option<Violation>, is_exercised: bool, needs: &str) -> Judgement {
    match violation {
        Some(violation) => Judgement::Violated(vec![violation]),
        None if is_exercised => Judgement::Held,
        None => Judgement::Unexercised(needs.to_owned()),
    }
}
