//! A check that takes a case of its own, and applies only to some agents.

use crate::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, Rule};

pub(super) struct Occasional {
    rule: Box<dyn Check<Fact>>,
    /// The case that would exercise it.
    needs: &'static str,
    applies: bool,
}

impl Occasional {
    pub fn new(rule: &'static Rule<Fact>, needs: &'static str) -> Self {
        Self { rule: rule.check(Judgement::Inapplicable), needs, applies: false }
    }
}

impl Check<Fact> for Occasional {
    fn info(&self) -> CheckInfo {
        self.rule.info()
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Applies(check)) => self.applies |= *check == self.info().name,
            Some(Fact::Answers(_) | Fact::Retries(_) | Fact::Reactions(_) | Fact::Loads(_)) => {
                self.rule.observe(event);
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        match self.rule.judge() {
            Judgement::Inapplicable if self.applies => {
                Judgement::Unexercised(format!("it takes {}", self.needs))
            }
            judgement => judgement,
        }
    }
}
