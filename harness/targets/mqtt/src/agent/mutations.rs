//! The ways in which a message departs from a good one. Anyone who may publish can send any of them.

use super::Input;
use super::form::Form;
use crate::cloudevent::{CONTENT_TYPE, REQUIRED};
use crate::{CloudEvent, Message, Mode};
use bytes::Bytes;
use crashloop_core::Choices;
use crashloop_manifest::{Mutant, Mutator, Written};
use serde_json::Value;

/// Clients may refuse a packet over about 10 KB, so a mutation does not grow a payload past this.
const GROWN_BYTES_MAX: usize = 8 << 10;
const SWEEP_MAX: usize = 3000;
const BODIES: [(&str, &[u8]); 8] = [
    ("empty", b""),
    ("not JSON", b"not json"),
    ("null", b"null"),
    ("{}", b"{}"),
    ("[]", b"[]"),
    ("a number", b"0"),
    ("a JSON string", b"\"text\""),
    ("not UTF-8", b"\xff\xfe\x00"),
];
const ODD_ATTRIBUTES: [(&str, &str); 4] = [
    ("type", "unknown"),
    ("specversion", "9.9"),
    ("time", "yesterday"),
    (CONTENT_TYPE, "text/plain"),
];

/// The mutations of one good message.
pub(super) struct Mutations {
    form: Form,
    /// Whether the agent gets properties at all.
    v5: bool,
    /// The body, if it is JSON.
    json: Option<Written>,
    mutator: Option<Mutator>,
}

impl Mutations {
    pub fn of(form: Form, v5: bool) -> Self {
        let text = str::from_utf8(body(&form)).ok();
        let json = text.and_then(Written::from_json);
        let value = json.as_ref().map(Written::to_value).or_else(|| text.map(Value::from));
        Self { form, v5, json, mutator: value.map(Mutator::json) }
    }

    /// Each single mutation: those of the whole message first, then those inside its body.
    pub fn sweep(&self) -> impl Iterator<Item = Input> {
        let inside = self.mutator.iter().flat_map(Mutator::sweep).take(SWEEP_MAX);
        let inside = inside.filter_map(|(mutant, value)| self.with_edits(&mutant, value));
        let whole = [self.of_body(), self.of_attributes(), self.of_properties()];
        whole.into_iter().flatten().chain(inside)
    }

    /// Several edits inside the body.
    pub fn random(&self, choices: &mut Choices) -> Input {
        let edited = self.mutator.as_ref().map(|mutator| mutator.random(choices));
        let input = edited.and_then(|(mutant, value)| self.with_edits(&mutant, value));
        input.unwrap_or_else(|| self.form.input())
    }

    fn of_body(&self) -> Vec<Input> {
        let own = body(&self.form);
        let fixed = BODIES.map(|(words, body)| (words, Bytes::from_static(body)));
        let bodies = fixed.into_iter().chain([("cut in half", own.slice(..own.len() / 2))]);
        let mut inputs = Vec::new();
        for (words, body) in bodies.filter(|(_, body)| body != own) {
            let Some((_, mode)) = &self.form.event else {
                inputs.push(self.with_body(format!("with a payload that is {words}"), body));
                continue;
            };
            if *mode == Mode::Structured {
                inputs.push(self.with_message(format!("with a payload that is {words}"), |it| {
                    let half = it.payload.slice(..it.payload.len() / 2);
                    it.payload = if words == "cut in half" { half } else { body.clone() };
                }));
            }
            inputs.push(self.with_body(format!("with data that is {words}"), body));
        }
        inputs
    }

    fn of_attributes(&self) -> Vec<Input> {
        let Some((event, _)) = &self.form.event else { return Vec::new() };
        let mut names: Vec<&String> = event.attributes.keys().collect();
        names.sort_by_key(|name| !REQUIRED.contains(&name.as_str()));
        let removed = names.iter().map(|name| {
            self.with_event(format!("without the attribute {name}"), |event| {
                event.attributes.remove(*name);
            })
        });
        let values = names.iter().map(|name| (name.as_str(), "")).chain(ODD_ATTRIBUTES);
        let changed = values.map(|(name, value)| {
            self.with_event(format!("with the attribute {name} = {value:?}"), |event| {
                event.attributes.insert(name.to_owned(), value.to_owned());
            })
        });
        removed.chain(changed).collect()
    }

    fn of_properties(&self) -> Vec<Input> {
        let message = self.form.message();
        let mut changes: Vec<(String, Message)> = Vec::new();
        let mut add = |words: &str, change: &dyn Fn(&mut Message)| {
            let mut changed = message.clone();
            change(&mut changed);
            changes.extend((self.v5 && changed != message).then(|| (words.to_owned(), changed)));
        };
        add("with no properties", &|it| *it = Message::new(&it.topic, it.payload.clone()));
        add("with no content type", &|it| it.content_type = None);
        add("with no response topic", &|it| it.response_topic = None);
        add("with no correlation data", &|it| it.correlation_data = None);
        add("with each user property twice", &|it| it.user_properties.extend_from_within(..));
        add("with an empty user property", &|it| it.user_properties.push(Default::default()));
        for (key, _) in &self.form.base.user_properties {
            add(&format!("without the user property {key}"), &|it| {
                it.user_properties.retain(|(name, _)| name != key);
            });
        }
        changes
            .into_iter()
            .map(|(words, changed)| self.with_message(words, |it| *it = changed))
            .collect()
    }

    fn with_edits(&self, mutant: &Mutant, value: Value) -> Option<Input> {
        let text = match (&self.json, value) {
            (Some(json), _) => json.edited(&mutant.edits).to_json(),
            (None, Value::String(text)) => text,
            (None, value) => value.to_string(),
        };
        let fits = text.len() <= GROWN_BYTES_MAX.max(body(&self.form).len() + 256);
        fits.then(|| self.with_body(mutant.to_string(), text.into()))
    }

    fn with_body(&self, words: String, body: Bytes) -> Input {
        match self.form.event {
            Some(_) => self.with_event(words, |event| event.data = body),
            None => self.with_message(words, |message| message.payload = body),
        }
    }

    fn with_event(&self, words: String, change: impl FnOnce(&mut CloudEvent)) -> Input {
        let mut form = self.form.clone();
        if let Some((event, _)) = &mut form.event {
            change(event);
        }
        changed(form.input(), words)
    }

    fn with_message(&self, words: String, change: impl FnOnce(&mut Message)) -> Input {
        let mut message = self.form.message();
        change(&mut message);
        changed(self.form.input_of(message), words)
    }
}

fn changed(mut input: Input, words: String) -> Input {
    input.change = Some(words);
    input
}

fn body(form: &Form) -> &Bytes {
    form.event.as_ref().map_or(&form.base.payload, |(event, _)| &event.data)
}
