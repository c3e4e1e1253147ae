//! What a registration promises.

use crate::Fact;
use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};
use std::collections::BTreeMap;

/// Fresh checks for one start.
pub fn checks() -> Vec<Box<dyn Check<Fact>>> {
    vec![Box::<NoCrash>::default(), Box::<NoLostHook>::default(), Box::<OneOwner>::default()]
}

#[derive(Default)]
struct NoLostHook {
    called: bool,
    lost: Option<Violation>,
}

impl Check<Fact> for NoLostHook {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "no-lost-hook", meaning: "every path that was registered is served" }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(Fact::Called(path, (status, _))) = event.fact() else { return };
        self.called = true;
        if *status != 200 {
            let summary = format!("{path} was registered, but is answered with {status}");
            self.lost.get_or_insert(Violation::new("lost", summary));
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.lost.clone(), self.called, "no start got as far as serving")
    }
}

#[derive(Default)]
struct OneOwner {
    accepted: BTreeMap<String, usize>,
    over: bool,
}

impl Check<Fact> for OneOwner {
    fn info(&self) -> CheckInfo {
        let meaning = "of the registrations of one path, exactly one is accepted";
        CheckInfo { name: "one-owner", meaning }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Accepted(path)) => *self.accepted.entry(path.clone()).or_default() += 1,
            Some(Fact::Refused(path)) => drop(self.accepted.entry(path.clone()).or_default()),
            Some(Fact::Called(..)) => self.over = true,
            None => {}
        }
    }

    fn judge(&self) -> Judgement {
        let wrong = self.accepted.iter().find_map(|(path, &count)| match count {
            0 if self.over => Some(Violation::new("none", format!("nobody could register {path}"))),
            2.. => Some(Violation::new("many", format!("{count} threads registered {path}"))),
            _ => None,
        });
        Judgement::of(wrong, self.over, "no start got as far as serving")
    }
}
