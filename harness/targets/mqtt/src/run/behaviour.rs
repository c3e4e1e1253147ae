//! What guidance sees of a case: the topics that the agent publishes on, and the shape of each payload.

use crate::profile::Profile;
use crate::step::inputs;
use crate::{CloudEvent, Message, Step};
use crashloop_core::{Coverage, text};
use crashloop_guidance::{Echoes, Observer, Reached};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Mutant, Segment};
use crashloop_program::{Supervisor, UpstreamCall};
use serde_json::Value;
use std::collections::BTreeSet;

const GROUP: &str = "messages published";
/// Random names in topics would otherwise make each message a new one.
const TOPICS_MAX: usize = 64;
/// Of a flood of messages, only the first are read.
const MESSAGES_MAX: usize = 256;
const PAYLOAD_BYTES_MAX: usize = 128 << 10;
const TEXT_BYTES_MAX: usize = 200;
/// The fields of a payload whose value says which way the agent went.
const STATES: [&str; 8] =
    ["status", "state", "phase", "type", "result", "reason", "error", "message"];

pub(crate) struct Watch {
    observer: Observer,
    coverage: Coverage,
    topics: BTreeSet<String>,
    /// `None` unless a case of the search has got to its steps.
    case: Option<WatchedCase>,
}

struct WatchedCase {
    /// What its edits have put into messages, which the agent may repeat in a topic.
    words: BTreeSet<String>,
    /// An agent that polls a mock shows what it makes of a response in its unprompted messages.
    has_upstream_fault: bool,
    messages: usize,
    payload_bytes: usize,
}

impl Watch {
    pub fn new(coverage: &Coverage) -> Self {
        let observer = Observer::new(coverage);
        Self { observer, coverage: coverage.clone(), topics: BTreeSet::new(), case: None }
    }

    pub fn begin(&mut self, supervisor: &mut Supervisor, steps: &[Step], profile: &Profile) {
        let edited = |input| profile.messages.iter().find_map(|good| good.edited_into(input));
        let mut mutants: Vec<Mutant> = inputs(steps).filter_map(edited).collect();
        let mut has_upstream_fault = false;
        for step in steps {
            if let Step::Upstream(fault) = step {
                has_upstream_fault = true;
                mutants.extend(fault.mutant().cloned());
            }
        }
        self.observer.begin_case(supervisor);
        self.observer.expect(Echoes::of(&mutants));
        self.case = Some(WatchedCase {
            words: words_of(&mutants),
            has_upstream_fault,
            messages: 0,
            payload_bytes: 0,
        });
    }

    pub fn published(&mut self, message: &Message, event: Option<&CloudEvent>, profile: &Profile) {
        let Some(case) = self.case.as_mut().filter(|it| it.messages < MESSAGES_MAX) else { return };
        let is_unprompted = profile.unprompted.contains(&text::normalise(&message.topic));
        let mut topic = masked(&message.topic, &case.words);
        if self.topics.len() == TOPICS_MAX && !self.topics.contains(&topic) {
            "other topics".clone_into(&mut topic);
        } else if self.topics.insert(topic.clone()) {
            self.coverage.saw(GROUP, &topic);
        }
        // It would have published that anyway, so the case gets no credit.
        if is_unprompted && !case.has_upstream_fault {
            return;
        }
        case.messages += 1;
        self.observer.saw(GROUP, &topic);
        if let Some(event_type) = event.and_then(|it| it.attribute("type")) {
            self.observer.heard(&topic, &format!("event type {event_type}"));
        }
        if case.payload_bytes > PAYLOAD_BYTES_MAX {
            return;
        }
        case.payload_bytes += message.payload.len();
        let body = event.map_or(&message.payload, |event| &event.data);
        match (serde_json::from_slice(body), str::from_utf8(body)) {
            (Ok(json), _) => {
                self.observer.made(&topic, &json);
                self.hear_states(&topic, &json);
            }
            (_, Ok(text)) if text.len() <= TEXT_BYTES_MAX => {
                self.observer.heard(&topic, &format!("payload text {text}"));
            }
            _ => {}
        }
    }

    pub fn called(&mut self, call: &UpstreamCall) {
        if self.case.is_some() {
            // A path with no route may have parts of the input in it.
            let route = call.route.as_deref().unwrap_or("a path with no route");
            self.observer.saw("calls", &format!("upstream {}: {route}", call.name));
        }
    }

    /// What the case has reached, if it was watched.
    pub fn end(&mut self, supervisor: &mut Supervisor, has_failed: bool) -> Option<Reached> {
        self.case.take()?;
        if has_failed {
            self.observer.failed();
        }
        Some(self.observer.look(supervisor, None))
    }

    fn hear_states(&mut self, topic: &str, value: &Value) {
        value.items().iter().for_each(|item| self.hear_states(topic, item));
        for (key, field) in value.entries() {
            match field.as_str() {
                Some(state) if STATES.contains(&key.as_str()) => {
                    self.observer.heard(topic, &format!("payload {key} {state}"));
                }
                _ => self.hear_states(topic, field),
            }
        }
    }
}

/// The keys and the strings that edits set, cut as the levels of a topic are.
fn words_of(mutants: &[Mutant]) -> BTreeSet<String> {
    fn texts(value: &Value) -> Vec<&str> {
        let keys = value.entries().map(|(key, _)| key.as_str());
        let parts = value.items().iter().chain(value.entries().map(|(_, field)| field));
        value.as_str().into_iter().chain(keys).chain(parts.flat_map(texts)).collect()
    }
    let mut words = Vec::new();
    for edit in mutants.iter().flat_map(|mutant| &mutant.edits) {
        if let Edit::Set { path, value } = edit {
            words.extend(texts(value));
            if let Some(Segment::Key(key)) = path.segments().last() {
                words.push(key);
            }
        }
    }
    words.into_iter().flat_map(|word| word.split('/')).map(str::to_owned).collect()
}

/// `topic` with `#` for each number and each of `words`. The first level is taken to be the agent's.
fn masked(topic: &str, words: &BTreeSet<String>) -> String {
    let levels = topic.split('/').enumerate();
    let levels =
        levels.map(|(at, level)| if at > 0 && words.contains(level) { "#" } else { level });
    let mut levels = Vec::from_iter(levels);
    levels.dedup_by(|one, other| *one == "#" && *other == "#");
    text::normalise(&levels.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_topic_that_repeats_the_input_is_not_a_new_one() {
        let topic_for = |name: &str| {
            let edits = vec![Edit::Set { path: "name".into(), value: name.into() }];
            let words = words_of(&[Mutant { sample: json!({}).into(), edits }]);
            masked(&format!("lamps/{name}/state/r7"), &words)
        };
        for name in ["hall", "", "a/b", "lamps"] {
            assert_eq!(topic_for(name), "lamps/#/state/#");
        }
    }
}
