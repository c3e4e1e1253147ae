//! `unique-events`

use super::causes;
use super::sent::Sent;
use crate::fact::in_full;
use crate::transcript::{EventIndex, Fingerprint};
use crate::{CloudEvent, Fact};
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct UniqueEvents {
    sent: Sent,
    /// The events of the present process, before this case and in it.
    earlier: Arc<EventIndex>,
    in_case: EventIndex,
    tested: bool,
    causes: Vec<Violation>,
}

impl UniqueEvents {
    /// Takes in an event, and says whether a different one had its source and id.
    fn clashes(&mut self, event: &CloudEvent) -> bool {
        let new = Fingerprint::of(event);
        let known = self.in_case.content_of(new.key).or_else(|| self.earlier.content_of(new.key));
        self.in_case.insert(new);
        known.is_some_and(|content| content != new.content)
    }
}

impl Check<Fact> for UniqueEvents {
    fn info(&self) -> CheckInfo {
        CheckInfo {
            name: "unique-events",
            meaning: "no two different CloudEvents have the same source and id",
        }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(fact) = event.fact() else { return };
        self.sent.observe(fact);
        if let Fact::Process(past) = fact {
            self.earlier = Arc::clone(&past.events);
            self.in_case = EventIndex::default();
        }
        let Fact::Published { message, event: Ok(event), .. } = fact else { return };
        self.tested = true;
        if !self.clashes(event) {
            return;
        }
        let [id, source] = ["id", "source"].map(|name| event.attribute(name).unwrap_or_default());
        let sent = &self.sent.provenance;
        if !sent.explains(id) && !sent.holds(message) {
            causes::add(&mut self.causes, "one id, two events", |signature| {
                let summary = format!("two different events have source {source:?} and id {id:?}");
                Violation::new(signature, summary)
                    .with_detail(format!("the second of them:\n{}", in_full(message)))
            });
        }
    }

    fn judge(&self) -> Judgement {
        if self.tested {
            Judgement::of(self.causes.clone(), true, "")
        } else {
            self.sent.without_events()
        }
    }
}
