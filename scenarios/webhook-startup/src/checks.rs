//! What a deploy promises its clients.

use crate::{Call, Fact};
use crashloop_core::{Check, CheckInfo, Event, Judgement, NoCrash, Violation};
use std::collections::BTreeMap;

/// Fresh checks for one deploy.
pub fn checks() -> Vec<Box<dyn Check<Fact>>> {
    vec![Box::<NoCrash>::default(), Box::<HooksAnswer>::default(), Box::<ComesUp>::default()]
}

#[derive(Default)]
struct HooksAnswer {
    answered: bool,
    broken: BTreeMap<String, Violation>,
}

impl Check<Fact> for HooksAnswer {
    fn info(&self) -> CheckInfo {
        let meaning = "every hook answers its review; only during start-up is a 404 allowed";
        CheckInfo { name: "hooks-answer", meaning }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(Fact::Called(call @ Call { http, is_early, reply, .. })) = event.fact() else {
            return;
        };
        match reply {
            Ok((200, body)) if body.contains("\"response\"") => self.answered = true,
            Ok((404, _)) if *is_early => {}
            _ => {
                let signature = format!("{http}, {}", if *is_early { "early" } else { "late" });
                let violation = Violation::new(&signature, call.to_string());
                self.broken.entry(signature).or_insert(violation);
            }
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.broken.values().cloned(), self.answered, "no hook was reached")
    }
}

#[derive(Default)]
struct ComesUp {
    up: bool,
    stuck: Option<Violation>,
}

impl Check<Fact> for ComesUp {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "comes-up", meaning: "the webhook server listens within ten minutes" }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Up) => self.up = true,
            Some(Fact::NeverListened) => {
                self.stuck = Some(Violation::new("never", "the webhook server never listens"));
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.stuck.clone(), self.up, "every start crashed first")
    }
}
