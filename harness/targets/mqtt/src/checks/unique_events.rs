//! `unique-events`

use super::{Memory, digest};
use crate::fact::in_full;
use crate::{CloudEvent, Fact};
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// At least this many of the latest events are remembered, and at most twice as many.
const EVENTS_MIN: usize = 900_000;
/// An SDK stamps these on each send, so a retry of one event may change them.
const STAMPS: [&str; 3] = ["time", "traceparent", "tracestate"];

/// For each source and id, a digest of the event.
#[derive(Default)]
pub(super) struct Ledger {
    recent: HashMap<u64, u64, foldhash::fast::FixedState>,
    older: HashMap<u64, u64, foldhash::fast::FixedState>,
}

impl Ledger {
    /// Enters an event, and says whether another stood under its name.
    fn clashes(&mut self, event: &CloudEvent) -> bool {
        let name = digest((event.attribute("source"), event.attribute("id")));
        let attributes = event.attributes.iter().filter(|(name, _)| !STAMPS.contains(&&name[..]));
        let content = attributes.fold(digest(&event.data), |sum, pair| sum ^ digest(pair));
        if self.recent.len() == EVENTS_MIN {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
        }
        let earlier = self.recent.insert(name, content).or_else(|| self.older.get(&name).copied());
        earlier.is_some_and(|earlier| earlier != content)
    }
}

pub(super) struct UniqueEvents {
    memory: Rc<RefCell<Memory>>,
    tested: bool,
    causes: Vec<Violation>,
}

impl UniqueEvents {
    pub fn new(memory: Rc<RefCell<Memory>>) -> Self {
        Self { memory, tested: false, causes: Vec::new() }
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
        let Some(Fact::Published { message, event: Ok(event), .. }) = event.fact() else { return };
        self.tested = true;
        let Memory { inputs, events } = &mut *self.memory.borrow_mut();
        let [id, source] = ["id", "source"].map(|name| event.attribute(name).unwrap_or_default());
        if events.clashes(event) && !inputs.explains(id) && !inputs.holds(message) {
            super::add(&mut self.causes, "one id, two events", |signature| {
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
            Judgement::Inapplicable
        }
    }
}
