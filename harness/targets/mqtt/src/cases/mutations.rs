//! The ways in which a message departs from a good one. Anyone who may publish can send any of them.

use crate::Input;
use crate::cloudevent::{CONTENT_TYPE, REQUIRED};
use crate::good_message::GoodMessage;
use crate::{CloudEvent, Message, Mode};
use bytes::Bytes;
use crashloop_core::Choices;
use crashloop_manifest::{Edit, Mutant, Mutator, Path, Written, sweep_in_rounds};
use serde_json::Value;

/// Clients may refuse a packet over about 10 KB, so a mutation does not grow a payload past this.
const GROWN_BYTES_MAX: usize = 8 << 10;
const GROWN_FIELDS_MAX: usize = 4;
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

/// A mutation, after its kind. A search tries each kind once before any twice.
type Kinded = (String, Input);

/// The mutations of one good message.
#[derive(Clone)]
pub(super) struct Mutations {
    pub good: GoodMessage,
    /// Whether the agent gets properties at all.
    v5: bool,
    /// The body, if it is JSON.
    json: Option<Written>,
    pub mutator: Option<Mutator>,
}

impl Mutations {
    pub fn of(good: GoodMessage, v5: bool) -> Self {
        let text = str::from_utf8(good.body()).ok();
        let json = text.and_then(Written::from_json);
        let value = json.as_ref().map(Written::to_value).or_else(|| text.map(Value::from));
        Self { good, v5, json, mutator: value.map(Mutator::json) }
    }

    /// Each single mutation, in two parts: those of the whole message with one of each kind inside
    /// its body, and then the many others inside it.
    pub fn sweep(&self) -> (Vec<Kinded>, impl Iterator<Item = Input> + use<>) {
        let mut common = [self.of_body(), self.of_attributes(), self.of_properties()].concat();
        let (first, rest) = self.mutator.as_ref().map(sweep_in_rounds).unzip();
        for (number, mutant) in first.iter().flatten().enumerate() {
            if let Some(input) = self.with_edits(mutant) {
                common.push((format!("edit {number}"), input));
            }
        }
        let mutations = self.clone();
        let rest = rest.into_iter().flatten().take(SWEEP_MAX);
        (common, rest.filter_map(move |mutant| mutations.with_edits(&mutant)))
    }

    /// Several edits inside the body.
    pub fn random(&self, choices: &mut Choices) -> Input {
        let edited = self.mutator.as_ref().map(|mutator| mutator.random(choices));
        let input = edited.and_then(|(mutant, _)| self.with_edits(&mutant));
        input.unwrap_or_else(|| self.good.input())
    }

    /// For each of the first strings at the top of its body, the message with that one so long that
    /// the body has about `bytes`.
    pub fn grown_to(&self, bytes: usize) -> Vec<Input> {
        let room = bytes.saturating_sub(self.good.message().payload.len());
        let Some(json) = self.json.as_ref().filter(|_| room > 0) else { return Vec::new() };
        let grown = |(key, value): &(String, Written)| {
            let text = format!("{}{}", value.to_value().as_str()?, "x".repeat(room));
            let edit = Edit::Set { path: Path::default().key(key), value: text.into() };
            let body = json.edited(&[edit]).to_json();
            Some(self.with_body(format!("with {room} more bytes in {key}"), body.into()))
        };
        json.entries().iter().filter_map(grown).take(GROWN_FIELDS_MAX).collect()
    }

    fn of_body(&self) -> Vec<Kinded> {
        let own = self.good.body();
        let fixed = BODIES.map(|(kind, body)| (kind, Bytes::from_static(body)));
        let bodies = fixed.into_iter().chain([("cut in half", own.slice(..own.len() / 2))]);
        let mut inputs = Vec::new();
        for (kind, body) in bodies.filter(|(_, body)| body != own) {
            let mut add = |input| inputs.push((kind.to_owned(), input));
            let Some((_, mode)) = &self.good.event else {
                add(self.with_body(format!("with a payload that is {kind}"), body));
                continue;
            };
            // In structured mode the payload is the whole event, and not only its data.
            if *mode == Mode::Structured {
                add(self.with_message(format!("with a payload that is {kind}"), |it| {
                    let half = it.payload.slice(..it.payload.len() / 2);
                    it.payload = if kind == "cut in half" { half } else { body.clone() };
                }));
            }
            add(self.with_body(format!("with data that is {kind}"), body));
        }
        inputs
    }

    fn of_attributes(&self) -> Vec<Kinded> {
        let Some((event, _)) = &self.good.event else { return Vec::new() };
        let mut names: Vec<&String> = event.attributes.keys().collect();
        names.sort_by_key(|name| !REQUIRED.contains(&name.as_str()));
        let with_value = |name: &str, value: &str| {
            self.with_event(format!("with the attribute {name} = {value:?}"), |event| {
                event.attributes.insert(name.to_owned(), value.to_owned());
            })
        };
        let mut inputs = Vec::new();
        for name in names {
            let without = self.with_event(format!("without the attribute {name}"), |event| {
                event.attributes.remove(name);
            });
            inputs.push(("a missing attribute".to_owned(), without));
            inputs.push(("an empty attribute".to_owned(), with_value(name, "")));
        }
        for (name, value) in ODD_ATTRIBUTES {
            inputs.push((format!("an odd {name}"), with_value(name, value)));
        }
        inputs
    }

    fn of_properties(&self) -> Vec<Kinded> {
        let message = self.good.message();
        let mut inputs = Vec::new();
        let mut add = |kind: &str, description: &str, change: &dyn Fn(&mut Message)| {
            let mut changed = message.clone();
            change(&mut changed);
            if self.v5 && changed != message {
                let input = self.with_message(description.to_owned(), |it| *it = changed);
                inputs.push((kind.to_owned(), input));
            }
        };
        let missing = "a missing property";
        add(missing, "with no properties", &|it| *it = Message::new(&it.topic, it.payload.clone()));
        add(missing, "with no content type", &|it| it.content_type = None);
        add(missing, "with no response topic", &|it| it.response_topic = None);
        add(missing, "with no correlation data", &|it| it.correlation_data = None);
        add("a repeated property", "with each user property twice", &|it| {
            it.user_properties.extend_from_within(..)
        });
        add("an empty property", "with an empty user property", &|it| {
            it.user_properties.push(Default::default())
        });
        for (key, _) in &self.good.base.user_properties {
            add(missing, &format!("without the user property {key}"), &|it| {
                it.user_properties.retain(|(name, _)| name != key);
            });
        }
        inputs
    }

    pub fn with_edits(&self, mutant: &Mutant) -> Option<Input> {
        let text = match &self.json {
            Some(json) => json.edited(&mutant.edits).to_json(),
            None => match mutant.value() {
                Value::String(text) => text,
                value => value.to_string(),
            },
        };
        let fits = text.len() <= GROWN_BYTES_MAX.max(self.good.body().len() + 256);
        fits.then(|| self.with_body(mutant.to_string(), text.into()))
    }

    fn with_body(&self, description: String, body: Bytes) -> Input {
        match self.good.event {
            Some(_) => self.with_event(description, |event| event.data = body),
            None => self.with_message(description, |message| message.payload = body),
        }
    }

    fn with_event(&self, description: String, change: impl FnOnce(&mut CloudEvent)) -> Input {
        let mut good = self.good.clone();
        if let Some((event, _)) = &mut good.event {
            change(event);
        }
        changed(good.input(), description)
    }

    fn with_message(&self, description: String, change: impl FnOnce(&mut Message)) -> Input {
        let mut message = self.good.message();
        change(&mut message);
        changed(self.good.input_of(message), description)
    }
}

fn changed(mut input: Input, description: String) -> Input {
    input.change = Some(description);
    input
}
