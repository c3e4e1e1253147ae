//! One good message again and again, each time with ids, keys or a topic that are new.

use crate::Message;
use crate::fault_broker::matches;
use crate::good_message::GoodMessage;
use crashloop_manifest::{Edit, Path, Written};
use serde_json::Value;

const FIELDS_MAX: usize = 12;
/// Long enough for what an agent keeps of each to show, and short enough for a name.
const TOKEN_CHARS: usize = 48;

pub(crate) struct Variations {
    good: GoodMessage,
    json: Option<Written>,
    parts: Vec<Part>,
}

enum Part {
    /// A level of the topic that a wildcard matches.
    Level(usize),
    Text {
        path: Path,
        is_id: bool,
    },
    /// A number that serves as an id.
    Number(Path),
    /// A further key at the top of the body.
    Key,
    EventId,
}

impl Variations {
    pub fn of(good: GoodMessage, filters: &[String]) -> Self {
        let topic = &good.base.topic;
        let stays_subscribed = |level: &usize| {
            let other = with_level(topic, *level, "0");
            other != *topic && filters.iter().any(|filter| matches(&other, filter))
        };
        let levels = (0..topic.split('/').count()).filter(stays_subscribed);
        let mut parts: Vec<Part> = levels.map(Part::Level).collect();
        let json = str::from_utf8(good.body()).ok().and_then(Written::from_json);
        if let Some(body @ Value::Object(_)) = json.as_ref().map(Written::to_value) {
            let mut fields = Vec::new();
            add_fields(&body, &Path::default(), "", &mut fields);
            parts.extend(fields.into_iter().take(FIELDS_MAX));
            parts.push(Part::Key);
        }
        if good.event.is_some() {
            parts.push(Part::EventId);
        }
        Self { good, json, parts }
    }

    pub fn are_all_alike(&self) -> bool {
        self.parts.is_empty()
    }

    /// Message number `index`, with new values made from `serial`.
    ///
    /// Every other one changes all that looks like an id. The rest change one part each, since an
    /// agent may refuse a message for any one of them.
    pub fn message(&self, index: u64, serial: u64) -> Message {
        let token = format!("c{serial:0width$}", width = TOKEN_CHARS - 1);
        let single = (index / 2) as usize % self.parts.len().max(1);
        let (mut good, mut edits) = (self.good.clone(), Vec::new());
        let mut set =
            |path: &Path, value: Value| edits.push(Edit::Set { path: path.clone(), value });
        for (position, part) in self.parts.iter().enumerate() {
            let is_changed = match part {
                // An agent may ignore an event whose id it has seen.
                Part::EventId => true,
                _ if index % 2 == 1 => position == single,
                Part::Text { is_id, .. } => *is_id,
                _ => true,
            };
            match part {
                _ if !is_changed => {}
                Part::Level(level) => {
                    good.base.topic = with_level(&good.base.topic, *level, &token)
                }
                Part::Text { path, .. } => set(path, token.as_str().into()),
                Part::Number(path) => set(path, (1_000_000 + serial).into()),
                Part::Key => set(&Path::default().key(&token), 1.into()),
                Part::EventId => {
                    if let Some((event, _)) = &mut good.event {
                        event.attributes.insert("id".to_owned(), token.clone());
                    }
                }
            }
        }
        if let Some(json) = self.json.as_ref().filter(|_| !edits.is_empty()) {
            let body = json.edited(&edits).to_json().into();
            match &mut good.event {
                Some((event, _)) => event.data = body,
                None => good.base.payload = body,
            }
        }
        good.message()
    }
}

fn with_level(topic: &str, level: usize, word: &str) -> String {
    let mut levels: Vec<&str> = topic.split('/').collect();
    levels[level] = word;
    levels.join("/")
}

fn add_fields(value: &Value, path: &Path, key: &str, parts: &mut Vec<Part>) {
    let endings = ["id", "key", "name", "serial", "order", "device", "token"];
    let is_id = endings.iter().any(|ending| key.to_lowercase().ends_with(ending));
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, it)| add_fields(it, &path.key(key), key, parts));
        }
        Value::Array(items) if !items.is_empty() => {
            add_fields(&items[0], &path.index(0), key, parts)
        }
        Value::String(_) => parts.push(Part::Text { path: path.clone(), is_id }),
        // Another number may be a size or a delay, and a huge one would be a mutation.
        Value::Number(number) if is_id && number.is_u64() => parts.push(Part::Number(path.clone())),
        _ => {}
    }
}
