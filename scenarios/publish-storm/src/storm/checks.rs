//! What the subscriber is owed.

use super::{Fact, Update};
use crashloop_core::{Check, CheckInfo, Event, Happening, Judgement, NoCrash, Violation, text};
use std::collections::{BTreeMap, BTreeSet};

/// Fresh checks for one storm.
pub fn checks() -> Vec<Box<dyn Check<Fact>>> {
    vec![Box::<NoCrash>::default(), Box::<WholeMessages>::default(), Box::<NoneLost>::default()]
}

#[derive(Default)]
struct WholeMessages {
    /// Each publisher's latest round.
    submitted: BTreeMap<u16, u32>,
    received: bool,
    defects: BTreeMap<&'static str, String>,
}

impl Check<Fact> for WholeMessages {
    fn info(&self) -> CheckInfo {
        let meaning = "each message is one whole submitted event, on that event's topic";
        CheckInfo { name: "whole-messages", meaning }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Submitted(update)) => {
                let latest = self.submitted.entry(update.publisher).or_default();
                *latest = update.round.max(*latest);
            }
            Some(Fact::Received(Ok(update))) => {
                self.received = true;
                if self.submitted.get(&update.publisher) < Some(&update.round) {
                    let words = || format!("is {update}, which was never submitted");
                    self.defects.entry("content").or_insert_with(words);
                }
            }
            Some(Fact::Received(Err(defect))) => {
                self.defects.entry(defect.part).or_insert_with(|| defect.words.clone());
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        let violation =
            |(part, words): (&&str, _)| Violation::new(*part, format!("a corrupt message {words}"));
        Judgement::of(self.defects.iter().map(violation), self.received, "no message arrived")
    }
}

/// An event that went out corrupt is lost too. A repeat is no fault at QoS 1.
#[derive(Default)]
struct NoneLost {
    awaited: BTreeSet<Update>,
    /// Those of the awaited events for which `Send` has returned.
    owed: BTreeSet<Update>,
    sent: bool,
}

impl Check<Fact> for NoneLost {
    fn info(&self) -> CheckInfo {
        CheckInfo {
            name: "none-lost",
            meaning: "every event for which Send returned arrives whole",
        }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match &event.what {
            Happening::Fact(Fact::Submitted(update)) => drop(self.awaited.insert(*update)),
            Happening::Fact(Fact::Sent(update)) => {
                self.sent = true;
                self.owed.extend(self.awaited.take(update));
            }
            Happening::Fact(Fact::Received(Ok(update))) => {
                self.awaited.remove(update);
                self.owed.remove(update);
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        let lost = self.owed.first().map(|first| {
            let count = text::count(self.owed.len() as u64, "event");
            Violation::new("lost", format!("{count} sent but never delivered whole, from {first}"))
        });
        Judgement::of(lost, self.sent, "no call of Send returned")
    }
}
