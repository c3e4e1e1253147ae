//! Shared by the end-state checks, whose verdict is reliable only if the run waited long enough.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use crate::Fact;

/// A check whose violations are tentative after short waits, and are ignored when no particular end
/// state is expected.
#[derive(Default)]
pub struct AfterWaiting<C> {
    check: C,
    has_short_waits: bool,
    has_no_end_state: bool,
}

impl<C: Check<Fact> + Default> Check<Fact> for AfterWaiting<C> {
    fn info(&self) -> CheckInfo {
        self.check.info()
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::ShortWaits) => self.has_short_waits = true,
            Some(Fact::NoEndState(_)) => self.has_no_end_state = true,
            _ => self.check.observe(event),
        }
    }

    fn judge(&self) -> Judgement {
        if self.has_no_end_state {
            return C::default().judge();
        }
        match self.check.judge() {
            Judgement::Violated(violations) if self.has_short_waits => {
                Judgement::Violated(violations.into_iter().map(Violation::tentative).collect())
            }
            judgement => judgement,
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
