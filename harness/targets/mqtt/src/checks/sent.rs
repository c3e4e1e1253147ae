//! What the two checks on events know about the agent's input.

use crate::Fact;
use crate::transcript::Provenance;
use crashloop_core::Judgement;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Sent {
    /// All that the present process has been sent.
    pub provenance: Arc<Provenance>,
    responds_with_events: bool,
}

impl Sent {
    pub fn observe(&mut self, fact: &Fact) {
        match fact {
            Fact::Calibrated { responds_with_events, .. } => {
                self.responds_with_events = *responds_with_events;
            }
            Fact::Process(past) => self.provenance = Arc::clone(&past.sent),
            Fact::Sent { message, is_mutated } => {
                Arc::make_mut(&mut self.provenance).sent(message, *is_mutated);
            }
            Fact::Reset { .. } | Fact::Cut(_) => Arc::make_mut(&mut self.provenance).reset(),
            _ => {}
        }
    }

    /// The judgement of a case in which the agent published no event.
    pub fn without_events(&self) -> Judgement {
        if self.responds_with_events {
            Judgement::Unexercised("it takes a message that gets a CloudEvent in response".into())
        } else {
            Judgement::Inapplicable
        }
    }
}
