//! `whole-events`

use super::Memory;
use crate::cloudevent::REQUIRED;
use crate::fact::in_full;
use crate::{CloudEvent, EventError, Fact, Message, Mode};
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::{Map, Value};
use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

const TOPICS_MAX: usize = 1024;

pub(super) struct WholeEvents {
    memory: Rc<RefCell<Memory>>,
    /// Those that have carried a whole event.
    topics: HashSet<String, foldhash::fast::FixedState>,
    causes: Vec<Violation>,
}

impl WholeEvents {
    pub fn new(memory: Rc<RefCell<Memory>>) -> Self {
        Self { memory, topics: HashSet::default(), causes: Vec::new() }
    }
}

impl Check<Fact> for WholeEvents {
    fn info(&self) -> CheckInfo {
        CheckInfo {
            name: "whole-events",
            meaning: "each CloudEvent has its required attributes once each, no empty key, and \
                      data that fits its content type",
        }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(Fact::Published { message, event, .. }) = event.fact() else { return };
        let carries_events = self.topics.contains(&message.topic);
        let defect = match event {
            Ok(event) => {
                if !carries_events && self.topics.len() < TOPICS_MAX {
                    self.topics.insert(message.topic.clone());
                }
                local_time(event)
            }
            Err(EventError::NotAnEvent) if !carries_events => None,
            Err(EventError::NotAnEvent) => {
                remains(message).and_then(|mode| CloudEvent::decode_as(message, mode).err())
            }
            Err(defect) => Some(defect.clone()),
        };
        if let Some(defect) = defect.filter(|_| !self.memory.borrow().inputs.holds(message)) {
            super::add(&mut self.causes, defect.kind(), |signature| {
                Violation::new(signature, format!("in an event on {}, {defect}", message.topic))
                    .with_detail(in_full(message))
            });
        }
    }

    fn judge(&self) -> Judgement {
        if self.topics.is_empty() && self.causes.is_empty() {
            return Judgement::Inapplicable;
        }
        Judgement::of(self.causes.clone(), true, "")
    }
}

/// Any other bad time may be one of ours, which the agent has copied into its answer.
fn local_time(event: &CloudEvent) -> Option<EventError> {
    let time = event.attribute("time")?;
    let is_local = time.parse::<Timestamp>().is_err() && time.parse::<DateTime>().is_ok();
    is_local.then(|| EventError::LocalTime(time.to_owned()))
}

/// The mode of an event that has lost the very attributes that mark it as one.
fn remains(message: &Message) -> Option<Mode> {
    let has_the_rest = |has: &dyn Fn(&str) -> bool| {
        REQUIRED.iter().all(|name| *name == "specversion" || has(name))
    };
    if message.user_properties.iter().any(|(key, _)| key.is_empty() || key.starts_with("ce-")) {
        return Some(Mode::BinaryPrefixed);
    }
    if has_the_rest(&|name| message.user_property(name).is_some()) {
        return Some(Mode::Binary);
    }
    let structured = match serde_json::from_slice::<Map<String, Value>>(&message.payload) {
        Ok(members) => has_the_rest(&|name| members.contains_key(name)),
        Err(_) => {
            message.payload.starts_with(b"{")
                && String::from_utf8_lossy(&message.payload).contains("\"specversion\"")
        }
    };
    structured.then_some(Mode::Structured)
}
