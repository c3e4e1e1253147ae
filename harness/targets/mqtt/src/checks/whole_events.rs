//! `whole-events`

use super::causes;
use super::sent::Sent;
use crate::cloudevent::{REQUIRED, is_attribute_name, is_rfc_3339};
use crate::fact::in_full;
use crate::transcript::Echoes;
use crate::{CloudEvent, EventError, Fact, Message, Mode};
use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::{Map, Value};
use std::collections::HashSet;

const TOPICS_MAX: usize = 1024;

/// The kind of defect, and a message with the details.
type Defect = (&'static str, String);

#[derive(Default)]
pub(super) struct WholeEvents {
    sent: Sent,
    /// Those that have carried a whole event.
    topics: HashSet<String, foldhash::fast::FixedState>,
    causes: Vec<Violation>,
}

impl Check<Fact> for WholeEvents {
    fn info(&self) -> CheckInfo {
        CheckInfo {
            name: "whole-events",
            meaning: "each CloudEvent has its required attributes once each, well-formed names \
                      and time, and data that fits its content type",
        }
    }

    fn observe(&mut self, event: &Event<Fact>) {
        let Some(fact) = event.fact() else { return };
        self.sent.observe(fact);
        let Fact::Published { message, event, .. } = fact else { return };
        let carries_events = self.topics.contains(&message.topic);
        let sent = &self.sent.provenance;
        let described = |defect: &EventError| (defect.kind(), defect.to_string());
        let defects: Vec<Defect> = match event {
            Ok(event) => {
                if !carries_events && self.topics.len() < TOPICS_MAX {
                    self.topics.insert(message.topic.clone());
                }
                let echoes = &sent.echoes;
                bad_name(event, echoes).into_iter().chain(bad_time(event, echoes)).collect()
            }
            Err(EventError::NotAnEvent) if !carries_events => Vec::new(),
            Err(EventError::NotAnEvent) => {
                let defect =
                    remains(message).and_then(|it| CloudEvent::decode_as(message, it).err());
                defect.iter().map(described).collect()
            }
            Err(defect) => vec![described(defect)],
        };
        if defects.is_empty() || sent.holds(message) {
            return;
        }
        for (kind, details) in defects {
            causes::add(&mut self.causes, kind, |signature| {
                Violation::new(signature, format!("in an event on {}, {details}", message.topic))
                    .with_detail(in_full(message))
            });
        }
    }

    fn judge(&self) -> Judgement {
        if self.topics.is_empty() && self.causes.is_empty() {
            return self.sent.without_events();
        }
        Judgement::of(self.causes.clone(), true, "")
    }
}

fn bad_name(event: &CloudEvent, echoes: &Echoes) -> Option<Defect> {
    let name = event.attributes.keys().find(|it| !is_attribute_name(it) && !echoes.holds(it))?;
    let details = format!("the attribute name {name:?} is not all lower-case letters and digits");
    Some(("malformed attribute name", details))
}

fn bad_time(event: &CloudEvent, echoes: &Echoes) -> Option<Defect> {
    let time = event.attribute("time").filter(|it| !is_rfc_3339(it) && !echoes.holds(it))?;
    if time.parse::<Timestamp>().is_err() && time.parse::<DateTime>().is_ok() {
        let defect = EventError::LocalTime(time.to_owned());
        return Some((defect.kind(), defect.to_string()));
    }
    let details =
        format!("the time {time:?} is not in RFC 3339's form, as 2026-01-02T15:04:05Z is");
    Some(("malformed time", details))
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
